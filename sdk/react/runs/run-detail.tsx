import "./runs.css";
import "./run-detail.css";
import { lazy, type ReactNode, Suspense, useMemo } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { RunView } from "../../../core/operations/runs.ts";
import { useProjectId } from "../context.ts";
import { Badge, CopyButton, Link, Loaded, Loading, Note, Section, Status } from "../kit/index.ts";
import { Batch } from "./batch.tsx";
import { Logs } from "./logs.tsx";
import { RunActions } from "./run-actions.tsx";
import { RunErrorView } from "./run-error.tsx";
import { RunFacts } from "./run-facts.tsx";
import { Timeline } from "./timeline.tsx";
import { useLiveRun } from "./use-live-run.ts";
import { Value } from "./value.tsx";
import { useView, type ViewProps } from "./view.ts";
import { Waits } from "./waits.tsx";
import { titleOf, useWorkflows } from "./words.ts";

const WorkflowGraph = lazy(() => import("../graph/workflow-graph.tsx"));

export interface RunDetailProps extends ViewProps {
  runId: string;
}

function Values({ run: { input, result, status } }: { run: RunView }): ReactNode {
  const inputJson = useMemo(() => JSON.stringify(input ?? null), [input]);
  const resultJson = useMemo(() => JSON.stringify(result ?? null), [result]);
  return (
    <div className="fw-run-values">
      <Value title="Input" json={inputJson} />
      {status === "completed" && <Value title="Result" json={resultJson} />}
    </div>
  );
}

function Detail({ runId, ...props }: RunDetailProps): ReactNode {
  const projectId = useProjectId();
  const [view, changeView] = useView(props);
  const workflows = useWorkflows();
  const { query, run, entries, summary, droppedCount, refusal } = useLiveRun(runId);
  if (!run || !query.data) return <Loaded query={query}>{() => null}</Loaded>;
  const live = workflows.find(({ name }) => name === run.workflowName);
  const isOutdated = live !== undefined && live.commitSha !== run.commitSha;
  const title = titleOf(workflows, run.workflowName);
  return (
    <>
      <header className="fw-stack">
        <div className="fw-run-heading">
          <div>
            <div className="fw-row">
              <h2>{live ? <Link to={paths.workflow(projectId, live.name)}>{title}</Link> : title}</h2>
              <span role="status" aria-label="Status of the run">
                <Status status={run.status} />
              </span>
              {run.isDraft && <Badge tone="accent">Test of a draft</Badge>}
            </div>
            <div className="fw-row fw-muted">
              <code>{run.id}</code>
              <CopyButton text={run.id} label="Copy the run’s id" />
            </div>
          </div>
          <div className="fw-row">
            <RunActions {...{ run, isOutdated }} />
          </div>
        </div>
        <RunFacts {...{ run, entries }} />
      </header>
      {refusal && <Note tone="warning">This page is not updating. {refusal.message}</Note>}
      <Waits run={run} />
      {run.error &&
        (run.status.startsWith("cancel") ? (
          <Note>{run.error.message}</Note>
        ) : (
          <RunErrorView error={run.error} run={run} />
        ))}
      {run.progress && <Batch {...{ run, view, changeView }} progress={run.progress} />}
      <div className="fw-run-graph">
        <Suspense fallback={<Loading />}>
          <WorkflowGraph workflowName={run.workflowName} {...{ run, entries, view }} onViewChange={changeView} />
        </Suspense>
      </div>
      {summary ? (
        <Section title="Timeline">
          <Timeline {...{ run, entries }} />
        </Section>
      ) : (
        !refusal && <Loading />
      )}
      <Section title="Values">
        <Values run={query.data} />
      </Section>
      {summary && <Logs {...{ entries, droppedCount, view, changeView }} isLive={!run.endedAt} />}
    </>
  );
}

/** One run, live, with all that the caller may do to it. */
export function RunDetail(props: RunDetailProps): ReactNode {
  return (
    <div className="fw fw-run">
      <Detail key={props.runId} {...props} />
    </div>
  );
}
