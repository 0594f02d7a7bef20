// Waiting for runs, and how they and their logs read in a terminal.
import { cut } from "../core/json.ts";
import type { RunSummary } from "../core/operations/operating.ts";
import { hasEnded, type LogEntryView, type RunError, type RunView, type WaitView } from "../core/operations/runs.ts";
import type { BatchProgress } from "../core/protocol/calls.ts";
import { formatColumns, formatJson, indent } from "./output.ts";
import type { OpenProject } from "./projects.ts";

/** Proxies cut a request that is silent for a minute, so a longer wait asks again. */
export const SINGLE_WAIT_MS = 50_000;

const IN_LINE_MAX_CHARACTERS = 200;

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

export function formatElapsed({ createdAt, endedAt }: RunSummary): string {
  return endedAt === null ? "" : formatMs(Date.parse(endedAt) - Date.parse(createdAt));
}

function formatMs(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function formatRun(run: RunView): string {
  const facts = [
    ["Run", run.id],
    ["Workflow", `${run.workflowName} at ${run.commitSha.slice(0, 7)}${run.isDraft ? ", a draft" : ""}`],
    ["Status", run.status === "completed" ? run.status : `${run.status} at ${formatPlace(run)}`],
    ["Started", `${run.createdAt} by ${run.source}`],
  ];
  if (run.correlationKey !== null) facts.push(["Key", formatInLine(run.correlationKey)]);
  if (run.parentRunId) facts.push(["Parent", run.parentRunId]);
  if (run.retryOf) facts.push(["Retry of", run.retryOf]);
  if (run.progress) facts.push(["Items", formatProgress(run.progress)]);
  if (run.endedAt !== null) facts.push(["Took", formatElapsed(run)]);
  const lines = [formatColumns(facts)];
  if (run.waits?.length) lines.push("Waits for", ...run.waits.map((wait) => indent(formatOpenWait(wait))));
  lines.push("Input", indent(formatJson(run.input)));
  if (run.status === "completed") lines.push("Result", indent(formatJson(run.result)));
  if (run.error) lines.push("Error", indent(formatRunError(run.error)));
  return lines.join("\n");
}

/** Users' text in a table or a line of status, where a line break could pass for another row. */
export function formatInLine(text: string): string {
  return cut(text, IN_LINE_MAX_CHARACTERS).replace(/\s*\n\s*/g, " ");
}

function formatProgress({ total, succeeded, failed, skipped, estimatedCount }: BatchProgress): string {
  const estimate = estimatedCount === undefined ? "" : ` of about ${estimatedCount}`;
  return `${total} read${estimate}: ${succeeded} succeeded, ${failed} failed, ${skipped} skipped`;
}

export function formatWait({ kind, name, signal, title, childRunId, until }: WaitView): string {
  const parts = [
    kind,
    name,
    signal && `for the signal ${signal}`,
    title && `"${title}"`,
    childRunId,
    until && `until ${until}`,
  ];
  return parts.flatMap((part) => (part ? formatInLine(part) : [])).join(" ");
}

function formatOpenWait(wait: WaitView): string {
  const notes = [wait.details, wait.approvers && `Approvers: ${wait.approvers.join(", ")}`];
  return [`${wait.id}  ${formatWait(wait)}`, ...notes.flatMap((note) => (note ? indent(note) : []))].join("\n");
}

export function formatStatusChange(run: RunSummary): string {
  const when = run.endedAt === null ? `at ${formatPlace(run)}` : `after ${formatElapsed(run)}`;
  const progress = run.progress ? ` (${formatProgress(run.progress)})` : "";
  const error = run.error ? `: ${formatInLine(`${run.error.name}: ${run.error.message}`)}` : "";
  return `${run.id}  ${run.workflowName}  ${run.status} ${when}${progress}${error}`;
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
    case "wait":
      return `${formatWait(entry.wait)}: ${entry.status.replace("_", " ")}${entry.by ? ` by ${entry.by}` : ""}`;
    case "operation":
      return `${entry.action}${entry.commitSha ? ` to ${entry.commitSha.slice(0, 7)}` : ""} by ${entry.by}`;
  }
}
