import { Activity, FileCode } from "lucide-react";
import { lazy, type ReactNode, Suspense } from "react";
import { paths } from "../../core/console-paths.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { LinkButton, Loaded, Loading } from "../../sdk/react/kit/index.ts";
import { NotFound, Page } from "../shell/page.tsx";
import { EnablementNote, Triggers } from "./enabling.tsx";
import { mayRun, Standing, titleOf, useWorkflows } from "./live.tsx";
import { RunButton } from "./run-button.tsx";

const WorkflowGraph = lazy(() => import("../../sdk/react/graph/workflow-graph.tsx"));

export default function WorkflowPage({ name }: { name: string }): ReactNode {
  const projectId = useProjectId();
  const access = useAccess();
  const list = useWorkflows();
  const workflow = list.data?.find((one) => one.name === name);
  if (!workflow) {
    const isAbsent = list.data && !list.hasNextPage && !list.isFetching;
    if (isAbsent) return <NotFound>No workflow of that name is live, or it is not shared with you.</NotFound>;
    return <Loaded query={list}>{() => <Loading />}</Loaded>;
  }
  const { description, file, line, commitSha } = workflow;
  const actions = (
    <>
      {file && (
        <LinkButton icon={FileCode} to={paths.file(projectId, file, { ref: commitSha, line })}>
          Code
        </LinkButton>
      )}
      <LinkButton icon={Activity} to={paths.runs(projectId, { workflow: name })}>
        Runs
      </LinkButton>
      {mayRun(access, name) && <RunButton workflow={workflow} button={{ tone: "primary" }} />}
    </>
  );
  return (
    <Page
      title={titleOf(workflow)}
      crumbs={[{ title: "Workflows", to: paths.project(projectId, "workflows") }]}
      marker={
        <span className="fw-secondary">
          <Standing workflow={workflow} />
        </span>
      }
      actions={actions}
    >
      {description && <p className="workflow-description">{description}</p>}
      <EnablementNote workflow={workflow} />
      {access.can("program:read") && (
        <div className="workflow-graph">
          <Suspense fallback={<Loading />}>
            <WorkflowGraph workflowName={name} commitSha={commitSha} />
          </Suspense>
        </div>
      )}
      <Triggers workflow={workflow} />
    </Page>
  );
}
