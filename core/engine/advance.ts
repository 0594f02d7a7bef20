// The engine's rules for one run, as a pure function: (run, event, now) → (run, effects).
import type { RunStatus } from "../operations/runs.ts";
import { type Change, type Circumstances, closeAttempt, giveUp, log, stepOf, suspend, wake } from "./change.ts";
import type { RunEvent, Transition } from "./events.ts";
import { LEASE_GRACE_MS, lose, takeReport, timeoutMsOf } from "./reports.ts";
import { laneOf, type Run, wakeAtMsOf } from "./run.ts";
import { closeWait } from "./waits.ts";

/** Gives undefined for an event that changes nothing: a late report, an early tick, anything after the end. */
export function advance(
  before: Run,
  event: RunEvent,
  { plan, nowMs, newChildId }: Circumstances,
): Transition | undefined {
  if (before.endedAtMs !== undefined || !applies(before, event, nowMs)) return undefined;
  const change: Change = { run: { ...before, revision: before.revision + 1 }, effects: [], plan, nowMs, newChildId };
  perform(change, event);
  if (change.run.endedAtMs === undefined) change.run.status = statusOf(change.run);
  return change;
}

function applies(run: Run, event: RunEvent, nowMs: number): boolean {
  if ("epoch" in event) {
    if (!run.lease || run.epoch !== event.epoch) return false;
    return !("callId" in event) || event.callId > run.lease.lastCallId;
  }
  switch (event.type) {
    case "lease":
      return laneOf(run) === "ready";
    case "tick":
      return isDue(run.lease?.expiresAtMs, nowMs) || isDue(wakeAtMsOf(run), nowMs);
    case "answer":
      return run.waits?.some(({ id }) => id === event.waitId) ?? false;
    case "pause":
      return !run.isPaused && !run.ending;
    case "resume":
      return run.isPaused ?? false;
    case "ask_to_yield":
      return !!run.lease && !run.lease.isAskedToYield;
    case "dequeue":
      return run.isQueued ?? false;
    default:
      return !run.ending;
  }
}

function perform(change: Change, event: RunEvent): void {
  const { run, nowMs } = change;
  if ("epoch" in event) {
    takeReport(change, event);
    return;
  }
  switch (event.type) {
    case "lease":
      lease(change);
      return;
    case "tick":
      tick(change);
      return;
    case "cancel":
      cancel(change, event.reason);
      return;
    case "answer":
      for (const wait of run.waits ?? []) if (wait.id === event.waitId) closeWait(change, wait, event.answer);
      return;
    case "count_signals":
      run.signals = {
        received: (run.signals?.received ?? 0) + event.received,
        pending: (run.signals?.pending ?? 0) + event.pending,
      };
      return;
    case "pause":
      run.isPaused = true;
      log(change, { type: "operation", atMs: nowMs, action: "paused", by: event.by });
      askToYield(change);
      return;
    case "resume":
      run.isPaused = undefined;
      log(change, { type: "operation", atMs: nowMs, action: "resumed", by: event.by });
      return;
    case "move":
      run.deploymentId = event.deploymentId;
      run.commitSha = event.commitSha;
      log(change, { type: "operation", atMs: nowMs, action: "moved", by: event.by, commitSha: event.commitSha });
      return;
    case "ask_to_yield":
      askToYield(change);
      return;
    case "dequeue":
      run.isQueued = undefined;
      return;
    case "debounce": {
      const { input, caller, enabledAs, deploymentId, commitSha } = event;
      Object.assign(run, { input, value: input, caller, enabledAs, deploymentId, commitSha });
      suspend(change, debouncedUntilMs(change.plan, run.createdAtMs, nowMs));
      return;
    }
  }
}

export function debouncedUntilMs({ debounce }: Circumstances["plan"], firstAtMs: number, nowMs: number): number {
  return Math.min(nowMs + (debounce?.periodMs ?? 0), firstAtMs + (debounce?.maxWaitMs ?? Number.POSITIVE_INFINITY));
}

function isDue(atMs: number | undefined, nowMs: number): boolean {
  return atMs !== undefined && atMs <= nowMs;
}

function statusOf(run: Run): RunStatus {
  if (run.ending === "canceled") return "canceling";
  if (run.isPaused) return "paused";
  if (run.epoch === 0) return "pending";
  return run.isSuspended ? "waiting" : "running";
}

function lease(change: Change): void {
  const { run, nowMs } = change;
  const timeoutMs = timeoutMsOf(change);
  run.epoch++;
  run.lease = { startedAtMs: nowMs, expiresAtMs: nowMs + timeoutMs + LEASE_GRACE_MS, traced: 0, lastCallId: 0 };
  change.effects.push({ type: "dispatch", timeoutMs });
  if (run.hasWaited) run.hasWaited = undefined;
}

function tick(change: Change): void {
  const { run, nowMs } = change;
  if (isDue(run.notBeforeMs, nowMs)) {
    wake(change);
    run.debounceKey = undefined;
  }
  const due = run.waits?.filter(({ untilMs }) => isDue(untilMs, nowMs)) ?? [];
  for (const wait of due.sort((a, b) => Number(a.untilMs) - Number(b.untilMs)))
    closeWait(change, wait, { status: "timed_out" });
  if (!isDue(run.lease?.expiresAtMs, nowMs)) return;
  change.effects.push({ type: "abort", epoch: run.epoch });
  lose(change, "its sandbox did not answer before the lease expired");
}

function cancel(change: Change, reason: string | undefined): void {
  const { run } = change;
  if (run.lease) {
    change.effects.push({ type: "abort", epoch: run.epoch });
    closeAttempt(change, { status: "canceled" });
  }
  giveUp(change, "canceled", { name: "CanceledError", message: reason || "The run was canceled." });
}

/** A boundary cannot stop halfway, so it is left to finish. */
function askToYield(change: Change): void {
  const { run } = change;
  if (!run.lease || run.ending || stepOf(change).kind === "boundary") return;
  run.lease = { ...run.lease, isAskedToYield: true };
  change.effects.push({ type: "notify", shouldYield: true });
}
