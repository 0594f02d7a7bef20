// Reads what an author wrote for a step. Some of it is only known at run time, so it is checked here, and a mistake is
// fatal: no retry would mend it.
// What the executor loads imports zod as a namespace, so that the bundler drops its unused parts and it starts sooner.
import * as z from "zod";
import { FATAL_ERROR, RETRY_AFTER_MS } from "../bundle.ts";
import { formatDuration, parseDurationMs } from "../duration.ts";
import { cut, formatPath } from "../json.ts";
import type { RetryPolicy } from "../manifest.ts";
import { BUCKETS_MAX_COUNT, Bucket, WAIT_MAX_DURATION_MS } from "../protocol/calls.ts";
import type { StepHost } from "./step-host.ts";

const UNSTATED_RETRY_AFTER_MS = 1000;

/** An error that skips the retries. */
export function fatal<Thrown extends Error>(error: Thrown): Thrown {
  return Object.defineProperty(error, FATAL_ERROR, { value: true });
}

export function isFatal(thrown: unknown): boolean {
  return FATAL_ERROR in Object(thrown);
}

/** `what` names the value in the error. */
export function checked<Value>(schema: z.ZodType<Value>, value: unknown, what: string): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.slice(0, 3).map(({ path, message }) => `${formatPath(what, path)}: ${message}.`);
  throw fatal(new TypeError(problems.join(" ")));
}

export function durationMsOf(text: unknown, what: string): number {
  const ms = typeof text === "string" ? parseDurationMs(text) : undefined;
  if (ms !== undefined && ms <= WAIT_MAX_DURATION_MS) return ms;
  const given = typeof text === "string" ? JSON.stringify(cut(text, 100)) : `a value of type ${typeof text}`;
  const form = `a duration such as "500ms", "30s", "5m", "2h" or "1d", of at most ${formatDuration(WAIT_MAX_DURATION_MS)}`;
  throw fatal(new TypeError(`${what} must be ${form}, not ${given}.`));
}

const Retry = z.object({
  maxAttempts: z.int().min(1).optional(),
  backoff: z
    .object({
      initial: z.string().optional(),
      maximum: z.string().optional(),
      multiplier: z.number().min(1).optional(),
    })
    .optional(),
});

export function retryPolicyOf(retry: unknown, defaultMaxAttempts: number): RetryPolicy {
  const { maxAttempts = defaultMaxAttempts, backoff = {} } = retry === undefined ? {} : checked(Retry, retry, "retry");
  const { initial = "1s", maximum, multiplier = 2 } = backoff;
  return {
    maxAttempts,
    initialMs: durationMsOf(initial, "retry.backoff.initial"),
    maximumMs: maximum === undefined ? undefined : durationMsOf(maximum, "retry.backoff.maximum"),
    multiplier,
  };
}

const RateLimits = z
  .array(
    Bucket.extend({
      partitionKey: z.unknown().optional(),
      cost: Bucket.shape.cost.optional(),
      costPerItem: Bucket.shape.cost.optional(),
    }),
  )
  .max(BUCKETS_MAX_COUNT);

/** None for no limits. With `itemCount`, a bucket that has no `cost` costs `costPerItem`, or 1, for each item. */
export function bucketsOf(
  rateLimits: unknown,
  subject: { input: unknown; caller: unknown },
  itemCount?: number,
): Bucket[] {
  if (rateLimits === undefined) return [];
  return checked(RateLimits, rateLimits, "rateLimits").map(({ partitionKey, cost, costPerItem, ...budget }, index) => {
    const isPerItem = itemCount !== undefined && (costPerItem !== undefined || cost === undefined);
    const bucket = {
      ...budget,
      partitionKey: typeof partitionKey === "function" ? partitionKey(subject) : partitionKey,
      cost: isPerItem ? (cost ?? 0) + (costPerItem ?? 1) * itemCount : (cost ?? 1),
    };
    return checked(Bucket, bucket, `rateLimits[${index}]`);
  });
}

/** Undefined for anything that `rateLimited` did not make. Whatever a provider's header held, it gives a usable wait. */
export function retryAfterMsOf(thrownOrReturned: unknown): number | undefined {
  if (typeof thrownOrReturned !== "object" || thrownOrReturned === null) return undefined;
  if (!(RETRY_AFTER_MS in thrownOrReturned)) return undefined;
  const ms = Math.ceil(Number(thrownOrReturned[RETRY_AFTER_MS]));
  return Number.isNaN(ms) ? UNSTATED_RETRY_AFTER_MS : Math.min(Math.max(ms, 1), WAIT_MAX_DURATION_MS);
}

const stopsBySignal = new WeakMap<AbortSignal, Set<(reason: unknown) => void>>();

/** One listener serves them all, since a signal walks through its listeners to add or remove one. */
function stopsOf(signal: AbortSignal): Set<(reason: unknown) => void> {
  const known = stopsBySignal.get(signal);
  if (known) return known;
  const stops = new Set<(reason: unknown) => void>();
  stopsBySignal.set(signal, stops);
  signal.addEventListener("abort", () => {
    for (const stop of stops) stop(signal.reason);
  });
  return stops;
}

/** Rejects when the time is up, or the host's signal aborts, whether or not the work heeds its own signal. */
export function withTimeout<Result>(
  host: Pick<StepHost, "signal" | "setTimer">,
  timeoutMs: number,
  work: (signal: AbortSignal) => Result | PromiseLike<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    host.signal.throwIfAborted();
    const stops = stopsOf(host.signal);
    const controller = new AbortController();
    const release = (): void => {
      cancelTimer();
      stops.delete(stop);
    };
    const stop = (reason: unknown): void => {
      release();
      reject(reason);
      controller.abort(reason);
    };
    const cancelTimer = host.setTimer(timeoutMs, () => {
      const message = `The step timed out: it did not finish within ${formatDuration(timeoutMs)}.`;
      stop(new DOMException(message, "TimeoutError"));
    });
    stops.add(stop);
    (async () => work(controller.signal))().then(resolve, reject).then(release);
  });
}

/** A time that a report can hold, however slowly a budget refills. */
export function timeAfter(nowMs: number, waitMs: number): number {
  return Math.ceil(nowMs + Math.min(waitMs, WAIT_MAX_DURATION_MS));
}
