import { defineBatch } from "./batch.ts";
import { defineBoundary } from "./boundary.ts";
import type { CheckSteps, CheckTriggers, First, InputOf, Last, ResultOf } from "./chain.ts";
import type { Duration, RunContext } from "./context.ts";
import { defineFlow } from "./flow.ts";
import type { Jsonified, Untyped } from "./json.ts";
import type { Step } from "./step.ts";
import type { Trigger } from "./triggers.ts";

export interface StepBuilders {
  /** A step whose whole callback is retried together, and whose result is stored before the next step starts. */
  defineBoundary: typeof defineBoundary;
  /** A step that reads items page by page, and processes and retries each by itself. */
  defineBatch: typeof defineBatch;
  /** A step for loops, branches and parallel work across durable waits. */
  defineFlow: typeof defineFlow;
}

/** A dot path into the run's input, such as "customer.id", or a list of them. */
type KeyPaths = string | readonly string[];

/** An event that acts on the workflow's live run with a correlation key. With no such run it is discarded. */
export interface LiveRunBinding {
  trigger: Trigger;
  /** Where that key is in the trigger's input, such as "payload.body.data.object.id". */
  key: KeyPaths;
}

export interface FailureContext<Input = Untyped> extends RunContext<Input> {
  /** The run's own input. */
  input: Input;
  status: "failed" | "canceled";
  error: { name: string; message: string; stack?: string };
}

export interface WorkflowOptions<
  Steps extends readonly Step[] = readonly Step[],
  Triggers extends readonly Trigger[] = readonly Trigger[],
> {
  /** In order: each result is the next input, and the last is the run's result. */
  steps: Steps & NoInfer<CheckSteps<Steps>>;
  triggers?: Triggers & NoInfer<CheckTriggers<Triggers, InputOf<First<Steps>>, ResultOf<Last<Steps>>>>;
  cancelOn?: readonly LiveRunBinding[];
  /** The signal's value is the trigger's input. Its name is by default the webhook's, else the kind's. */
  signalOn?: readonly (LiveRunBinding & { signal?: string })[];
  concurrency?: {
    /** Gives the run's correlation key. Without a value there, the run has none. */
    key?: KeyPaths;
    /** What a start does while a run with its key is live. "ignore" by default. */
    onConflict?: "queue" | "ignore" | "restart" | "error";
    /** The most runs of this workflow that work at once. */
    limit?: number;
  };
  /** A burst of starts with one key becomes one run, with the last input. */
  debounce?: {
    key?: KeyPaths;
    /** The run begins once no start has come for this long. */
    period: Duration;
    /** Or at the latest this long after the first. */
    maxWait?: Duration;
  };
  /** Called once a run has failed or been canceled, to clean up. */
  onFailure?: (context: FailureContext) => unknown;
  /** Slugs of the agents that its runs may set to work, through `host.sessions`. */
  agents?: readonly string[];
  /** Aliases of the connections that its runs may call. A run holds only what is listed here and its caller also has. */
  connections?: readonly string[];
  /** Paths or `folder/**`, as in a role, that its runs may read or write. */
  documents?: readonly (string | { path: string; access?: "read" | "write" })[];
  /** For its runs' `host` calls, such as "runs:read". */
  permissions?: readonly string[];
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
  return new WorkflowDefinition(build({ defineBoundary, defineBatch, defineFlow }), new Error());
}
