import type { Untyped } from "./json.ts";

/** One entry of a workflow's `steps`. */
export interface Step<Input = Untyped, Result = Untyped> {
  readonly kind: string;
  /** For the type checker only. */
  readonly "~types"?: { input: Input; result: Result };
}

export interface StepDefinition extends Step {
  /** As the author gave them. The builder checks them. */
  readonly options: unknown;
  /** Its stack leads the builder to the step's JSDoc, also where a loop or a helper made the step. */
  readonly origin: Error;
}
