// What one event asks of the runs is a list of parts, since runs with a correlation key live in that key's slot.
// Each part happens wholly or not at all, and once: its receipt lies in its slot, also when it found no run.
// A deploy can change which parts an event has, so a delivery that was taken also has a receipt for the whole.
import type { Verdict } from "../deliveries.ts";
import { ERROR_STATUS, type ErrorBody, type ErrorCode } from "../errors.ts";
import { cut } from "../json.ts";
import type { DeliveryAction } from "../operations/deliveries.ts";
import { isInline, type StoredValue } from "../values.ts";
import { holderOfKey, holdersOfKey, once } from "./keys.ts";
import type { NewRun } from "./run.ts";
import type { Shard } from "./shard.ts";
import { sendSignal } from "./signals.ts";
import type { Admit } from "./starts.ts";
import { startRuns } from "./starts.ts";
import type { KeyStore } from "./store.ts";

/** More runs that one part cancels are not listed. */
const LISTED_MAX_RUNS = 100;
const REASON_MAX_CHARACTERS = 2000;

interface Placed {
  slot: number;
  receiptKey?: string;
}

export interface StartPart extends Placed {
  action: "start";
  /** Several only if none has a key. Each has the event's input, unless that is in R2, where each needs its own. */
  runs: (Omit<NewRun, "input"> & { input?: StoredValue })[];
  /** It only looks for the receipt of an earlier time, and leaves none. */
  isProbe?: boolean;
  /** The event has other parts, so this one's receipt does not show that it was taken. */
  isPartial?: true;
}

export type ReachPart = Placed & { workflowName: string; correlationKey: string } & (
    | { action: "cancel"; reason: string }
    | { action: "signal"; signal: string }
  );

export type Part = StartPart | ReachPart;

export interface DeliveredEvent {
  id: string;
  input: StoredValue;
  /** Set for an event that may act only on this caller's runs. */
  onlyCallerId?: string;
}

/** As a receipt holds it. */
export interface PartResult {
  /** The event that did it. Absent for what no shard did. */
  byId?: string;
  actions: DeliveryAction[];
  isPartial?: true;
}

/** Inputs in R2 that runs have taken, and that they have let go of. */
export interface InputChanges {
  taken: StoredValue[];
  replaced: StoredValue[];
}

export function skipped(workflowName: string, { code, message, details }: ErrorBody): DeliveryAction {
  const { retryAfterSeconds }: { retryAfterSeconds?: number } = Object(details);
  return { action: "skipped", workflowName, code, reason: cut(message, REASON_MAX_CHARACTERS), retryAfterSeconds };
}

function liveHolders({ store }: Shard, workflowName: string, correlationKey: string, callerId?: string): string[] {
  return holdersOfKey(store, workflowName, correlationKey).filter((runId) => {
    const run = store.get(runId);
    return run && !run.ending && (callerId ?? run.caller.id) === run.caller.id;
  });
}

function canceled(workflowName: string, runIds: string[]): DeliveryAction[] {
  return runIds.slice(0, LISTED_MAX_RUNS).map((runId) => ({ action: "canceled", workflowName, runId }));
}

function reach(
  shard: Shard,
  part: ReachPart,
  { input, onlyCallerId }: DeliveredEvent,
  nowMs: number,
): DeliveryAction[] {
  const { workflowName, correlationKey } = part;
  const discarded: DeliveryAction[] = [{ action: "discarded", workflowName, reason: "No live run has that key." }];
  if (part.action === "cancel") {
    const runIds = liveHolders(shard, workflowName, correlationKey, onlyCallerId);
    for (const runId of runIds.toReversed()) shard.apply(runId, { type: "cancel", reason: part.reason }, nowMs);
    return runIds.length > 0 ? canceled(workflowName, runIds) : discarded;
  }
  const ownId = onlyCallerId && liveHolders(shard, workflowName, correlationKey, onlyCallerId)[0];
  if (onlyCallerId && !ownId) return discarded;
  const request = { workflowName, correlationKey, runId: ownId, signal: part.signal, value: input };
  const { runId } = sendSignal(shard, request, nowMs);
  return runId ? [{ action: "signalled", workflowName, runId }] : discarded;
}

function start(
  shard: Shard,
  { slot, runs: planned }: StartPart,
  { input, onlyCallerId }: DeliveredEvent,
  nowMs: number,
  admit: Admit,
  inputs: InputChanges,
): DeliveryAction[] {
  const runs = planned.map((run) => ({ input, ...run }));
  const [first] = runs;
  const key = first && shard.planOf(first).concurrency?.onConflict === "restart" ? first.correlationKey : undefined;
  const holder = (): string | undefined => key && first && holderOfKey(shard.store, first.workflowName, key)?.id;
  const before = holder();
  const request = { slot, runs, isLimited: onlyCallerId !== undefined };
  const { runIds, areNew, replacedInputs = [] } = startRuns(shard, request, nowMs, admit);
  inputs.replaced.push(...replacedInputs);
  if (areNew && !isInline(input)) inputs.taken.push(...runs.map((run) => run.input));
  const actions = runs.map(({ workflowName, debounceKey }, index): DeliveryAction => {
    const action = areNew ? (debounceKey === undefined ? "started" : "debounced") : "joined";
    return { action, workflowName, runId: runIds[index] };
  });
  return first && before && before !== holder() ? [...canceled(first.workflowName, [before]), ...actions] : actions;
}

/** Any refusal comes before anything has changed. */
export function performPart(
  shard: Shard,
  part: Part,
  event: DeliveredEvent,
  nowMs: number,
  admit: Admit,
  inputs: InputChanges,
): PartResult {
  const { keys } = shard.store;
  const { receiptKey: key } = part;
  const wantsReceipt = key !== undefined && !(part.action === "start" && part.isProbe && !keys.receipt(key));
  return once(keys, wantsReceipt ? { key, digest: null } : undefined, nowMs, () => ({
    byId: event.id,
    isPartial: part.action === "start" ? part.isPartial : undefined,
    actions:
      part.action === "start" ? start(shard, part, event, nowMs, admit, inputs) : reach(shard, part, event, nowMs),
  }));
}

/** What an event did when it was taken before, by the first of these receipts that stands for all of it. */
export function recallWhole(keys: KeyStore, receiptKeys: string[], nowMs: number): PartResult[] | undefined {
  for (const key of receiptKeys) {
    const receipt = keys.receipt(key);
    if (!receipt || receipt.expiresAtMs <= nowMs) continue;
    const answer: PartResult | PartResult[] = JSON.parse(receipt.answer);
    if (Array.isArray(answer)) return answer;
    if (!answer.isPartial) return [answer];
  }
  return undefined;
}

export function sealWhole(keys: KeyStore, key: string, results: PartResult[], nowMs: number): void {
  once(keys, { key, digest: null }, nowMs, () => results.filter(({ byId }) => byId));
}

/** Whether the same request may well be taken later. */
export function mayPass(code: string | undefined): boolean {
  const status = ERROR_STATUS[code as ErrorCode];
  return status === 429 || status >= 500;
}

/** One workflow that cannot take an event does not keep it from the others. One that may yet has it sent again. */
export function verdictOf(id: string, results: PartResult[]): Verdict {
  const actions = results.flatMap((result) => result.actions);
  const failed = actions.filter(({ action }) => action === "skipped");
  const passing = failed.find(({ code }) => mayPass(code));
  const causes = passing ? [passing] : failed.length === actions.length ? failed : [];
  if (causes[0]) {
    const message = cut(causes.map(({ reason }) => reason).join(" "), REASON_MAX_CHARACTERS);
    const { code, retryAfterSeconds } = causes[0];
    const details = retryAfterSeconds ? { retryAfterSeconds } : undefined;
    return { outcome: "refused", refusal: { code: code as ErrorCode, message, details }, actions };
  }
  const doers = results.flatMap(({ byId }) => byId ?? []);
  if (!doers.includes(id)) return { outcome: "duplicate", duplicateOf: doers[0], actions };
  return { outcome: actions.length === 0 ? "filtered" : "accepted", actions };
}
