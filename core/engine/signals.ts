// The three ways to end a wait from outside. Each fires the run's due timers first, so an answer that comes after
// the deadline finds the wait timed out, whether or not the alarm has rung.

import type { Caller } from "../caller.ts";
import { refuse } from "../errors.ts";
import { SIGNALS_MAX_PENDING, SIGNALS_MAX_PER_RUN } from "../limits.ts";
import type { SignalReceipt } from "../operations/runs.ts";
import type { StoredValue } from "../values.ts";
import { isApprover } from "./approvers.ts";
import { holderOfKey, once, type ReceiptRequest } from "./keys.ts";
import type { Run, Wait } from "./run.ts";
import type { Shard } from "./shard.ts";

export interface SignalRequest {
  workflowName: string;
  correlationKey?: string;
  runId?: string;
  signal: string;
  value: StoredValue;
  receipt?: ReceiptRequest;
}

function upToDate(shard: Shard, runId: string, nowMs: number): Run | undefined {
  shard.apply(runId, { type: "tick" }, nowMs);
  return shard.store.get(runId);
}

function addresseeOf(
  shard: Shard,
  { workflowName, correlationKey, runId }: SignalRequest,
  nowMs: number,
): Run | undefined {
  const holder = (): string | undefined => correlationKey && holderOfKey(shard.store, workflowName, correlationKey)?.id;
  let run = upToDate(shard, runId ?? holder() ?? "", nowMs);
  // A timeout may just have ended it, and handed its key to the next in the queue.
  if (runId === undefined && (run?.endedAtMs !== undefined || run?.ending))
    run = upToDate(shard, holder() ?? "", nowMs);
  if (run?.workflowName !== workflowName) return undefined;
  const isMeant = (correlationKey ?? run.correlationKey) === run.correlationKey;
  return isMeant && run.endedAtMs === undefined && !run.ending ? run : undefined;
}

export function sendSignal(shard: Shard, request: SignalRequest, nowMs: number): SignalReceipt {
  return once(
    shard.store.keys,
    request.receipt,
    nowMs,
    (): SignalReceipt => {
      const { signal, value } = request;
      const run = addresseeOf(shard, request, nowMs);
      if (!run) return { status: "discarded" };
      const { received = 0, pending = 0 } = run.signals ?? {};
      const wait = run.waits?.find((open) => open.signal === signal);
      if (received >= SIGNALS_MAX_PER_RUN)
        refuse("over_limit", `${run.id} has had ${SIGNALS_MAX_PER_RUN} signals, the most for one run.`);
      if (!wait && pending >= SIGNALS_MAX_PENDING) {
        refuse(
          "over_limit",
          `${run.id} has ${SIGNALS_MAX_PENDING} signals pending, the most that can wait for a pause.`,
        );
      }
      shard.applyTo(run, { type: "count_signals", received: 1, pending: wait ? 0 : 1 }, nowMs);
      if (!wait) {
        shard.store.signals.add(run.id, received, signal, value);
        return { status: "buffered", runId: run.id };
      }
      shard.apply(run.id, { type: "answer", waitId: wait.id, answer: { status: "resumed", value } }, nowMs);
      return { status: "resumed", runId: run.id, pauseId: wait.id };
    },
    ({ runId }) => request.runId === undefined || request.runId === runId,
  );
}

function openWait(run: Run, waitId: string, kind: Wait["kind"]): Wait {
  const wait = run.waits?.find(({ id }) => id === waitId);
  if (!wait)
    refuse("wrong_state", `${run.id} has no open ${kind} "${waitId}". It may have been answered, or timed out.`);
  if (wait.kind !== kind)
    refuse("wrong_state", `${waitId} is of the kind "${wait.kind}", and this answers only "${kind}".`);
  return wait;
}

/** Each gives undefined for a run that is not in the shard. */
export function resumePause(
  shard: Shard,
  runId: string,
  waitId: string,
  value: StoredValue,
  by: Caller,
  nowMs: number,
): Run | undefined {
  const run = upToDate(shard, runId, nowMs);
  if (!run) return undefined;
  openWait(run, waitId, "pause");
  shard.applyTo(run, { type: "answer", waitId, answer: { status: "resumed", value, by: by.id } }, nowMs);
  return shard.store.get(runId);
}

export function answerApproval(
  shard: Shard,
  runId: string,
  waitId: string,
  approved: boolean,
  by: Caller,
  nowMs: number,
  mayOperate = true,
): Run | undefined {
  const run = upToDate(shard, runId, nowMs);
  if (!run) return undefined;
  if (!isApprover(openWait(run, waitId, "approval"), by, mayOperate)) {
    refuse("forbidden", `Only its approvers can answer this approval, and you are ${by.id}.`);
  }
  shard.applyTo(
    run,
    { type: "answer", waitId, answer: { status: approved ? "approved" : "rejected", by: by.id } },
    nowMs,
  );
  return shard.store.get(runId);
}
