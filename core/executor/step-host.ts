import type { CallLabel } from "../bundle.ts";
import type { RunError } from "../operations/runs.ts";
import type { Call, CallReplies } from "../protocol/calls.ts";
import type { Job } from "../protocol/link.ts";
import type { Outcome } from "../protocol/outcome.ts";
import type { TraceEntry } from "../protocol/trace.ts";

/** What holds inside one callback of the author's, such as one item's `process`. */
export interface Scope {
  /** Wraps each call of a "use step" function, in place of tracing it. */
  aroundCall?<Result>(label: CallLabel, args: unknown[], body: () => Promise<Result>): Promise<Result>;
  callBatchStep?(options: unknown, value: unknown): Promise<unknown>;
}

/** What a step's driver has while it holds a lease. Time comes only from here, so that tests can move it. */
export interface StepHost {
  readonly job: Job;
  /** Aborts when the run is canceled or the lease is gone. Calls never settle after that. */
  readonly signal: AbortSignal;
  /** `context.now`, for one try at a callback. `scope` is the same for each of its tries. */
  nowIn(scope: string): object;
  /** Rejects with a fatal error when the shard refuses the call. Calls reach the shard in the order made. */
  call<Request extends Call>(request: Request): Promise<CallReplies[Request["type"]]>;
  /** Replaces the listener for the shard's `notify` command. */
  onNotify(listener: (shouldYield: boolean) => void): void;
  inScope<Result>(scope: Scope, callback: () => Result): Result;
  trace(entry: TraceEntry): void;
  /** With secrets masked, and cut to the length of a trace. */
  describeError(thrown: unknown): RunError;
  forTrace(text: string): string;
  nowMs(): number;
  /** Gives the function that cancels it. */
  setTimer(delayMs: number, callback: () => void): () => void;
}

/** A driver gives one of these, or throws what fails the step. */
export type DriverResult = { type: "returned"; value: unknown } | Extract<Outcome, { type: "suspended" }>;

export type Driver = (options: unknown, input: unknown, host: StepHost) => Promise<DriverResult>;
