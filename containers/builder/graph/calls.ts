// Draws calls, and follows those of the project's own functions into their bodies.
import type { CallExpression, Node } from "oxc-parser";
import { capitalize, humanize } from "../../../core/words.ts";
import { type AnyFunction, isFunction } from "../syntax.ts";
import { isStepFunction } from "../transform.ts";
import { contextCall, known, type Reader } from "./context-calls.ts";
import { keyOf } from "./declarations.ts";
import { type Drawn, drawn, EFFECTS, holds, OWN_WORK } from "./drawn.ts";
import { attempt, draw, drawBody, eachLabel, fork, type Walk } from "./statements.ts";
import { asFunction, at, bare, type Code, type Context, enter, type Value } from "./values.ts";
import { wordsOf } from "./words.ts";

type Call = Code<CallExpression>;

const TOGETHER: Record<string, string> = {
  all: "At the same time",
  allSettled: "At the same time, even if some fail",
  race: "Whichever ends first",
  any: "Whichever succeeds first",
};
/** They do not wait for one item's work before they begin the next. */
const FOR_EACH = ["map", "flatMap", "forEach", "filter"];
/** Reading an answer is no work of its own. */
const READERS = ["json", "text", "bytes", "blob", "arrayBuffer", "formData", "resolve"];

export class Calls {
  readonly #reader: Reader;
  /** The functions that are being drawn, and their calls. */
  readonly #open: (Node | undefined)[] = [];

  constructor(reader: Reader) {
    this.#reader = reader;
  }

  /** The inside of a callback that the platform calls. Undefined if the value is not known to be a function. */
  callback(value: Value, of: Context["of"], returnLabel: string): Drawn[] | undefined {
    const callee = asFunction(value);
    if (!callee) return undefined;
    const inside = enter(callee, (index) => (index === 0 ? { is: "context", of, keys: [] } : undefined));
    return isStepFunction(callee.node) ? this.#follow(inside) : this.#body(inside, returnLabel);
  }

  #body(inside: Code<AnyFunction>, returnLabel: string): Drawn[] {
    const walk: Walk = { values: this.#reader.values, returnLabel, call: (call, walk) => this.#call(call, walk) };
    this.#open.push(inside.node, inside.frame?.call);
    const nodes = drawBody(inside, inside.node.body, walk);
    this.#open.length -= 2;
    return nodes;
  }

  #follow(inside: Code<AnyFunction>, returnLabel?: string): Drawn[] {
    const { file, node, frame } = inside;
    const name = file.nameOf(node);
    const { displayName, ...labels } = file.labelsOf(node);
    const label = displayName ?? humanize(name);
    const call = frame?.call as CallExpression | undefined;
    // A wrapper such as `withRetry(() => …)` may be used inside itself without calling itself.
    const isRepeat = call?.arguments.some(isFunction) ? this.#open.includes(call) : this.#open.includes(node);
    if (isRepeat) return [drawn(at(inside, node), "recursion", `${label}, again`)];

    const children = this.#body(inside, returnLabel ?? "Go back");
    if (isStepFunction(node))
      return [
        drawn(inside, "call", label, {
          ...labels,
          loggedAs: [name],
          children: holds(children, OWN_WORK) ? children : [],
        }),
      ];
    const isLiteral = file.around(node).next().value?.type === "CallExpression";
    if (!holds(children, isLiteral ? [...EFFECTS, "recursion"] : EFFECTS)) return [];
    const needsFrame = holds(children, ["return", "recursion"]) || (!isLiteral && children.length > 1);
    if (returnLabel && isLiteral) return children;
    return displayName || needsFrame
      ? [drawn(inside, "helper", isLiteral ? "Inner steps" : label, { ...labels, children })]
      : children;
  }

  /** A function that is handed to code which cannot be followed. */
  #handed(call: Call, index: number, returnLabel?: string): Drawn[] {
    const value = this.#reader.values.argument(call, index);
    const callee = asFunction(value);
    if (!callee) return this.#batchStep(value);
    return this.#follow(
      enter(callee, () => undefined),
      returnLabel,
    );
  }

  #batchStep(callee: Value): Drawn[] {
    const { values } = this.#reader;
    if (callee?.is !== "code" || callee.node.type !== "CallExpression") return [];
    const maker = values.of(callee, callee.node.callee);
    if (maker?.is !== "sdk" || maker.name !== "defineBatchStep") return [];
    const { displayName = humanize(callee.file.nameOf(callee.node)), ...labels } = callee.file.labelsOf(callee.node);
    const maxItems = values.textOf(values.member(values.argument(at(callee, callee.node), 0), "batch", "maxItems"));
    return [drawn(callee, "batchStep", displayName, { ...labels, settings: known({ "Items in one call": maxItems }) })];
  }

  #call(call: Call, walk: Walk): Drawn[] {
    const { values } = this.#reader;
    const target = bare(call.node.callee);
    const [receiver, method = ""] = target.type === "MemberExpression" ? [target.object, keyOf(target.property)] : [];
    if (receiver?.type === "Identifier" && receiver.name === "Promise" && Object.hasOwn(TOGETHER, method))
      return this.#together(call, String(TOGETHER[method]), walk);

    const callee = values.of(call, target);
    const before = [target, ...call.node.arguments].flatMap((node) => draw(call, node, walk));
    const own = asFunction(callee);
    if (own) return [...before, ...this.#follow(values.called(own, call))];
    if (receiver && method === "catch")
      return attempt(call, before, at(call, call.node.arguments[0] ?? call.node), this.#handed(call, 0, "Go on"));
    if (receiver && ["then", "finally"].includes(method)) return [...before, ...this.#handed(call, 0)];
    return [...before, ...(this.#platform(call, callee) ?? this.#unknown(call, receiver, method))];
  }

  #platform(call: Call, callee: Value): Drawn[] | undefined {
    const { values } = this.#reader;
    if (callee?.is === "sdk" && callee.name === "skipBatchItem") {
      const detail = values.textOf(values.member(values.argument(call, 0), "reason"));
      return [drawn(call, "throw", "Skip this item", { detail, icon: "skip" })];
    }
    const node = callee?.is === "context" ? contextCall(this.#reader, call, callee) : this.#batchStep(callee)[0];
    if (node?.kind !== "flowStep") return node && [node];
    const children = this.callback(values.argument(call, 1), "other", "Finish this step") ?? [];
    return [{ ...node, children: holds(children, EFFECTS) ? children : [] }];
  }

  #unknown(call: Call, receiver: Node | undefined, method: string): Drawn[] {
    const { file, node } = call;
    if (receiver && [...FOR_EACH, "reduce"].includes(method)) {
      const children = this.#handed(call, 0, "Done with this one");
      const [given] = node.arguments;
      const label = eachLabel(
        call,
        given && isFunction(given) ? given.params[method === "reduce" ? 1 : 0] : undefined,
        receiver,
      );
      const isParallel = method !== "reduce" && holds(children, [...OWN_WORK, "outside"]);
      const detail = isParallel ? TOGETHER.all : undefined;
      return children.length > 0 ? [drawn(call, isParallel ? "parallel" : "loop", label, { detail, children })] : [];
    }
    const handed = node.arguments.flatMap((_, index) => this.#handed(call, index));
    if (handed.length > 0) return handed;
    if (node.callee.type === "Identifier" && node.callee.name === "fetch") {
      const { values } = this.#reader;
      const detail = /^https?:\/\/(?:[^/]*@)?([^/?#]+)/.exec(values.partsOf(values.argument(call, 0)).join("…"))?.[1];
      return [drawn(call, "outside", "Web request", { detail, icon: "globe" })];
    }
    const isAwaited = file.around(node).next().value?.type === "AwaitExpression";
    return isAwaited && !READERS.includes(method)
      ? [drawn(call, "outside", capitalize(wordsOf(file, node.callee)))]
      : [];
  }

  #together(call: Call, label: string, walk: Walk): Drawn[] {
    const list = call.node.arguments[0] && bare(call.node.arguments[0]);
    if (list?.type !== "ArrayExpression") {
      const nodes = draw(call, list, walk);
      const last = nodes.at(-1);
      return last?.kind === "parallel" ? nodes.with(-1, { ...last, detail: label }) : nodes;
    }
    const paths = list.elements.flatMap((element): [string, Code, Drawn[]][] => {
      const nodes = draw(call, element, walk);
      const inner = element && bare(element);
      // Nothing awaits it here, but it is a promise.
      if (nodes.length === 0 && inner?.type === "CallExpression")
        nodes.push(drawn(at(call, inner), "outside", capitalize(wordsOf(call.file, inner.callee))));
      return element && nodes.length > 0 ? [["", at(call, element), nodes]] : [];
    });
    return fork(call, "parallel", label, paths);
  }
}
