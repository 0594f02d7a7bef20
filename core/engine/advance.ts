// The engine's rules for one run, as a pure function: (run, event, now) → (run, effects).
import { invariant } from "../errors.ts";
import { STEP_MAX_LOSSES } from "../limits.ts";
import type { RetryPolicy } from "../manifest.ts";
import type { RunStatus } from "../operations/runs.ts";
import type { TraceEntry } from "../protocol/trace.ts";
import type { StoredValue } from "../values.ts";
import { type AttemptEntry, type LogEntry, laneOf, type Run, type StoredError, type WorkflowPlan } from "./run.ts";

/** The daemon enforces an attempt's timeout. A lease outlasts it by the time that starting and reporting may take. */
export const LEASE_GRACE_MS = 60_000;

/** Keeps a long series of doubled waits within what a timer can hold. */
const BACKOFF_MAX_MS = 365 * 86_400_000;

export type LeaseEvent = { epoch: number } & (
  | { type: "renewed" }
  | { type: "traced"; from: number; entries: TraceEntry[] }
  | { type: "succeeded"; result: StoredValue; shown?: string }
  | { type: "failed"; error: StoredError; fatal: boolean }
  | { type: "lost"; reason: string }
);

export type RunEvent = LeaseEvent | { type: "lease" } | { type: "tick" } | { type: "cancel"; reason?: string };

export type Effect =
  { type: "log"; entry: LogEntry } | { type: "dispatch"; timeoutMs: number } | { type: "abort"; epoch: number };

export interface Transition {
  run: Run;
  effects: Effect[];
}

interface Change extends Transition {
  plan: WorkflowPlan;
  nowMs: number;
}

/** Gives undefined for an event that changes nothing: a late report, an early tick, anything after the end. */
export function advance(before: Run, event: RunEvent, plan: WorkflowPlan, nowMs: number): Transition | undefined {
  if (!applies(before, event, nowMs)) return undefined;
  const change: Change = { run: { ...before, revision: before.revision + 1 }, effects: [], plan, nowMs };
  switch (event.type) {
    case "lease":
      lease(change);
      break;
    case "renewed":
      renew(change);
      break;
    case "traced":
      trace(change, event.from, event.entries);
      break;
    case "succeeded":
      succeed(change, event.result, event.shown);
      break;
    case "failed":
      fail(change, event.error, event.fatal);
      break;
    case "lost":
      lose(change, event.reason);
      break;
    case "tick":
      tick(change);
      break;
    case "cancel":
      cancel(change, event.reason);
      break;
  }
  return change;
}

function applies(run: Run, event: RunEvent, nowMs: number): boolean {
  switch (event.type) {
    case "lease":
      return laneOf(run) === "ready";
    case "tick":
      return (run.lease?.expiresAtMs ?? run.wakeAtMs ?? Number.POSITIVE_INFINITY) <= nowMs;
    case "cancel":
      return run.endedAtMs === undefined;
    default:
      return run.lease !== undefined && run.epoch === event.epoch;
  }
}

function stepOf({ run, plan }: Change): WorkflowPlan["steps"][number] {
  const step = plan.steps[run.step];
  invariant(step, `${run.workflowName} has no step ${run.step}`);
  return step;
}

function lease(change: Change): void {
  const { run, nowMs } = change;
  const { timeoutMs } = stepOf(change);
  run.status = "running";
  run.epoch++;
  run.lease = { startedAtMs: nowMs, expiresAtMs: nowMs + timeoutMs + LEASE_GRACE_MS, traced: 0 };
  change.effects.push({ type: "dispatch", timeoutMs });
}

function renew(change: Change): void {
  const { run, nowMs } = change;
  run.lease &&= { ...run.lease, expiresAtMs: nowMs + stepOf(change).timeoutMs + LEASE_GRACE_MS };
}

function trace(change: Change, from: number, entries: TraceEntry[]): void {
  const { run } = change;
  invariant(run.lease, "a trace came without a lease");
  for (const entry of entries.slice(Math.max(0, run.lease.traced - from))) log(change, entry);
  run.lease = { ...run.lease, traced: Math.max(run.lease.traced, from + entries.length) };
}

function succeed(change: Change, result: StoredValue, shown: string | undefined): void {
  const { run } = change;
  closeAttempt(change, { status: "succeeded", result: shown ?? result });
  run.value = result;
  if (run.step + 1 === change.plan.steps.length) {
    end(change, "completed");
    return;
  }
  run.step++;
  run.attempt = 1;
  run.losses = 0;
}

function fail(change: Change, error: StoredError, fatal: boolean): void {
  const { run } = change;
  const { retry } = stepOf(change);
  const { whole: _, ...shown } = error;
  closeAttempt(change, { status: "failed", error: shown });
  if (fatal || run.attempt >= retry.maxAttempts) {
    end(change, "failed", error);
    return;
  }
  const delayMs = backoffMs(retry, run.attempt);
  run.attempt++;
  if (delayMs === 0) return;
  run.status = "waiting";
  run.wakeAtMs = change.nowMs + delayMs;
}

function backoffMs({ initialMs, multiplier, maximumMs }: RetryPolicy, failedAttempts: number): number {
  if (initialMs === 0) return 0;
  return Math.ceil(Math.min(initialMs * multiplier ** (failedAttempts - 1), maximumMs ?? BACKOFF_MAX_MS));
}

/** Losing a sandbox is not the author's failure, so it uses none of the author's retries. */
function lose(change: Change, reason: string): void {
  const { run } = change;
  const name = "SandboxLostError";
  closeAttempt(change, { status: "lost", error: { name, message: `The attempt was lost: ${reason}.` } });
  run.losses++;
  if (run.losses < STEP_MAX_LOSSES) return;
  const message = `Step ${run.step + 1} lost its sandbox ${run.losses} times, and was given up. The last time, ${reason}.`;
  end(change, "failed", { name, message });
}

function tick(change: Change): void {
  const { run } = change;
  if (run.lease) {
    change.effects.push({ type: "abort", epoch: run.epoch });
    lose(change, "its sandbox did not answer before the lease expired");
  } else {
    run.wakeAtMs = undefined;
    run.status = "running";
  }
}

function cancel(change: Change, reason: string | undefined): void {
  const { run } = change;
  if (run.lease) {
    change.effects.push({ type: "abort", epoch: run.epoch });
    closeAttempt(change, { status: "canceled" });
  }
  end(change, "canceled", { name: "CanceledError", message: reason || "The run was canceled." });
}

function closeAttempt(change: Change, outcome: Pick<AttemptEntry, "status" | "result" | "error">): void {
  const { run, nowMs } = change;
  invariant(run.lease, "an attempt ended without a lease");
  log(change, { type: "attempt", atMs: nowMs, durationMs: nowMs - run.lease.startedAtMs, ...outcome });
  run.lease = undefined;
}

function log({ run, effects }: Change, entry: TraceEntry | AttemptEntry): void {
  effects.push({ type: "log", entry: { ...entry, sequence: ++run.sequence, step: run.step, attempt: run.attempt } });
}

function end({ run, nowMs }: Change, status: RunStatus, error?: StoredError): void {
  run.status = status;
  run.endedAtMs = nowMs;
  run.wakeAtMs = undefined;
  run.error = error;
}
