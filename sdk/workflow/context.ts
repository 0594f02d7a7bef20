// What the callbacks of every kind of step have in common.
import type { CallsInPlace } from "./calls.ts";
import type { Untyped } from "./json.ts";

/** A number and `ms`, `s`, `m`, `h` or `d`, such as "250ms" or "1.5 h". */
export type Duration = string;

export type Awaitable<Value> = Value | PromiseLike<Value>;

/** Who asked for the run. Stamped from the verified identity, never from the input. */
export interface Caller {
  kind: "member" | "token" | "webhook" | "trigger";
  id: string;
  externalUserId: string | null;
  roles: string[];
  grants: Record<string, string[]>;
}

export interface RunContext<Input = Untyped> {
  /** The run's input for the first step, and otherwise the result of the step before. */
  input: Input;
  caller: Caller;
  runId: string;
  /** Aborts when the run is canceled or the attempt's time is up. */
  signal: AbortSignal;
  now: CallsInPlace;
}

export interface AttemptContext<Input = Untyped> extends RunContext<Input> {
  /** Starts at 1. */
  attempt: number;
  /** The same for every attempt of this step in this run. Give it to services that must act only once. */
  idempotencyKey: string;
}

export interface RetryOptions {
  /** Counts the first attempt. 1 by default, and 5 in a batch. */
  maxAttempts?: number;
  backoff?: {
    /** The wait before the second attempt. "1s" by default. */
    initial?: Duration;
    maximum?: Duration;
    /** 2 by default. */
    multiplier?: number;
  };
}

/** A token bucket, shared by all of the organization's workflows that name it. */
export interface RateLimit<Input = Untyped> {
  globalKey: string;
  /** Gives each of its values a bucket of its own. */
  partitionKey?: string | ((context: { input: Input; caller: Caller }) => string);
  capacity: number;
  refillRatePerSecond: number;
  /** The tokens that an attempt takes. 1 by default. */
  cost?: number;
}

export interface AttemptOptions<Input = Untyped> {
  retry?: RetryOptions;
  /** Reserved before each attempt, all or none. Waiting for them uses no attempt. */
  rateLimits?: readonly RateLimit<Input>[];
  /** For each attempt. "5m" by default. */
  timeout?: Duration;
}
