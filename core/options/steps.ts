// What an author may write in a step. The executor reads most of it from the bundle itself, and trusts this check.
import { z } from "zod";
import {
  ATTEMPT_DEFAULT_TIMEOUT_MS,
  ATTEMPT_MAX_TIMEOUT_MS,
  BATCH_MAX_CONCURRENCY,
  KEY_MAX_CHARACTERS,
} from "../limits.ts";
import type { RetryPolicy, StepManifest } from "../manifest.ts";
import { BUCKETS_MAX_COUNT } from "../protocol/calls.ts";
import { Callback, Count, DurationMs, durationMs, oneOf, wholeNumber } from "./values.ts";

const Retry = z
  .strictObject({
    maxAttempts: Count.default(1),
    backoff: z
      .strictObject({
        initial: DurationMs.prefault("1s"),
        maximum: DurationMs.optional(),
        multiplier: z.number("must be a number that is 1 or more").min(1).default(2),
      })
      .prefault({}),
  })
  .transform(
    ({ maxAttempts, backoff }): RetryPolicy => ({
      maxAttempts,
      initialMs: backoff.initial,
      maximumMs: backoff.maximum,
      multiplier: backoff.multiplier,
    }),
  );

const Positive = z.number("must be a number above 0").positive();
const NotNegative = z.number("must be a number that is 0 or more").min(0);

const RateLimit = z.strictObject({
  globalKey: z.string(`must be text of 1 to ${KEY_MAX_CHARACTERS} characters`).min(1).max(KEY_MAX_CHARACTERS),
  partitionKey: z
    .custom(
      (key) => Callback.safeParse(key).success || (typeof key === "string" && key.length <= KEY_MAX_CHARACTERS),
      `must be a function, or text of up to ${KEY_MAX_CHARACTERS} characters`,
    )
    .optional(),
  capacity: Positive,
  refillRatePerSecond: Positive,
  cost: NotNegative.optional(),
});

function rateLimits(limit: z.ZodType<z.infer<typeof RateLimit> & { costPerItem?: number }>): z.ZodType {
  const payable = limit.superRefine(({ capacity, cost, costPerItem }, context) => {
    const least = costPerItem === undefined ? (cost ?? 1) : costPerItem + (cost ?? 0);
    if (capacity <= 0 || least <= capacity) return;
    context.addIssue(`a cost of ${least} is above the capacity of ${capacity}, so it would wait for ever`);
  });
  return z.array(payable, `must be a list of up to ${BUCKETS_MAX_COUNT} limits`).max(BUCKETS_MAX_COUNT).optional();
}

const attemptOptions = {
  retry: Retry.prefault({}),
  rateLimits: rateLimits(RateLimit),
  timeout: durationMs(1, ATTEMPT_MAX_TIMEOUT_MS).default(ATTEMPT_DEFAULT_TIMEOUT_MS),
};

const Concurrency = wholeNumber(1, BATCH_MAX_CONCURRENCY).optional();

const Sink = z.object(
  {
    initialize: Callback.optional(),
    writeBatch: Callback,
    finalize: Callback,
    concurrency: Concurrency,
    ...attemptOptions,
  },
  "must be an object with writeBatch and finalize",
);

/** `code` holds the sources of the callbacks that make the step's result. */
type StepSettings = Pick<StepManifest, "retry" | "timeoutMs"> & { code: string[] };

/** A batch and a flow retry their own parts. */
const AS_A_WHOLE = { retry: Retry.parse({}), timeoutMs: ATTEMPT_DEFAULT_TIMEOUT_MS };

export const STEP_OPTIONS: Record<StepManifest["kind"], z.ZodType<StepSettings>> = {
  boundary: z
    .strictObject({ run: Callback, ...attemptOptions })
    .transform(({ run, retry, timeout }) => ({ retry, timeoutMs: timeout, code: [run] })),
  flow: z.strictObject({ run: Callback }).transform(({ run }) => ({ ...AS_A_WHOLE, code: [run] })),
  batch: z
    .strictObject({
      source: Callback,
      process: Callback,
      sink: Sink.optional(),
      failurePolicy: z
        .strictObject({ mode: oneOf(["continue", "fail_fast"]), maxFailures: wholeNumber(0).optional() })
        .optional(),
      concurrency: Concurrency,
      ...attemptOptions,
    })
    .transform(({ source, process, sink }) => ({
      ...AS_A_WHOLE,
      code: [source, process, sink?.initialize, sink?.writeBatch, sink?.finalize].filter((code) => code !== undefined),
    })),
};

export const BatchStepOptions = z.strictObject({
  batch: z.strictObject({
    maxItems: Count,
    maxWaitMs: NotNegative,
    maxBytes: Count.optional(),
    rateLimits: rateLimits(RateLimit.extend({ costPerItem: NotNegative.optional() })),
  }),
  partitionBy: Callback.optional(),
  run: Callback,
});
