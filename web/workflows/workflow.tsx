import "../runs/runs-page.css";
import { FileCode } from "lucide-react";
import { lazy, type ReactNode, Suspense } from "react";
import { paths } from "../../core/console-paths.ts";
import type { WorkflowView } from "../../core/operations/deployments.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { LinkButton, Loaded, Loading } from "../../sdk/react/kit/index.ts";
import { setSearch, useSearchFields } from "../shell/location.ts";
import { NotFound, Page } from "../shell/page.tsx";
import { EnablementNote, Triggers } from "./enabling.tsx";
import { mayRun, Standing, titleOf, useWorkflows } from "./live.tsx";
import { RunButton } from "./run-button.tsx";

const WorkflowGraph = lazy(() => import("../../sdk/react/graph/workflow-graph.tsx"));
const RunsPanel = lazy(async () => ({ default: (await import("../../sdk/react/runs/runs-panel.tsx")).RunsPanel }));

function Overview({ workflow }: { workflow: WorkflowView }): ReactNode {
  const { name, description, commitSha } = workflow;
  const view = useSearchFields();
  return (
    <>
      {description && <p className="workflow-description">{description}</p>}
      <EnablementNote workflow={workflow} />
      <div className="workflow-graph">
        <Suspense fallback={<Loading />}>
          <WorkflowGraph workflowName={name} commitSha={commitSha} view={view} onViewChange={setSearch} />
        </Suspense>
      </div>
      <Triggers workflow={workflow} />
    </>
  );
}

function Runs({ name }: { name: string }): ReactNode {
  const view = useSearchFields();
  return (
    <div className="runs-page">
      <Suspense fallback={<Loading />}>
        <RunsPanel workflow={name} view={view} onViewChange={setSearch} />
      </Suspense>
    </div>
  );
}

export default function WorkflowPage({ name, page }: { name: string; page: string | undefined }): ReactNode {
  const projectId = useProjectId();
  const access = useAccess();
  const list = useWorkflows();
  const workflow = list.data?.find((one) => one.name === name);
  if (!workflow) {
    const isAbsent = list.data && !list.hasNextPage && !list.isFetching;
    if (isAbsent) return <NotFound>No workflow of that name is live, or it is not shared with you.</NotFound>;
    return <Loaded query={list}>{() => <Loading />}</Loaded>;
  }
  const { file, line, commitSha } = workflow;
  const path = paths.workflow(projectId, name);
  const actions = (
    <>
      {file && (
        <span className="fw-secondary">
          <LinkButton icon={FileCode} to={paths.file(projectId, file, { ref: commitSha, line })}>
            Code
          </LinkButton>
        </span>
      )}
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
      tabs={[
        { title: "Overview", to: path },
        { title: "Runs", to: `${path}/runs` },
      ]}
      layout={page === "runs" ? "full" : "wide"}
    >
      {page === "runs" ? <Runs name={name} /> : <Overview workflow={workflow} />}
    </Page>
  );
}
