import type { CallsInPlace } from "./calls.ts";
import type { AttemptOptions, Awaitable, Caller } from "./context.ts";
import type { RateLimitedError } from "./errors.ts";
import type { Jsonified, Nothing, Untyped } from "./json.ts";
import type { BatchOutcome } from "./outcomes.ts";
import type { Step, StepDefinition } from "./step.ts";

export interface BatchContext {
  /** The same for every attempt of this call. Give it to services that must act only once. */
  invocationId: string;
  /** Starts at 1. */
  attempt: number;
  /** When this attempt's time is up, as ISO text. */
  deadlineAt: string;
  signal: AbortSignal;
  caller: Caller;
  now: CallsInPlace;
}

export type BatchCallback<Given, Result> = (
  given: Given & { context: BatchContext },
) => Awaitable<Result | RateLimitedError>;

export interface BatchPage<Item = Untyped, Cursor = Untyped> {
  /** Of repeated keys the first wins. */
  items: readonly { key: string; value: Item }[];
  nextCursor?: Cursor;
  done: boolean;
}

export interface BatchSource<Config = Untyped, Item = Untyped, Cursor = Untyped, Snapshot = Untyped>
  extends AttemptOptions {
  /** What the source promises about changes while it is read. It is only recorded. */
  consistency?: "snapshot" | "bounded" | "best_effort";
  /** Its result is stored once. */
  initialize: BatchCallback<{ config: Config }, { snapshot: Snapshot; cursor?: Cursor; estimatedCount?: number }>;
  /** A page may be read again. */
  readPage: BatchCallback<
    { config: Config; snapshot: Snapshot; cursor?: Cursor; limit: number },
    BatchPage<Item, Cursor>
  >;
}

export interface BatchRecord<Result = Untyped> {
  key: string;
  /** The item's place in the source, from 0. */
  ordinal: number;
  attempt: number;
  outcome: BatchOutcome<Result>;
}

export interface BatchSummary {
  total: number;
  succeeded: number;
  failed: number;
  skipped: number;
}

export interface BatchSink<Result = Untyped, State = Untyped, Artifact = Untyped> extends AttemptOptions {
  /** How many chunks are written at once. 1 by default, and always for a sink with state. */
  concurrency?: number;
  /** Gives the first state. */
  initialize?: BatchCallback<unknown, State>;
  /** Gets chunks in the source's order, and acknowledges every key of each. A chunk may come again. */
  writeBatch: BatchCallback<
    { chunkKey: string; records: BatchRecord<Result>[]; state?: State },
    { acknowledgedKeys: readonly string[]; state?: State }
  >;
  finalize: BatchCallback<{ state?: State; summary: BatchSummary }, Artifact>;
}

export type BatchResult<Artifact = undefined> = unknown extends Artifact
  ? { summary: BatchSummary; artifact: Artifact }
  : [Artifact] extends [Nothing]
    ? { summary: BatchSummary }
    : { summary: BatchSummary; artifact: Artifact };

/** `retry`, `rateLimits` and `timeout` are for each item. */
export interface BatchOptions<Input, Config, Item, Result, Artifact> extends AttemptOptions<Input> {
  source: BatchCallback<{ input: Input }, { source: BatchSource<Config, Item>; config: Config }>;
  /** A throw retries the item. */
  process: BatchCallback<{ key: string; item: Item }, Result>;
  sink?: BatchSink<NoInfer<Jsonified<Result>>, Untyped, Artifact>;
  failurePolicy?: { mode: "continue" | "fail_fast"; maxFailures?: number };
  /** How many items are in flight, from 1 to 10,000. */
  concurrency?: number;
}

export function defineBatch<Input = Untyped, Config = Untyped, Item = Untyped, Result = Untyped, Artifact = undefined>(
  options: BatchOptions<Input, Config, Item, Result, Artifact>,
): Step<Input, BatchResult<Artifact>> {
  const step: StepDefinition = { kind: "batch", options, origin: new Error() };
  return step;
}
