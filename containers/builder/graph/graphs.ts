// Draws each workflow. The evaluated definitions say which steps there are and where they were made, so it does not
// matter what code made the list. A step that cannot be drawn stays, empty, and says so.
import type { CallExpression } from "oxc-parser";
import type { GraphNode, StoredGraphs } from "../../../core/graph/format.ts";
import { ON_FAILURE_NODE, stepNode, triggerNode } from "../../../core/graph/outline.ts";
import { valueAtPath } from "../../../core/json.ts";
import { GRAPH_MAX_DEPTH, GRAPH_MAX_NODES, GRAPHS_MAX_BYTES } from "../../../core/limits.ts";
import { FUNCTION_MARK } from "../../../core/options/values.ts";
import type { Definitions } from "../definitions.ts";
import type { WorkflowSettings } from "../settings.ts";
import type { SourceLocator } from "../source-locator.ts";
import { Calls } from "./calls.ts";
import { known, type Reader } from "./context-calls.ts";
import { type Drawn, drawn } from "./drawn.ts";
import { SourceFiles } from "./source-file.ts";
import { asFunction, type Code, type Frame, type Value, Values } from "./values.ts";

/** Syntax nodes visited and names followed, for one step and for a whole project. */
const STEP_FUEL = 100_000;
const PROJECT_FUEL = 1_000_000;
const LABEL_MAX_CHARACTERS = 160;
const TEXT_MAX_CHARACTERS = 1000;

const shorten = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;

/** Drawing may run out of fuel or of stack, or meet syntax that it does not expect. None of that may fail a deploy. */
function orUndefined<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function flatten(nodes: Drawn[], depth: number): GraphNode[] {
  if (nodes.length > 0 && depth > GRAPH_MAX_DEPTH) throw new RangeError("The code is too deep to draw.");
  return nodes.flatMap(({ children = [], label, detail, description, ...node }) => [
    {
      ...node,
      depth,
      label: shorten(label, LABEL_MAX_CHARACTERS),
      detail: detail && shorten(detail, LABEL_MAX_CHARACTERS),
      description: description && shorten(description, TEXT_MAX_CHARACTERS),
    },
    ...flatten(children, depth + 1),
  ]);
}

/** Of a batch or its sink, as evaluated. */
function batchSettings(options: unknown, atOnce: number): Drawn["settings"] {
  const setting = (path: string): string | undefined => valueAtPath(options, path)?.toString();
  return known({
    "At once": setting("concurrency") ?? String(atOnce),
    Attempts: setting("retry.maxAttempts") ?? "5",
    "Time limit": setting("timeout") ?? "5m",
    "Failures allowed":
      setting("failurePolicy.maxFailures") ?? (setting("failurePolicy.mode") === "fail_fast" ? "0" : undefined),
  });
}

class Drafter implements Reader {
  readonly values: Values;
  readonly #files: SourceFiles;
  readonly #locator: SourceLocator;
  readonly #workflows: WorkflowSettings[];
  readonly #exported = new Map<WorkflowSettings, Value>();
  #fuel = PROJECT_FUEL;

  constructor(root: string, locator: SourceLocator, workflows: WorkflowSettings[]) {
    this.#files = new SourceFiles(root);
    this.values = new Values(this.#files);
    this.#locator = locator;
    this.#workflows = workflows;
  }

  workflowOf(value: Value): WorkflowSettings | undefined {
    if (value?.is !== "code") return undefined;
    return this.#workflows.find((workflow) => {
      if (!this.#exported.has(workflow)) {
        const file = this.#files.get(workflow.exportedFrom);
        this.#exported.set(workflow, this.values.member({ is: "module", file }, workflow.name));
      }
      const other = this.#exported.get(workflow);
      if (other?.is !== "code" || other.node !== value.node) return false;
      // One factory may make several.
      const [inside] = value.file.around(value.node).filter((node) => node === other.frame?.callee);
      return !inside || other.frame?.call === value.frame?.call;
    });
  }

  draw(workflow: WorkflowSettings, { options, origin }: Definitions["workflows"][number]): GraphNode[] {
    const listAt = (path: string): unknown[] => (valueAtPath(options, path) as unknown[] | undefined) ?? [];
    const made = this.#bounded(() => this.#callsOf(origin).at(-1));
    const reaching = [...listAt("cancelOn"), ...listAt("signalOn")].map((one) => valueAtPath(one, "trigger"));
    const bindings = [...listAt("triggers"), ...reaching];
    const nodes = workflow.triggers.map((binding, index): GraphNode => {
      const [call] = this.#bounded(() => this.#callsOf(valueAtPath(bindings[index], "origin"))) ?? [];
      return { ...triggerNode(binding), place: call?.file.placeOf(call.node) };
    });
    const add = (top: GraphNode, code: Code | undefined, drawInside: () => Drawn[] | undefined): void => {
      const inside = this.#bounded(() => {
        const children = drawInside();
        return children && flatten(children, 1);
      });
      const fits = inside && (inside.length === 0 || nodes.length + inside.length < GRAPH_MAX_NODES);
      nodes.push(
        { ...top, place: code?.file.placeOf(code.node), isUndrawn: fits ? undefined : true },
        ...(fits ? inside : []),
      );
    };

    for (const [index, step] of workflow.steps.entries()) {
      const definition = listAt("steps")[index];
      const call = this.#bounded(() => this.#callsOf(valueAtPath(definition, "origin"), made?.frame))?.at(-1);
      add(stepNode(step, index), call, () => {
        const [written, evaluated] = [call && this.values.argument(call, 0), valueAtPath(definition, "options")];
        if (step.kind === "batch") return this.#batch(written, evaluated);
        return new Calls(this).callback(this.#callback(written, evaluated, "run"), step.kind, "Finish this step");
      });
    }
    if (workflow.hasOnFailure) {
      const callback = this.#bounded(() => {
        const written = made && this.values.resultOf(asFunction(this.values.argument(made, 0)));
        return this.#callback(written, options, "onFailure");
      });
      add(ON_FAILURE_NODE, callback, () => new Calls(this).callback(callback, "other", "Finish"));
    }
    return nodes;
  }

  #bounded<Result>(work: () => Result): Result | undefined {
    const fuel = Math.min(STEP_FUEL, this.#fuel);
    this.values.fuel = fuel;
    const result = orUndefined(work);
    this.#fuel -= fuel - this.values.fuel;
    return result;
  }

  /** The calls that led to a definition, outermost first, each with the arguments that the one before gave it. */
  #callsOf(origin: unknown, outermost?: Frame): Code<CallExpression>[] {
    const calls: Code<CallExpression>[] = [];
    for (const place of this.#locator.callers(String(origin)).toReversed()) {
      const file = this.#files.get(place.file);
      const node = file.callAt(place);
      if (!node) return [];
      const outer = calls.at(-1);
      const factory = outer && asFunction(this.values.of(outer, outer.node.callee));
      calls.push({ is: "code", file, node, frame: factory ? this.values.called(factory, outer).frame : outermost });
    }
    return calls;
  }

  /** Where the options cannot be read, as in `callbacks.map(…)`, the function's own text leads to it. */
  #callback(written: Value, evaluated: unknown, ...keys: string[]): Code | undefined {
    const callback = asFunction(this.values.member(written, ...keys));
    const text = valueAtPath(evaluated, keys.join("."));
    if (callback || typeof text !== "string") return callback;
    const place = this.#locator.placeOfPiece(text.slice(FUNCTION_MARK.length));
    const file = place && this.#files.get(place.file);
    const node = place && file?.functionAt(place);
    return file && node && { is: "code", file, node, frame: undefined };
  }

  #batch(written: Value, evaluated: unknown): Drawn[] | undefined {
    const [source, process, write, finalize] = [
      ["source"],
      ["process"],
      ["sink", "writeBatch"],
      ["sink", "finalize"],
    ].map((keys) => this.#callback(written, evaluated, ...keys));
    if (!source || !process) return undefined;
    const part = (code: Code, kind: Drawn["kind"], label: string, settings?: Drawn["settings"]): Drawn => {
      const { displayName, ...labels } = code.file.labelsOf(code.node);
      const children = new Calls(this).callback(code, "other", kind === "process" ? "Finish this item" : "Finish");
      return drawn(code, kind, displayName ?? label, { ...labels, settings, children });
    };
    const readPage = asFunction(this.values.member(this.values.resultOf(asFunction(source)), "source", "readPage"));
    return [
      part(readPage ?? source, "source", "Read the items"),
      part(process, "process", "For each item", batchSettings(evaluated, 10)),
      ...(write ? [part(write, "sink", "Write the outcomes", batchSettings(valueAtPath(evaluated, "sink"), 1))] : []),
      ...(finalize ? [part(finalize, "sink", "Sum up")] : []),
    ];
  }
}

/** As JSON. A workflow for which there is no room is left out. */
export function drawGraphs(
  root: string,
  definitions: Definitions,
  workflows: WorkflowSettings[],
  locator: SourceLocator,
): string {
  const drafter = new Drafter(root, locator, workflows);
  const graphs: StoredGraphs = { version: 1, workflows: [] };
  let bytes = JSON.stringify(graphs).length;
  for (const workflow of workflows) {
    const definition = definitions.workflows.find(({ name }) => name === workflow.name);
    const graph = orUndefined(() => {
      const one = definition && { name: workflow.name, nodes: drafter.draw(workflow, definition) };
      return one && { one, bytes: Buffer.byteLength(JSON.stringify(one)) + 1 };
    });
    if (!graph || bytes + graph.bytes > GRAPHS_MAX_BYTES) continue;
    bytes += graph.bytes;
    graphs.workflows.push(graph.one);
  }
  return JSON.stringify(graphs);
}
