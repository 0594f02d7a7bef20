// Giving runs what they wait for: a signal, the value of a pause, or an approval.

import { refuse } from "../../core/errors.ts";
import type { Operations, OutputOf } from "../../core/operations/index.ts";
import { paginate } from "../../sdk/client/index.ts";
import { readJson } from "../input.ts";
import { formatColumns, formatTable, indent, show } from "../output.ts";
import { type OpenProject, openProject, type SharedOptions } from "../projects.ts";
import { formatWait } from "../runs.ts";

export interface SignalOptions extends SharedOptions {
  correlationKey?: string;
  run?: string;
  idempotencyKey?: string;
}

interface WaitOptions extends SharedOptions {
  wait?: string;
}

export async function signal(
  workflowName: string,
  name: string,
  source: string | undefined,
  options: SignalOptions,
): Promise<void> {
  const { correlationKey, run: runId, idempotencyKey } = options;
  if (correlationKey === undefined && runId === undefined) {
    refuse("invalid_request", "Say which run gets the signal, with --correlation-key or --run.");
  }
  const value = await readJson(source, "The value");
  const { client, projectId } = await openProject(options);
  const request = { projectId, workflowName, correlationKey, runId, signal: name, idempotencyKey, value };
  const receipt = await client.runs.signal(request);
  const descriptions = {
    resumed: `The signal resumed ${receipt.runId}.`,
    buffered: `The signal is kept until ${receipt.runId} waits for it.`,
    discarded: "The signal was discarded: no live run takes it.",
  };
  show(options, receipt, descriptions[receipt.status]);
  if (receipt.status === "discarded") process.exitCode = 1;
}

export async function answerPause(runId: string, source: string | undefined, options: WaitOptions): Promise<void> {
  const value = await readJson(source, "The value");
  const project = await openProject(options);
  const pauseId = options.wait ?? (await onlyWaitId(project, runId, "pause"));
  const run = await project.client.runs.answer({ projectId: project.projectId, runId, pauseId, value });
  show(options, run, `Answered. Run ${run.id} is ${run.status}.`);
}

export async function answerApproval(runId: string, approved: boolean, options: WaitOptions): Promise<void> {
  const project = await openProject(options);
  // An approver may have no access to the run itself.
  const [own, ...others] = options.wait ? [] : (await openApprovals(project)).filter((open) => open.runId === runId);
  const pauseId = options.wait ?? (own && others.length === 0 ? own.id : await onlyWaitId(project, runId, "approval"));
  const run = await project.client.runs.approve({ projectId: project.projectId, runId, pauseId, approved });
  show(options, run, `${approved ? "Approved" : "Rejected"}. Run ${run.id} is ${run.status}.`);
}

function openApprovals({
  client,
  projectId,
}: OpenProject): Promise<OutputOf<Operations["runs"]["approvals"]>["items"]> {
  return Array.fromAsync(paginate(client.runs.approvals, { projectId }));
}

export async function listApprovals(options: SharedOptions): Promise<void> {
  const items = await openApprovals(await openProject(options));
  const rows = items.map(({ runId, id, workflowName, isDraft, title = "" }) => [
    runId,
    id,
    isDraft ? `${workflowName} (draft)` : workflowName,
    title,
  ]);
  show(options, { items }, formatTable(["RUN", "WAIT", "WORKFLOW", "TITLE"], rows, "No approval waits for you."));
}

async function onlyWaitId(
  { client, projectId }: OpenProject,
  runId: string,
  kind: "pause" | "approval",
): Promise<string> {
  const { waits = [], status } = await client.runs.get({ projectId, runId });
  const [only, ...others] = waits.filter((wait) => wait.kind === kind);
  if (!only) refuse("wrong_state", `Run ${runId} is ${status}, and has no open ${kind}.`);
  if (others.length === 0) return only.id;
  const choices = indent(formatColumns([only, ...others].map((wait) => [wait.id, formatWait(wait)])));
  return refuse("invalid_request", `Run ${runId} has several open ${kind}s. Pass --wait with one of:\n${choices}`);
}
