import type { Untyped } from "./json.ts";
import type { Step, StepDefinition } from "./step.ts";

/** A number and `ms`, `s`, `m`, `h` or `d`, such as "250ms" or "1.5 h". */
export type Duration = string;

/** Who asked for the run. Stamped from the verified identity, never from the input. */
export interface Caller {
  kind: "member" | "webhook";
  id: string;
  externalUserId: string | null;
  roles: string[];
  grants: Record<string, string[]>;
}

export interface BoundaryContext<Input = Untyped> {
  /** The run's input for the first step, and otherwise the result of the step before. */
  input: Input;
  caller: Caller;
  runId: string;
  /** Starts at 1. */
  attempt: number;
  /** The same for every attempt of this step in this run. Give it to services that must act only once. */
  idempotencyKey: string;
  /** Aborts when the run is canceled or the attempt's time is up. */
  signal: AbortSignal;
}

export interface RetryOptions {
  /** Counts the first attempt. 1 by default. */
  maxAttempts?: number;
  backoff?: {
    /** The wait before the second attempt. "1s" by default. */
    initial?: Duration;
    maximum?: Duration;
    /** 2 by default. */
    multiplier?: number;
  };
}

export interface BoundaryOptions<Input, Returned> {
  run: (context: BoundaryContext<Input>) => Returned | PromiseLike<Returned>;
  retry?: RetryOptions;
  /** For each attempt. "5m" by default. */
  timeout?: Duration;
}

export function defineBoundary<Input = Untyped, const Returned = Untyped>(
  options: BoundaryOptions<Input, Returned>,
): Step<Input, Awaited<Returned>> {
  const step: StepDefinition & Pick<typeof options, "run"> = {
    kind: "boundary",
    run: options.run,
    options,
    origin: new Error(),
  };
  return step;
}
