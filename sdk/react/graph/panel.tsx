import { ArrowUpRight, X } from "lucide-react";
import { lazy, type ReactNode, Suspense } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { GraphNode } from "../../../core/graph/format.ts";
import { useProjectId } from "../context.ts";
import { Button, Facts, LinkButton, Loading, Note } from "../kit/index.ts";
import type { Light } from "./lights.ts";
import { LOOKS, NodeIcon } from "./looks.tsx";

const Source = lazy(async () => ({ default: (await import("../content/source.tsx")).Source }));

interface PanelProps {
  node: GraphNode;
  light: Light | undefined;
  commitSha: string;
  onClose(): void;
}

export function Panel({ node, light, commitSha, onClose }: PanelProps): ReactNode {
  const projectId = useProjectId();
  const { kind, label, detail, description, settings, place, workflowName, isUndrawn } = node;
  const [, , title, meaning] = LOOKS[kind];
  return (
    <aside className="fw-graph-panel fw-stack" aria-label={`About ${label}`}>
      <header>
        <NodeIcon node={node} />
        <div className="fw-grow">
          <h2>{label}</h2>
          <p className="fw-muted">{detail ?? title}</p>
        </div>
        <Button isSmall tone="quiet" icon={X} label="Close" onClick={onClose} />
      </header>
      {description ? <p>{description}</p> : <p className="fw-muted">{meaning}</p>}
      {isUndrawn && (
        <Note>Its inside is not drawn: the code is too large, or cannot be followed without running it.</Note>
      )}
      {(light?.note || settings) && <Facts facts={{ "In this run": light?.note, ...settings }} />}
      {workflowName && (
        <div className="fw-row">
          <LinkButton isSmall icon={ArrowUpRight} to={paths.workflow(projectId, workflowName)}>
            Open this workflow
          </LinkButton>
        </div>
      )}
      {place && (
        <Suspense fallback={<Loading />}>
          <Source path={place.file} commitSha={commitSha} marked={[place.line, place.endLine]} />
        </Suspense>
      )}
    </aside>
  );
}
