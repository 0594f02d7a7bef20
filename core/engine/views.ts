// A run and its log as users see them.
import { isDraftRun } from "../ids.ts";
import type { LogEntryView, RunError, RunView, WaitView } from "../operations/runs.ts";
import type { LogEntry, Run, Wait } from "./run.ts";

const iso = (ms: number): string => new Date(ms).toISOString();

export function viewOfWait({ untilMs, state: _, ...wait }: Wait): WaitView {
  return { ...wait, until: untilMs === undefined ? undefined : iso(untilMs) };
}

export function viewOf(run: Run, input: unknown, result: unknown, error: RunError | null): RunView {
  return {
    id: run.id,
    workflowName: run.workflowName,
    status: run.status,
    commitSha: run.commitSha,
    deploymentId: run.deploymentId,
    source: run.source,
    isDraft: isDraftRun(run.id) || undefined,
    caller: run.caller,
    correlationKey: run.correlationKey ?? null,
    step: run.step,
    attempt: run.attempt,
    parentRunId: run.parent?.runId,
    retryOf: run.retryOf?.runId,
    waits: run.waits?.map(viewOfWait),
    progress: run.batch?.progress,
    progressStep: run.batch?.step,
    input,
    result,
    error,
    createdAt: iso(run.createdAtMs),
    endedAt: run.endedAtMs === undefined ? null : iso(run.endedAtMs),
  };
}

export function viewOfLogEntry({ atMs, ...entry }: LogEntry): LogEntryView {
  return { ...entry, at: iso(atMs) };
}
