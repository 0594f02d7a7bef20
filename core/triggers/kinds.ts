// The operator's kinds of trigger: events of their own product, which projects bind workflows to.
import { z } from "zod";
import { TriggerBinding, TriggerKindName } from "../manifest.ts";
import { HOLE_KEYWORD } from "../schema-nodes.ts";
import type { OperatorKind } from "./declarations.ts";

export interface TriggerKind<Payload extends z.ZodType = z.ZodType> {
  name: string;
  description?: string;
  /** What it gives is the run's input. */
  payload: Payload;
  /** What a binding may say, besides `where`. */
  config?: z.ZodObject;
  /** What a bound workflow must return. */
  output?: z.ZodType;
  /** Gives each run its correlation key. */
  correlationKey?(payload: z.output<Payload>): string | undefined;
}

export function defineTriggerKind<Payload extends z.ZodType>(kind: TriggerKind<Payload>): TriggerKind<Payload> {
  return kind;
}

/** A place in a payload that each workflow types for itself. The generated types call it `Hole<Name>`. */
export function hole(name: string): z.ZodUnknown {
  return z.unknown().meta({ [HOLE_KEYWORD]: name });
}

export interface InstalledKind extends TriggerKind {
  config: z.ZodObject;
  described: OperatorKind;
}

// A Worker is one installation, and its objects and its handlers share its isolate but not its arguments.
let installed = new Map<string, InstalledKind>();

function install(kind: TriggerKind): InstalledKind {
  const { name, description, payload, output } = kind;
  const flaw = TriggerKindName.safeParse(name).error?.issues[0]?.message;
  if (flaw) throw new Error(`The name of the trigger kind "${name}" ${flaw}.`);
  if (TriggerBinding.options.some(({ shape }) => shape.kind.value === name))
    throw new Error(`"${name}" is one of Foldwork's own kinds of trigger. Choose another name.`);
  if (kind.config && "where" in kind.config.shape)
    throw new Error(`The config of the trigger kind "${name}" cannot have a field "where", which every binding has.`);
  // A misspelled option must fail the deploy, unless the operator said what other keys may hold.
  const config = kind.config?.def.catchall ? kind.config : (kind.config ?? z.object({})).strict();
  const schemaOf = (type: z.ZodType, io: "input" | "output"): OperatorKind["payloadSchema"] =>
    z.toJSONSchema(type, { io, unrepresentable: "any" });
  const described = {
    name,
    description,
    payloadSchema: schemaOf(payload, "output"),
    configSchema: schemaOf(config, "input"),
    outputSchema: output && schemaOf(output, "input"),
  };
  return { ...kind, config, described };
}

export function installTriggerKinds(kinds: readonly TriggerKind[]): void {
  const twice = kinds.find(({ name }, index) => kinds.findIndex((kind) => kind.name === name) < index);
  if (twice) throw new Error(`Two trigger kinds are named "${twice.name}".`);
  installed = new Map(kinds.map((kind) => [kind.name, install(kind)]));
}

export function installedKinds(): ReadonlyMap<string, InstalledKind> {
  return installed;
}

export function describeInstalledKinds(): OperatorKind[] {
  return Array.from(installed.values(), ({ described }) => described);
}
