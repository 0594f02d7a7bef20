import type { ReturnedCalls } from "./calls.ts";
import type { AttemptContext, AttemptOptions, Awaitable } from "./context.ts";
import type { RateLimitedError } from "./errors.ts";
import type { Untyped } from "./json.ts";
import type { Step, StepDefinition } from "./step.ts";
import type { Outcome, Waits } from "./waits.ts";

export interface BoundaryContext<Input = Untyped> extends AttemptContext<Input>, Waits, ReturnedCalls {}

export interface BoundaryOptions<Input, Returned> extends AttemptOptions<Input> {
  run: (context: BoundaryContext<Input>) => Awaitable<Returned | RateLimitedError>;
}

export function defineBoundary<Input = Untyped, const Returned = Untyped>(
  options: BoundaryOptions<Input, Returned>,
): Step<Input, Outcome<Awaited<Returned>>> {
  const step: StepDefinition = { kind: "boundary", options, origin: new Error() };
  return step;
}
