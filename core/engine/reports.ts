// The rules for what a sandbox reports under a lease.
import { invariant } from "../errors.ts";
import { ATTEMPT_DEFAULT_TIMEOUT_MS, STEP_MAX_LOSSES } from "../limits.ts";
import type { WriteCall } from "../protocol/calls.ts";
import {
  type Change,
  closeAttempt,
  failAttempt,
  finishEnding,
  giveUp,
  log,
  stepOf,
  succeedStep,
  suspend,
} from "./change.ts";
import type { LeaseEvent } from "./events.ts";
import type { Lease } from "./run.ts";
import { openWaits } from "./waits.ts";

/** The daemon enforces an attempt's timeout. A lease outlasts it by the time that starting and reporting may take. */
export const LEASE_GRACE_MS = 60_000;

export function timeoutMsOf(change: Change): number {
  return change.run.ending ? ATTEMPT_DEFAULT_TIMEOUT_MS : stepOf(change).timeoutMs;
}

export function takeReport(change: Change, event: LeaseEvent): void {
  const { run, nowMs } = change;
  const { lease } = run;
  invariant(lease, "a report was taken without a lease");
  switch (event.type) {
    case "renewed":
      run.lease = { ...lease, expiresAtMs: nowMs + timeoutMsOf(change) + LEASE_GRACE_MS };
      return;
    case "traced":
      for (const entry of event.entries.slice(Math.max(0, lease.traced - event.from))) log(change, entry);
      run.lease = { ...lease, traced: Math.max(lease.traced, event.from + event.entries.length) };
      return;
    // Unlike a write it is no progress, since a step that is lost makes it again.
    case "called":
      run.lease = { ...lease, lastCallId: event.callId };
      return;
    case "lost":
      lose(change, event.reason);
      return;
  }
  if (run.ending) endCleanUp(change, event);
  else takeStepReport(change, event, lease);
}

function takeStepReport(change: Change, event: LeaseEvent, lease: Lease): void {
  const { run } = change;
  switch (event.type) {
    case "succeeded":
      closeAttempt(change, { status: "succeeded", result: event.shown ?? event.result });
      succeedStep(change, event.result);
      return;
    case "failed":
      failAttempt(change, event.error, event.fatal);
      return;
    case "wrote":
      run.lease = { ...lease, lastCallId: event.callId };
      write(change, event.write);
      return;
    case "waiting": {
      const { wait: request, payload, state } = event;
      // An attempt that calls a child ends as the child does.
      if (request.kind === "child") run.lease = undefined;
      else closeAttempt(change, { status: "succeeded" });
      suspend(change, undefined);
      openWaits(change, [request.kind === "child" ? { request, input: payload, state } : { request, state: payload }]);
      return;
    }
    case "suspended": {
      const { seenSequence, untilMs } = event;
      run.lease = undefined;
      run.losses = 0;
      run.hasWaited = untilMs === undefined ? undefined : true;
      const hasNews = seenSequence !== undefined && seenSequence < (run.recordSequence ?? 0);
      if (!hasNews && (untilMs !== undefined || run.waits)) suspend(change, untilMs);
      return;
    }
  }
}

function write(change: Change, { put = [], remove, open = [], progress, itemPages = [] }: WriteCall): void {
  const { run, effects } = change;
  run.losses = 0;
  if (remove?.length) effects.push({ type: "remove_records", names: remove });
  for (const { name, json } of put) {
    run.recordSequence = (run.recordSequence ?? 0) + 1;
    effects.push({ type: "put_record", name, sequence: run.recordSequence, value: json });
  }
  for (const page of itemPages) effects.push({ type: "record_items", step: run.step, page });
  if (progress) run.batch = { step: run.step, input: run.value, progress };
  if (open.length === 0) return;
  const names = new Set(run.waits?.map(({ name }) => name));
  const openings = open.filter(({ name }) => !names.has(name) && names.add(name));
  openWaits(
    change,
    openings.map(({ name, wait, input }) => ({ name, request: wait, input })),
  );
}

/** However `onFailure` ends, the run ends as it was going to. */
function endCleanUp(change: Change, event: LeaseEvent): void {
  if (event.type === "wrote") return;
  if (event.type === "failed") {
    log(change, {
      type: "log",
      atMs: change.nowMs,
      level: "error",
      text: `onFailure failed: ${event.error.stack ?? event.error.message}`,
    });
  }
  change.run.lease = undefined;
  finishEnding(change);
}

/** Losing a sandbox is not the author's failure, so it uses none of the author's retries. */
export function lose(change: Change, reason: string): void {
  const { run } = change;
  const name = "SandboxLostError";
  closeAttempt(change, { status: "lost", error: { name, message: `The attempt was lost: ${reason}.` } });
  if (++run.losses < STEP_MAX_LOSSES) return;
  const message = `Step ${run.step + 1} lost its sandbox ${run.losses} times, and was given up. The last time, ${reason}.`;
  if (run.ending) finishEnding(change);
  else giveUp(change, "failed", { name, message });
}
