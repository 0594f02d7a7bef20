// Waiting for runs, and how they and their logs read in a terminal.
import { hasEnded, type LogEntryView, type RunError, type RunView } from "../core/operations/runs.ts";
import { formatColumns, formatJson, indent } from "./output.ts";
import type { OpenProject } from "./projects.ts";

/** Proxies cut a request that is silent for a minute, so a longer wait asks again. */
export const SINGLE_WAIT_MS = 50_000;

export async function waitForRun({ client, projectId }: OpenProject, runId: string): Promise<RunView> {
  for (;;) {
    const run = await client.runs.get({ projectId, runId, waitMs: SINGLE_WAIT_MS });
    if (hasEnded(run.status)) return run;
  }
}

export function formatRunError({ name, message, stack = "" }: RunError): string {
  const heading = `${name}: ${message}`;
  const frames = stack.split("\n").filter((line) => /^\s+at /.test(line));
  return [heading, ...frames].join("\n");
}

export function formatElapsed({ createdAt, endedAt }: RunView): string {
  return endedAt === null ? "" : formatMs(Date.parse(endedAt) - Date.parse(createdAt));
}

function formatMs(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function formatRun(run: RunView): string {
  const facts = [
    ["Run", run.id],
    ["Workflow", `${run.workflowName} at ${run.commitSha.slice(0, 7)}`],
    ["Status", run.status === "completed" ? run.status : `${run.status} at ${formatPlace(run)}`],
    ["Started", `${run.createdAt} by ${run.source}`],
  ];
  if (run.correlationKey !== null) facts.push(["Key", run.correlationKey]);
  if (run.endedAt !== null) facts.push(["Took", formatElapsed(run)]);
  const lines = [formatColumns(facts), "Input", indent(formatJson(run.input))];
  if (run.status === "completed") lines.push("Result", indent(formatJson(run.result)));
  if (run.error) lines.push("Error", indent(formatRunError(run.error)));
  return lines.join("\n");
}

function formatPlace({ step, attempt }: { step: number; attempt: number }): string {
  return `step ${step + 1}${attempt > 1 ? `, attempt ${attempt}` : ""}`;
}

/** Further lines are indented, so that a run's output cannot pass for another entry. */
export function formatLogEntry(entry: LogEntryView): string {
  return `${entry.at}  ${formatPlace(entry)}  ${describeEntry(entry).replaceAll("\n", "\n  ")}`;
}

function describeEntry(entry: LogEntryView): string {
  switch (entry.type) {
    case "log":
      return `${entry.level}: ${entry.text}`;
    case "call": {
      const outcome = entry.error === undefined ? `gave ${entry.result ?? "nothing"}` : `threw ${entry.error}`;
      return `call: ${entry.displayName ?? entry.name} ${entry.arguments} ${outcome} in ${formatMs(entry.durationMs)}`;
    }
    case "attempt": {
      const outcome = entry.error ? formatRunError(entry.error) : entry.result;
      return `${entry.status} after ${formatMs(entry.durationMs)}${outcome === undefined ? "" : `: ${outcome}`}`;
    }
  }
}
