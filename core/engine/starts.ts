import { refuse } from "../errors.ts";
import type { ConflictPolicy } from "../manifest.ts";
import { isInline, type StoredValue } from "../values.ts";
import { debounceKeyOf, holderOfKey, holdersOfKey, once, type ReceiptRequest } from "./keys.ts";
import type { DeploymentPlan, NewRun, Run } from "./run.ts";
import type { Shard } from "./shard.ts";
import type { Metered } from "./tally.ts";

/** Runs that start together or not at all. */
export interface StartRequest {
  slot: number;
  runs: NewRun[];
  /** Each workflow's own by default. */
  onConflict?: ConflictPolicy;
  receipt?: ReceiptRequest;
  /** For a caller who may not act on the runs of others. Its correlation keys never return or replace one. */
  isLimited?: boolean;
  metered?: Metered;
  /** Why the start is refused, unless its receipt shows it to be a repeat. */
  misfit?: string;
  /** For runs on a deployment that is no longer live, which the shard may have forgotten. */
  plan?: DeploymentPlan;
}

export interface StartResult {
  runIds: string[];
  /** False where a receipt or a correlation key gave runs that were there before, and the input was not taken. */
  areNew: boolean;
  /** Inputs in R2 that a later start of their burst took the place of, and that nothing refers to any more. */
  replacedInputs?: StoredValue[];
}

/** Is told how many more runs will be live, and whether the start changes anything at all. It may refuse. */
export type Admit = (count: number, areNew: boolean) => void;

/** Any refusal comes before anything has changed. */
export function startRuns(shard: Shard, request: StartRequest, nowMs: number, admit?: Admit): StartResult {
  let areNew = false;
  let replacedInputs: StoredValue[] | undefined;
  const runIds = once(shard.store.keys, request.receipt, nowMs, () => {
    if (request.misfit) refuse("invalid_input", request.misfit);
    const starts = request.runs.map((run) => decide(shard, run, request, nowMs));
    areNew = starts.some(({ action }) => action !== "ignore");
    admit?.(starts.filter(({ action }) => action === "create").length, areNew);
    for (const start of starts) {
      const input = start.action === "debounce" && shard.store.get(start.runId)?.input;
      if (input && !isInline(input)) replacedInputs = [...(replacedInputs ?? []), input];
    }
    return starts.map((start) => perform(shard, start, request.slot, nowMs));
  });
  return { runIds, areNew, replacedInputs };
}

type Start = { run: NewRun } & ({ action: "create" | "restart" } | { action: "ignore" | "debounce"; runId: string });

function decide(shard: Shard, run: NewRun, { onConflict: given, isLimited }: StartRequest, nowMs: number): Start {
  const { store } = shard;
  const isInReach = (id: string): boolean => !isLimited || store.get(id)?.caller.id === run.caller.id;
  if (run.debounceKey !== undefined) {
    const runId = store.keys
      .holdersOf(debounceKeyOf(run), Number.MAX_SAFE_INTEGER)
      .find((id) => Number(store.get(id)?.notBeforeMs) > nowMs);
    if (runId) return { run, action: "debounce", runId };
  }
  if (run.correlationKey === undefined) return { run, action: "create" };
  const runId = holderOfKey(store, run.workflowName, run.correlationKey)?.id;
  const { concurrency, debounce } = shard.planOf(run);
  // Ignoring a burst would lose the last input, which is what debouncing promises to keep.
  const policy = given ?? concurrency?.onConflict ?? (debounce ? "queue" : "ignore");
  if (!runId || policy === "queue") return { run, action: "create" };
  const met = policy === "restart" ? holdersOfKey(store, run.workflowName, run.correlationKey) : [runId];
  if (!met.every(isInReach)) refuse("run_conflict", "A run of another caller has that correlation key.");
  if (policy === "error") refuse("run_conflict", `${runId} is still live with that correlation key.`, { runId });
  return policy === "ignore" ? { run, action: "ignore", runId } : { run, action: "restart" };
}

function perform(shard: Shard, start: Start, slot: number, nowMs: number): string {
  const { run } = start;
  if (start.action === "debounce") {
    const { input, caller, enabledAs, deploymentId } = run;
    shard.apply(
      start.runId,
      { type: "debounce", input, caller, enabledAs, deploymentId, commitSha: shard.planOf(run).commitSha },
      nowMs,
    );
  }
  if ("runId" in start) return start.runId;
  if (start.action === "restart") {
    cancelByKey(shard, run.workflowName, run.correlationKey ?? "", "A new run with its key replaced it.", nowMs);
  }
  const runId = shard.newRunId(slot, nowMs);
  shard.create(runId, run, nowMs);
  return runId;
}

/** Cancels the run that has a key and all that are queued behind it. Gives the first. */
export function cancelByKey(
  shard: Shard,
  workflowName: string,
  correlationKey: string,
  reason: string | undefined,
  nowMs: number,
): Run | undefined {
  const holders = holdersOfKey(shard.store, workflowName, correlationKey);
  const first = holderOfKey(shard.store, workflowName, correlationKey);
  for (const runId of holders.toReversed()) shard.apply(runId, { type: "cancel", reason }, nowMs);
  return first && shard.store.get(first.id);
}
