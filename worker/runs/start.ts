import type { Caller } from "../../core/caller.ts";
import { correlationKeyOf, debounceKeyOf, keysOfInput, type ReceiptRequest } from "../../core/engine/keys.ts";
import { isHoldersCall, type NewRun, type Run } from "../../core/engine/run.ts";
import type { StartRequest } from "../../core/engine/starts.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { SLOT_COUNT, slotOfKey } from "../../core/ids.ts";
import { digestOf, inputText } from "../../core/input-text.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { ConflictPolicy } from "../../core/manifest.ts";
import type { RunView } from "../../core/operations/runs.ts";
import type { Target } from "../../core/routing.ts";
import type { Started } from "../../durable-objects/runs/runs.ts";
import { onlyRunsOf, type Principal } from "../access/principal.ts";
import { type ProjectHandle, refuseStale } from "../projects/project-handle.ts";
import { meteredAs } from "../usage/limits.ts";
import { misfitOf } from "./check-input.ts";
import { runFromHistory } from "./history.ts";
import { dropInputs, storeInput } from "./values.ts";
import { viewOfRun } from "./view.ts";

/** A run to be, before its input is stored. */
export type PlannedRun = Omit<NewRun, "input">;

export function plannedRunOf(
  { deploymentId, workflow }: Target,
  input: unknown,
  source: Run["source"],
  caller: Caller,
  key?: string,
): PlannedRun {
  return { workflowName: workflow.name, deploymentId, source, caller, ...keysOfInput(workflow, input, key) };
}

/** The key that decides its slot, so that all runs with one key meet in one shard. */
export function placingKeyOf(planned: PlannedRun): string | undefined {
  if (planned.correlationKey !== undefined) return correlationKeyOf(planned.workflowName, planned.correlationKey);
  return planned.debounceKey === undefined ? undefined : debounceKeyOf(planned);
}

export function inOwnBurst(planned: PlannedRun): PlannedRun {
  const { debounceKey, caller } = planned;
  return typeof debounceKey === "string"
    ? { ...planned, debounceKey: { key: debounceKey, callerId: caller.id } }
    : planned;
}

/** Sends a start whose large values are in R2 already, and takes them back if it came to nothing. */
export async function sendStart(project: ProjectHandle, request: StartRequest, waitMs?: number): Promise<Started> {
  const reply = await project.shardOfSlot(request.slot).start(request, project.routing.version, waitMs);
  if (reply.refusal || reply.value === "stale" || !reply.value.areNew) {
    await dropInputs(
      project,
      request.runs.flatMap(({ input, value = input }) => [input, value]),
    );
  }
  const started = unwrap(reply);
  if (started === "stale") refuseStale();
  if (started.replacedInputs) await dropInputs(project, started.replacedInputs);
  return started;
}

interface StartOptions {
  isLimited?: boolean;
  onConflict?: ConflictPolicy;
  receipt?: ReceiptRequest;
  /** Why the input does not fit. A repeat of a start from before the type changed still gets its first answer. */
  misfit?: string;
  waitMs?: number;
}

/** Starts runs that belong in one slot, all in one commit. Call it inside `withRouting`. */
export async function startRuns(
  project: ProjectHandle,
  given: PlannedRun[],
  text: string,
  options: StartOptions,
): Promise<Started> {
  const { onConflict, isLimited, receipt, misfit, waitMs } = options;
  if (misfit && !receipt) refuse("invalid_input", misfit);
  const plannedRuns = isLimited ? given.map(inOwnBurst) : given;
  const [first] = plannedRuns;
  const metered = first && isHoldersCall(first) ? await meteredAs(project, first.caller) : undefined;
  // A holder's own slot is in the shard that counts its starts. Stored tallies are found by that.
  const slotKey = (first && placingKeyOf(first)) ?? receipt?.key ?? metered?.holderId;
  const slot = slotKey === undefined ? Math.floor(Math.random() * SLOT_COUNT) : slotOfKey(slotKey);
  const runs: NewRun[] = [];
  for (const planned of misfit ? [] : plannedRuns) runs.push({ ...planned, input: await storeInput(project, text) });
  return sendStart(project, { slot, runs, onConflict, isLimited, receipt, misfit, metered }, waitMs);
}

export async function viewOfStarted(project: ProjectHandle, { runIds: [runId = ""], run }: Started): Promise<RunView> {
  const found = run ?? (await runFromHistory(project, runId));
  if (!found) refuse("not_found", `That request started ${runId} before, which has since been purged.`, { runId });
  return viewOfRun(project, found);
}

interface CallerOptions {
  source: Run["source"];
  toolName?: string;
  principal: Principal;
  correlationKey?: string;
  onConflict?: ConflictPolicy;
  idempotencyKey?: string;
  waitMs: number;
}

/** A start by a caller who gets the run back. */
export async function startRun(
  project: ProjectHandle,
  target: Target,
  input: unknown,
  options: CallerOptions,
): Promise<RunView> {
  const { source, toolName, principal, correlationKey, onConflict, idempotencyKey, waitMs } = options;
  const text = inputText(input, VALUE_MAX_BYTES);
  const misfit = misfitOf(target.workflow, input ?? null);
  if (misfit && idempotencyKey === undefined) refuse("invalid_input", misfit);
  const planned = { ...plannedRunOf(target, input, source, principal.caller, correlationKey), toolName };
  const ownOnly = onlyRunsOf(principal, "runs:write");
  // A limited caller's keys are its own, or it could take another's key, or be given another's run.
  const scope = [
    toolName ? `tool ${toolName}` : "start",
    target.workflow.name,
    correlationKey,
    idempotencyKey,
    ...(ownOnly ? [ownOnly] : []),
  ];
  const receipt = idempotencyKey ? { key: JSON.stringify(scope), digest: digestOf(input) } : undefined;
  const isLimited = ownOnly !== undefined;
  return viewOfStarted(
    project,
    await startRuns(project, [planned], text, { onConflict, isLimited, receipt, misfit, waitMs }),
  );
}
