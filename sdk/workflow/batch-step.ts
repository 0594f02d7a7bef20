import { ATTEMPT_DEFAULT_TIMEOUT_MS } from "../../core/limits.ts";
import type { BatchCallback, BatchContext } from "./batch.ts";
import type { RateLimit } from "./context.ts";
import { findHost } from "./host.ts";
import type { Untyped } from "./json.ts";
import { type BatchOutcome, skipBatchItem } from "./outcomes.ts";

export interface BatchStepOptions<Value = Untyped, Result = Untyped> {
  batch: {
    maxItems: number;
    /** How long the first call waits for others to join it. */
    maxWaitMs: number;
    /** Of the values' JSON. */
    maxBytes?: number;
    /** A call takes `cost` once, and `costPerItem` for each item. With neither, it takes 1 for each item. */
    rateLimits?: readonly (RateLimit & { costPerItem?: number })[];
  };
  /** Only calls for which this gives the same are joined. */
  partitionBy?: (value: Value) => unknown;
  /** Gives one outcome for each key. */
  run: BatchCallback<{ items: { key: string; value: Value; attempt: number }[] }, readonly BatchOutcome<Result>[]>;
}

/** Every call of `defineBatchStep` outside an executor, for the builder to check. */
export const batchStepDeclarations: { options: unknown; origin: Error }[] = [];

/** Gives a function for a batch's `process`. Calls of it that overlap are joined into one call of `run`. */
export function defineBatchStep<Value = Untyped, Result = Untyped>(
  options: BatchStepOptions<Value, Result>,
): (value: Value) => Promise<Result> {
  if (!findHost()) batchStepDeclarations.push({ options, origin: new Error() });
  return (value) => (findHost()?.callBatchStep(options, value) as Promise<Result>) ?? runAlone(options, value);
}

/** Outside a run, as in a unit test, there is nobody to join and nothing retries. */
async function runAlone<Value, Result>(options: BatchStepOptions<Value, Result>, value: Value): Promise<Result> {
  const key = "0";
  const context: BatchContext = {
    invocationId: crypto.randomUUID(),
    attempt: 1,
    deadlineAt: new Date(Date.now() + ATTEMPT_DEFAULT_TIMEOUT_MS).toISOString(),
    signal: AbortSignal.timeout(ATTEMPT_DEFAULT_TIMEOUT_MS),
    caller: { kind: "member", id: "", externalUserId: null, roles: [], grants: {} },
    get now(): never {
      throw new Error("context.now works only inside a run. Use foldwork/testing, with stand-ins for the calls.");
    },
  };
  const outcomes = await options.run({ items: [{ key, value, attempt: 1 }], context });
  if (outcomes instanceof Error) throw outcomes;
  const [outcome] = outcomes;
  if (outcomes.length !== 1 || outcome?.key !== key) {
    throw new Error("A batch step's run must give exactly one outcome for each key that it got.");
  }
  if (outcome.status === "succeeded") return outcome.result;
  if (outcome.status === "skipped") skipBatchItem(outcome);
  throw Object.assign(new Error(outcome.error.message), outcome.error);
}
