// A transition in the making, and the moves that several rules share: ending an attempt, a step and a run.
import { invariant } from "../errors.ts";
import type { RetryPolicy } from "../manifest.ts";
import type { StoredValue } from "../values.ts";
import type { Transition } from "./events.ts";
import type { NewLogEntry, StepPlan, StoredError, WorkflowPlan } from "./run.ts";

/** Keeps a long series of doubled waits within what a timer can hold. */
const BACKOFF_MAX_MS = 365 * 86_400_000;

/** All that the rules may know of the world. */
export interface Circumstances {
  plan: WorkflowPlan;
  nowMs: number;
  newChildId(): string;
}

export type Change = Transition & Circumstances;

type AttemptOutcome = Pick<Extract<NewLogEntry, { type: "attempt" }>, "status" | "result" | "error">;

export function stepOf({ run, plan }: Change): StepPlan {
  const step = plan.steps[run.step];
  invariant(step, `${run.workflowName} has no step ${run.step}`);
  return step;
}

export function log({ run, effects }: Change, entry: NewLogEntry): void {
  effects.push({ type: "log", entry: { ...entry, sequence: ++run.sequence, step: run.step, attempt: run.attempt } });
}

export function closeAttempt(change: Change, outcome: AttemptOutcome): void {
  const { run, nowMs } = change;
  log(change, { type: "attempt", atMs: nowMs, durationMs: nowMs - (run.lease?.startedAtMs ?? nowMs), ...outcome });
  run.lease = undefined;
}

export function suspend({ run }: Change, untilMs: number | undefined): void {
  run.isSuspended = true;
  run.notBeforeMs = untilMs;
}

export function wake({ run }: Change): void {
  if (!run.isSuspended) return;
  run.isSuspended = undefined;
  run.notBeforeMs = undefined;
}

export function succeedStep(change: Change, result: StoredValue): void {
  const { run } = change;
  leaveStep(change, false);
  run.value = result;
  if (run.step + 1 === change.plan.steps.length) {
    run.endedAtMs = change.nowMs;
    run.status = "completed";
    return;
  }
  run.step++;
  run.attempt = 1;
}

export function failAttempt(change: Change, error: StoredError, fatal: boolean): void {
  const { run } = change;
  const { retry } = stepOf(change);
  const { whole: _, ...shown } = error;
  closeAttempt(change, { status: "failed", error: shown });
  if (fatal || run.attempt >= retry.maxAttempts) {
    giveUp(change, "failed", error);
    return;
  }
  const delayMs = backoffMs(retry, run.attempt);
  run.attempt++;
  if (delayMs > 0) suspend(change, change.nowMs + delayMs);
}

export function backoffMs({ initialMs, multiplier, maximumMs }: RetryPolicy, failedAttempts: number): number {
  if (initialMs === 0) return 0;
  return Math.ceil(Math.min(initialMs * multiplier ** (failedAttempts - 1), maximumMs ?? BACKOFF_MAX_MS));
}

/** Ends the run, by way of its workflow's `onFailure` where it has one. */
export function giveUp(change: Change, status: "failed" | "canceled", error: StoredError): void {
  const { run } = change;
  leaveStep(change, true);
  run.error = error;
  run.isPaused = undefined;
  run.isQueued = undefined;
  run.debounceKey = undefined;
  run.ending = status;
  if (!change.plan.hasOnFailure) finishEnding(change);
}

export function finishEnding({ run, nowMs }: Change): void {
  invariant(run.ending, "a run was ended that had not been given up");
  run.status = run.ending;
  run.ending = undefined;
  run.endedAtMs = nowMs;
}

function leaveStep(change: Change, mayBeRetried: boolean): void {
  const { run, effects } = change;
  wake(change);
  run.losses = 0;
  if (run.waits) {
    for (const { childRunId } of run.waits) if (childRunId) effects.push({ type: "cancel_child", runId: childRunId });
    run.waits = undefined;
  }
  if (run.recordSequence !== undefined) {
    effects.push({ type: "close_records", keep: mayBeRetried });
    run.recordSequence = undefined;
  }
}
