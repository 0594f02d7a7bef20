import type { AttemptContext, AttemptOptions, Awaitable, Duration, RunContext } from "./context.ts";
import type { RateLimitedError } from "./errors.ts";
import type { Jsonified, Untyped } from "./json.ts";
import type { Step, StepDefinition } from "./step.ts";
import type { ApprovalOptions, ApprovalResult, ChildOptions, PauseOptions, PauseResult, Resumed } from "./waits.ts";
import type { Workflow } from "./workflow.ts";

/** Each result is recorded under its `name`, which a flow may use only once. */
export interface FlowContext<Input = Untyped> extends RunContext<Input> {
  /** Runs `work` until it has a result. On a replay it gives the recorded one. */
  step<Result>(
    name: string,
    work: (context: AttemptContext<Input>) => Awaitable<Result | RateLimitedError>,
    options?: AttemptOptions<Input>,
  ): Promise<Jsonified<Exclude<Awaited<Result>, RateLimitedError>>>;
  sleep(name: string, duration: Duration): Promise<void>;
  /** Waits for a signal, or for a resume by its id. */
  waitFor<Value = Untyped>(name: string, options?: PauseOptions & { timeout?: undefined }): Promise<Resumed<Value>>;
  waitFor<Value = Untyped>(name: string, options: PauseOptions): Promise<PauseResult<Value>>;
  /** Waits for a person's yes or no. */
  approval(name: string, options: ApprovalOptions): Promise<ApprovalResult>;
  /** Runs another workflow of this commit, as the same caller. Rejects if that fails. */
  call<ChildInput, Output>(
    name: string,
    child: Workflow<ChildInput, Output>,
    options: NoInfer<ChildOptions<ChildInput>>,
  ): Promise<Output>;
}

export interface FlowOptions<Input, Returned> {
  /** May be replayed from its start, so effects, the clock and chance belong inside `step`. */
  run: (context: FlowContext<Input>) => Awaitable<Returned>;
}

export function defineFlow<Input = Untyped, const Returned = Untyped>(
  options: FlowOptions<Input, Returned>,
): Step<Input, Awaited<Returned>> {
  const step: StepDefinition = { kind: "flow", options, origin: new Error() };
  return step;
}
