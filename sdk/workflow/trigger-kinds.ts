import type { Untyped } from "./json.ts";
import type { Trigger, Where } from "./triggers.ts";

/** A place in an operator's payload that each workflow types for itself. A deploy checks that it has. */
export type Hole<_Name extends string> = Untyped;

/** For the generated types. */
export type TypesOf<Defined extends Trigger> = NonNullable<Defined["~types"]>;

export interface TriggerOptions<Payload = unknown, Output = unknown> {
  /** What workflows pass to `trigger`, such as "github.pull_request". */
  name: string;
  description?: string;
  from: Trigger<string, Payload, Output>;
  /** Narrows `from`. A binding's own `where` narrows it further. */
  where?: Where;
}

export class TriggerDefinition implements Trigger {
  readonly kind: string;
  readonly config = {};
  /** As the author gave them. The builder checks them. */
  readonly options: unknown;
  readonly origin: Error;

  constructor(options: TriggerOptions, origin: Error) {
    this.kind = options.name;
    this.options = options;
    this.origin = origin;
  }
}

/**
 * A kind of trigger of the project's own. Export it from a file under `.work/triggers/`. Workflows bind to it with
 * `trigger(name)`, or list the value itself.
 */
export function defineTrigger<Payload, Output = unknown>(
  options: TriggerOptions<Payload, Output>,
): Trigger<string, Payload, Output> {
  return new TriggerDefinition(options, new Error()) as Trigger<string, Payload, Output>;
}
