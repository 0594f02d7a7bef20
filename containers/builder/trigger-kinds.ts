// A binding may name one of the project's kinds, or the operator's. The manifest gets the base kind that it leads to,
// with the filters on the way combined.
import { z } from "zod";
import { type ProjectKind, TriggerKindName } from "../../core/manifest.ts";
import { describeIssue, TRIGGER_KINDS, Trigger } from "../../core/options/workflow.ts";
import type { BuildProblem } from "../../core/protocol/build.ts";
import type { OperatorKind } from "../../core/triggers/declarations.ts";
import { Where } from "../../core/triggers/where.ts";
import type { Definitions } from "./definitions.ts";
import { failOn, type Place } from "./problems.ts";
import type { SourceLocator } from "./source-locator.ts";

const Binding = z.looseObject(
  { kind: z.string(), config: z.looseObject({}).default({}) },
  "must be made by trigger(…)",
);
type Binding = z.infer<typeof Binding>;

const KindOptions = z.strictObject({
  name: TriggerKindName,
  description: z.string().optional(),
  from: Binding,
  where: Where.optional(),
});

type Declared = z.infer<typeof KindOptions> & ProjectKind & { place: Place };

function narrowed(binding: Binding, where: unknown): Binding {
  const { config } = binding;
  if (where === undefined) return binding;
  const earlier = Object.keys(Object(config.where)).join() === "$and" ? Object(config.where).$and : [config.where];
  return {
    ...binding,
    config: { ...config, where: config.where === undefined ? where : { $and: [earlier, [where]].flat() } },
  };
}

class KindResolver {
  readonly problems: BuildProblem[] = [];
  readonly declared = new Map<string, Declared>();
  readonly #operators: string[];

  constructor(operators: OperatorKind[]) {
    this.#operators = operators.map(({ name }) => name);
  }

  declare({ exportName, file, options }: Definitions["triggerKinds"][number], place: Place): void {
    const report = (message: string): unknown => this.problems.push({ ...place, message: `defineTrigger: ${message}` });
    const { data, error } = KindOptions.safeParse(options);
    for (const issue of error?.issues ?? []) report(describeIssue(issue));
    if (!data) return;
    const { name } = data;
    const earlier = this.declared.get(name);
    if (earlier) report(`the name "${name}" is taken by ${earlier.place.file}:${earlier.place.line}.`);
    else if (["operator", ...TRIGGER_KINDS, ...this.#operators].includes(name))
      report(`this server has a kind of trigger "${name}" already. Choose another name.`);
    else this.declared.set(name, { ...data, exportName, file, place });
  }

  /** Undefined once it has been reported. */
  resolve(binding: Binding, report: (message: string) => void, through: string[] = []): Binding | undefined {
    const { kind, config } = binding;
    const { where, ...options } = config;
    if (TRIGGER_KINDS.includes(kind)) return binding;
    if (this.#operators.includes(kind)) return { ...binding, kind: "operator", config: { name: kind, options, where } };
    const declared = this.declared.get(kind);
    const [option] = Object.keys(options);
    if (!declared) {
      const known = [...TRIGGER_KINDS, ...this.#operators, ...this.declared.keys()].join(", ");
      report(
        `"${kind}" is no kind of trigger. Use one of: ${known}. The project's own are exported under .work/triggers/.`,
      );
    } else if (through.includes(kind)) report(`the kinds ${[...through, kind].join(" → ")} are made from each other.`);
    else if (option) report(`the ${kind} trigger takes only where, and not ${option}.`);
    else {
      const base = this.resolve(declared.from, report, [...through, kind]);
      return base && narrowed(narrowed({ ...binding, kind: base.kind, config: base.config }, declared.where), where);
    }
    return undefined;
  }

  /** So that a kind's flaw is reported at its own line, and also while no workflow uses it. */
  check({ name, place }: Declared): void {
    const report = (message: string): unknown =>
      this.problems.push({ ...place, message: `Trigger ${name}: ${message}` });
    const base = this.resolve({ kind: name, config: {} }, report);
    for (const issue of (base && Trigger.safeParse(base).error?.issues) ?? []) report(describeIssue(issue));
  }
}

/** The objects and keys under which a workflow's options hold bindings. What is malformed is for the settings to report. */
function slotsOf(options: unknown): [holder: object, key: string | number][] {
  const listAt = (key: string): unknown[] => [Reflect.get(Object(options), key)].filter(Array.isArray)[0] ?? [];
  const triggers = listAt("triggers");
  return [
    ...Array.from(triggers.keys(), (index): [object, number] => [triggers, index]),
    ...[...listAt("cancelOn"), ...listAt("signalOn")].map((entry): [object, string] => [Object(entry), "trigger"]),
  ];
}

export interface ProjectKinds {
  kinds: ProjectKind[];
  /** Puts base kinds into the workflows' options. */
  resolveBindings(): void;
}

export function readProjectKinds(
  definitions: Definitions,
  operators: OperatorKind[],
  locator: SourceLocator,
): ProjectKinds {
  const resolver = new KindResolver(operators);
  const placeOf = (origin: string, fallback: string): Place => {
    const { file = fallback, line = 1 } = locator.callers(origin).at(-1) ?? {};
    return { file, line };
  };
  for (const kind of definitions.triggerKinds) resolver.declare(kind, placeOf(kind.origin, kind.file));
  failOn(resolver.problems);
  for (const declared of resolver.declared.values()) resolver.check(declared);
  failOn(resolver.problems);

  return {
    kinds: Array.from(resolver.declared.values(), ({ name, description, file, exportName }) => ({
      name,
      description,
      file,
      exportName,
    })),
    resolveBindings(): void {
      for (const { name, exportedFrom, options, origin } of definitions.workflows) {
        const report = (message: string): unknown =>
          resolver.problems.push({ ...placeOf(origin, exportedFrom), message: `Workflow ${name}: ${message}` });
        for (const [holder, key] of slotsOf(options)) {
          const { data: binding } = Binding.safeParse(Reflect.get(holder, key));
          if (binding) Reflect.set(holder, key, resolver.resolve(binding, report));
        }
      }
      failOn(resolver.problems);
    },
  };
}
