import { defineBoundary } from "./boundary.ts";
import type { CheckSteps, CheckTriggers, First, InputOf, Last, ResultOf } from "./chain.ts";
import type { Jsonified, Untyped } from "./json.ts";
import type { Step } from "./step.ts";
import type { Trigger } from "./triggers.ts";

export interface StepBuilders {
  /** A step whose whole callback is retried together, and whose result is stored before the next step starts. */
  defineBoundary: typeof defineBoundary;
}

export interface WorkflowOptions<
  Steps extends readonly Step[] = readonly Step[],
  Triggers extends readonly Trigger[] = readonly Trigger[],
> {
  /** In order: each result is the next input, and the last is the run's result. */
  steps: Steps & NoInfer<CheckSteps<Steps>>;
  triggers?: Triggers & NoInfer<CheckTriggers<Triggers, InputOf<First<Steps>>>>;
  /** Hints for display. */
  controls?: { cancel?: boolean };
}

export interface Workflow<Input = Untyped, Output = Untyped> {
  /** For the type checker only. The builder derives the workflow's schemas from it. */
  readonly "~types": { input: Input; output: Output };
}

export class WorkflowDefinition implements Workflow {
  declare readonly "~types": Workflow["~types"];
  /** As the author gave them. The builder checks them. */
  readonly options: unknown;
  /** Its stack leads the builder to the workflow's file, line and JSDoc. */
  readonly origin: Error;

  constructor(options: unknown, origin: Error) {
    this.options = options;
    this.origin = origin;
  }
}

/** Export the result from a file under `.work/workflows/`. The export's name is the workflow's name. */
export function defineWorkflow<const Steps extends readonly Step[], const Triggers extends readonly Trigger[] = []>(
  build: (builders: StepBuilders) => WorkflowOptions<Steps, Triggers>,
): Workflow<InputOf<First<Steps>>, Jsonified<ResultOf<Last<Steps>>>> {
  return new WorkflowDefinition(build({ defineBoundary }), new Error());
}
