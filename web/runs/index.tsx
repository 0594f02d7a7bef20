import "./runs-page.css";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { Refusal } from "../../core/errors.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { useOperation } from "../../sdk/react/operations.ts";
import { RunDetail } from "../../sdk/react/runs/run-detail.tsx";
import { RunsPanel } from "../../sdk/react/runs/runs-panel.tsx";
import { titleOf, useWorkflows } from "../../sdk/react/runs/words.ts";
import { setSearch, useSearchFields, useSectionSegments } from "../shell/location.ts";
import { NotFound, Page } from "../shell/page.tsx";

function RunPage({ runId }: { runId: string }): ReactNode {
  const crumbs = [{ title: "Runs", to: paths.runs(useProjectId()) }];
  const view = useSearchFields();
  const workflows = useWorkflows();
  const { data: run, error } = useOperation("runs.get", { runId });
  if (error instanceof Refusal && error.code === "not_found")
    return <NotFound>There is no such run. It may be too old to be kept, or not be shared with you.</NotFound>;
  return (
    <Page title={run ? (run.correlationKey ?? titleOf(workflows, run.workflowName)) : "Run"} crumbs={crumbs}>
      <RunDetail runId={runId} view={view} onViewChange={setSearch} />
    </Page>
  );
}

export default function Runs(): ReactNode {
  const [runId] = useSectionSegments();
  const view = useSearchFields();
  const { can } = useAccess();
  if (runId) return <RunPage key={runId} runId={runId} />;
  return (
    <Page title={can("runs:read") ? "Runs" : "Your runs"} layout="full">
      <div className="runs-page">
        <RunsPanel view={view} onViewChange={setSearch} />
      </div>
    </Page>
  );
}
