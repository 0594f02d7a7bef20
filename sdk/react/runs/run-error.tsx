import { Pencil } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { RunError, RunView } from "../../../core/operations/runs.ts";
import { useAccess } from "../access.ts";
import { Code } from "../content/code.tsx";
import { Source } from "../content/source.tsx";
import { useProjectId } from "../context.ts";
import { LinkButton, Note } from "../kit/index.ts";

const FRAME = /^ +at (?:async )?(?:[^(\n]+ \()?([^\n]+):(\d+):\d+\)?$/gm;

/** The innermost place in the project's own files. */
function placeOf(stack: string): { path: string; line: number } | undefined {
  const [, path, line] = stack.matchAll(FRAME).find(([, file = ""]) => !/(^|\/)(node_modules|\.\.)\//.test(file)) ?? [];
  return path ? { path, line: Number(line) } : undefined;
}

export function RunErrorView({ error, run }: { error: RunError; run: RunView }): ReactNode {
  const projectId = useProjectId();
  const { can, caller } = useAccess();
  const { name, message, stack } = error;
  // A draft's files are its owner's alone.
  const canRead = can("program:read") && (!run.isDraft || run.caller.id === caller?.id);
  const place = stack && canRead ? placeOf(stack) : undefined;
  const edit = place && can("program:write") && (
    <LinkButton isSmall icon={Pencil} to={paths.file(projectId, place.path, { line: place.line })}>
      Edit
    </LinkButton>
  );
  return (
    <div className="fw-stack fw-run-error" data-tone="danger">
      <Note tone="danger" action={edit}>
        {name && <strong>{name}: </strong>}
        {message}
      </Note>
      {place && <Source path={place.path} commitSha={run.commitSha} marked={[place.line, place.line]} />}
      {stack?.includes("\n") && (
        <details>
          <summary className="fw-muted">Stack trace</summary>
          <Code text={stack} />
        </details>
      )}
    </div>
  );
}
