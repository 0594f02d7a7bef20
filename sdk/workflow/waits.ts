// Types alone: the executor supplies these functions on the context.
import type { Duration } from "./context.ts";
import type { RateLimitedError } from "./errors.ts";
import type { Untyped } from "./json.ts";
import type { Workflow } from "./workflow.ts";

/** It takes effect only when a boundary returns it. `Next` is the input of the step after. */
export interface Wait<Next = unknown> {
  /** For the type checker only. As a function it is no JSON, so a wait inside a result is refused. */
  readonly "~next": () => Next;
}

/** What a callback's step ends with. `rateLimited` never ends one, so it drops out. */
export type Outcome<Returned> = unknown extends Returned
  ? Returned
  : Returned extends Wait<infer Next>
    ? Next
    : Exclude<Returned, RateLimitedError>;

type WithState<Fields, State> = [State] extends [never]
  ? Fields
  : { [Key in keyof Fields | "state"]: Key extends keyof Fields ? Fields[Key] : State };

export type Resumed<Value = Untyped, State = never> = WithState<{ reason: "resumed"; value: Value }, State>;
export type TimedOut<State = never> = WithState<{ reason: "timed_out" }, State>;
export type PauseResult<Value = Untyped, State = never> = Resumed<Value, State> | TimedOut<State>;

/** `by` is the id of who answered, and is absent after a timeout. `at` is ISO text. */
export type ApprovalResult<State = never> = [State] extends [never]
  ? { approved: boolean; by?: string; at: string }
  : { approved: boolean; by?: string; at: string; state: State };

export interface PauseOptions {
  /** The name of the signal that resumes it. Without one, only a resume by its id does. */
  signal?: string;
  timeout?: Duration;
}

export interface ApprovalOptions {
  title: string;
  details?: string;
  /** Member ids, external user ids, or "role:NAME". By default, whoever holds `runs:write`. */
  approvers?: readonly string[];
  /** After this long it counts as not approved. */
  timeout?: Duration;
}

export type ChildOptions<Input> = undefined extends Input ? { input?: Input } : { input: Input };

type Untimed = PauseOptions & { timeout?: undefined };
type Stateless = { state?: undefined };

// Overloads, since the checker infers no type argument once `Value` is written out.
interface Pause {
  <Value = Untyped>(options?: Untimed & Stateless): Wait<Resumed<Value>>;
  <Value = Untyped>(options: PauseOptions & Stateless): Wait<PauseResult<Value>>;
  <Value = Untyped, const State = Untyped>(options: Untimed & { state: State }): Wait<Resumed<Value, State>>;
  <Value = Untyped, const State = Untyped>(options: PauseOptions & { state: State }): Wait<PauseResult<Value, State>>;
}

/** Return what these give. The run then waits without a sandbox, and `state` comes back in the next input. */
export interface Waits {
  /** Waits for a signal, or for a resume by its id. */
  pause: Pause;
  sleep<const State = never>(
    duration: Duration,
    options?: { state?: State },
  ): Wait<[State] extends [never] ? Record<string, never> : { state: State }>;
  /** Waits for a person's yes or no. */
  approval<const State = never>(options: ApprovalOptions & { state?: State }): Wait<NoInfer<ApprovalResult<State>>>;
  /** Runs another workflow of this commit, as the same caller. Its failure fails this attempt. */
  callWorkflow<Input, Output, const State = never>(
    child: Workflow<Input, Output>,
    options: NoInfer<ChildOptions<Input>> & { state?: State },
  ): Wait<[State] extends [never] ? Output : { result: Output; state: State }>;
}
