// Calls an author's source and sink, each within its own rate limits, retries and timeout.
import { backoffMs } from "../../engine/change.ts";
import { ATTEMPT_DEFAULT_TIMEOUT_MS } from "../../limits.ts";
import type { RetryPolicy } from "../../manifest.ts";
import type { Bucket } from "../../protocol/calls.ts";
import { bucketsOf, durationMsOf, isFatal, retryAfterMsOf, retryPolicyOf, withTimeout } from "../settings.ts";
import type { Scope, StepHost } from "../step-host.ts";
import { wrongShape } from "./items.ts";
import type { Ledger } from "./ledger.ts";
import type { Pacer } from "./pacer.ts";

const DEFAULT_MAX_ATTEMPTS = 5;

/** What the parts of one lease of a batch share. */
export interface Shared {
  host: StepHost;
  input: unknown;
  ledger: Ledger;
  pacer: Pacer;
}

export interface Settings {
  retry: RetryPolicy;
  timeoutMs: number;
  buckets: Bucket[];
}

export interface HasSettings {
  retry?: unknown;
  timeout?: unknown;
  rateLimits?: unknown;
}

export function settingsOf({ retry, timeout, rateLimits }: HasSettings, { host, input }: Shared): Settings {
  return {
    retry: retryPolicyOf(retry, DEFAULT_MAX_ATTEMPTS),
    timeoutMs: timeout === undefined ? ATTEMPT_DEFAULT_TIMEOUT_MS : durationMsOf(timeout, "timeout"),
    buckets: bucketsOf(rateLimits, { input, caller: host.job.caller }),
  };
}

export interface BatchContext {
  invocationId: string;
  attempt: number;
  deadlineAt: string;
  signal: AbortSignal;
  caller: unknown;
  now: object;
}

export function invocationIdOf({ job }: StepHost, name: string | number): string {
  return `${job.runId}-${job.step}-${name}`;
}

/** A timer or a promise may have been made in some item's scope, which must not leak into other callbacks. */
const OUTSIDE_ITEMS: Scope = {
  callBatchStep: () => Promise.reject(wrongShape("A batch step can only be called from a batch's process.")),
};

/** One try. What `rateLimited` made is thrown, also when it was returned. */
export async function callOnce(
  host: StepHost,
  { name, attempt, timeoutMs }: { name: string; attempt: number; timeoutMs: number },
  callback: (context: BatchContext) => unknown,
): Promise<unknown> {
  const deadlineAt = new Date(host.nowMs() + timeoutMs).toISOString();
  const context = {
    invocationId: invocationIdOf(host, name),
    attempt,
    deadlineAt,
    caller: host.job.caller,
    now: host.nowIn(invocationIdOf(host, name)),
  };
  const result = await withTimeout(host, timeoutMs, (signal) =>
    host.inScope(OUTSIDE_ITEMS, () => callback({ ...context, signal })),
  );
  if (retryAfterMsOf(result) !== undefined) throw result;
  return result;
}

/** For spawned work. `name` is the same for the same call under any lease. */
export async function callWithRetries(
  { host, ledger, pacer }: Shared,
  name: string,
  { retry, timeoutMs, buckets }: Settings,
  callback: (context: BatchContext) => unknown,
): Promise<unknown> {
  const { retries } = ledger.position;
  let hasWaited = name in retries;
  for (;;) {
    const { attempt, dueAtMs } = retries[name] ?? { attempt: 1, dueAtMs: 0 };
    const putOff = (nextAttempt: number, waitMs: number): void => {
      retries[name] = { attempt: nextAttempt, dueAtMs: host.nowMs() + waitMs };
      ledger.touch();
    };
    if (dueAtMs > 0) await pacer.park(dueAtMs);
    const { waitMs } = buckets.length > 0 ? await host.call({ type: "reserve", buckets, hasWaited }) : { waitMs: 0 };
    hasWaited = waitMs > 0;
    if (hasWaited) {
      putOff(attempt, waitMs);
      continue;
    }
    try {
      const result = await callOnce(host, { name, attempt, timeoutMs }, callback);
      delete retries[name];
      return result;
    } catch (error) {
      const retryAfterMs = retryAfterMsOf(error);
      if (retryAfterMs !== undefined) {
        putOff(attempt, retryAfterMs);
        if (buckets.length > 0) await host.call({ type: "block", buckets, retryAfterMs });
        continue;
      }
      if (isFatal(error) || attempt >= retry.maxAttempts || host.signal.aborted) throw error;
      logFailure(host, `Attempt ${attempt} of ${name}`, error);
      putOff(attempt + 1, backoffMs(retry, attempt));
    }
  }
}

export function logFailure(host: StepHost, what: string, error: unknown): void {
  const { stack, message } = host.describeError(error);
  const text = host.forTrace(`${what} failed: ${stack ?? message}`);
  host.trace({ type: "log", atMs: host.nowMs(), level: "warn", text });
}
