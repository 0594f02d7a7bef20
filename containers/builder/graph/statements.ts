// Draws control flow: branches, loops, `try` and the ways out. Whatever holds no work is left out.
import {
  type CallExpression,
  type IfStatement,
  type Node,
  type SwitchStatement,
  type TryStatement,
  visitorKeys,
} from "oxc-parser";
import { capitalize } from "../../../core/words.ts";
import { isFunction } from "../syntax.ts";
import { type Drawn, drawn, EFFECTS, holds } from "./drawn.ts";
import { at, bare, type Code, type Values } from "./values.ts";
import { wordsOf } from "./words.ts";

export interface Walk {
  values: Values;
  /** What a `return` is called in this function. */
  returnLabel: string;
  call(call: Code<CallExpression>, walk: Walk): Drawn[];
}

type Path = [label: string, code: Code, nodes: Drawn[]];

const words = (code: Code, node: Node): string => wordsOf(code.file, node);
const question = (code: Code, test: Node): string => `${capitalize(words(code, test))}?`;

export function fork(code: Code, kind: "branch" | "parallel", label: string, paths: Path[]): Drawn[] {
  if (paths.every(([, , nodes]) => nodes.length === 0)) return [];
  const children = paths.map(([name, where, nodes]) => drawn(where, "path", name, { children: nodes }));
  return [drawn(code, kind, label, { children })];
}

function yesOrNo(code: Code, label: string, yes: Drawn[], no: Drawn[]): Drawn[] {
  return fork(code, "branch", label, [
    ["Yes", code, yes],
    ["No", code, no],
  ]);
}

export function attempt(code: Code, tried: Drawn[], handler: Code, caught: Drawn[]): Drawn[] {
  if (tried.length + caught.length === 0) return [];
  return [
    drawn(code, "try", "Try", { children: tried }),
    drawn(handler, "catch", "If that fails", { children: caught, detail: caught.length > 0 ? undefined : "Go on" }),
  ];
}

function drawIf(code: Code<IfStatement>, walk: Walk): Drawn[] {
  const { test, consequent, alternate } = code.node;
  const inner = (node: Node | null): Drawn[] => draw(code, node, walk);
  if (alternate?.type !== "IfStatement")
    return [...inner(test), ...yesOrNo(code, question(code, test), inner(consequent), inner(alternate))];
  const paths: Path[] = [];
  let rest: Node | null = code.node;
  for (; rest?.type === "IfStatement"; rest = rest.alternate) {
    const tested = rest === code.node ? [] : inner(rest.test);
    paths.push([capitalize(words(code, rest.test)), at(code, rest), [...tested, ...inner(rest.consequent)]]);
  }
  paths.push(["Otherwise", at(code, rest ?? code.node), inner(rest)]);
  return [...inner(test), ...fork(code, "branch", "Which applies first?", paths)];
}

function drawSwitch(code: Code<SwitchStatement>, walk: Walk): Drawn[] {
  const { discriminant, cases } = code.node;
  const paths: Path[] = [];
  const labels: string[] = [];
  for (const one of cases) {
    labels.push(one.test ? words(code, one.test) : "otherwise");
    if (one.consequent.length === 0 && one !== cases.at(-1)) continue;
    const lines = one.consequent.flatMap((line) => (line.type === "BlockStatement" ? line.body : [line]));
    const last = lines.at(-1);
    const endsCase = last?.type === "BreakStatement" && !last.label;
    const nodes = lines.slice(0, endsCase ? -1 : undefined).flatMap((line) => draw(code, line, walk));
    if (one !== cases.at(-1) && !/^(Break|Continue|Return|Throw|If|Try)Statement$/.test(last?.type ?? ""))
      nodes.push(drawn(at(code, one), "jump", "Go on with the next case"));
    paths.push([capitalize(labels.splice(0).join(" or ")), at(code, one), nodes]);
  }
  if (cases.every(({ test }) => test)) paths.push(["Otherwise", code, []]);
  return [...draw(code, discriminant, walk), ...fork(code, "branch", question(code, discriminant), paths)];
}

function drawTry(code: Code<TryStatement>, walk: Walk): Drawn[] {
  const { block, handler, finalizer } = code.node;
  const [tried = [], caught = [], children = []] = [block, handler?.body, finalizer].map((part) =>
    draw(code, part, walk),
  );
  const last =
    finalizer && children.length > 0 ? [drawn(at(code, finalizer), "finally", "In any case", { children })] : [];
  if (handler) return [...attempt(code, tried, at(code, handler), caught), ...last];
  return last.length > 0 ? [drawn(code, "try", "Try", { children: tried }), ...last] : tried;
}

export function eachLabel(code: Code, item: Node | undefined, list: Node): string {
  const name = item?.type === "Identifier" && item.name.length > 2 ? `${words(code, item)} in` : "of";
  return `For each ${name} ${words(code, list)}`;
}

function loop(code: Code, label: string, children: Drawn[]): Drawn[] {
  return holds(children, [...EFFECTS, "return", "recursion"]) ? [drawn(code, "loop", label, { children })] : [];
}

/** A `return` that is the function's last line needs no node of its own. */
function drawReturn(code: Code, value: Node | null, walk: Walk, isLast: boolean): Drawn[] {
  const result = value && bare(value);
  if (result?.type === "ConditionalExpression") {
    const [yes = [], no = []] = [result.consequent, result.alternate].map((side) =>
      drawReturn(at(code, side), side, walk, false),
    );
    return [...draw(code, result.test, walk), ...yesOrNo(at(code, result), question(code, result.test), yes, no)];
  }
  const nodes = draw(code, value, walk);
  if (isLast || nodes.at(-1)?.kind === "throw") return nodes;
  const detail = result && nodes.length === 0 ? `With ${words(code, result) || "nothing"}` : undefined;
  return [...nodes, drawn(code, "return", walk.returnLabel, { detail })];
}

export function drawBody(code: Code, body: Node | null, walk: Walk): Drawn[] {
  if (!body) return [];
  if (body.type !== "BlockStatement") return drawReturn(at(code, body), body, walk, true);
  return body.body.flatMap((line) =>
    line.type === "ReturnStatement" ? drawReturn(at(code, line), line.argument, walk, true) : draw(code, line, walk),
  );
}

export function draw(around: Code, node: Node | null | undefined, walk: Walk): Drawn[] {
  // A function is drawn where it is called.
  if (!node || isFunction(node) || node.type === "ClassBody") return [];
  walk.values.spend();
  const code = at(around, node);
  const inner = (...parts: (Node | null | undefined)[]): Drawn[] => parts.flatMap((part) => draw(code, part, walk));
  switch (node.type) {
    case "CallExpression":
      return walk.call(at(code, node), walk);
    case "IfStatement":
      return drawIf(at(code, node), walk);
    case "SwitchStatement":
      return drawSwitch(at(code, node), walk);
    case "TryStatement":
      return drawTry(at(code, node), walk);
    case "ConditionalExpression":
      return [
        ...inner(node.test),
        ...yesOrNo(code, question(code, node.test), inner(node.consequent), inner(node.alternate)),
      ];
    case "LogicalExpression": {
      const label =
        node.operator === "??" ? `${capitalize(words(code, node.left))} is there?` : question(code, node.left);
      const [yes, no] = node.operator === "&&" ? [inner(node.right), []] : [[], inner(node.right)];
      return [...inner(node.left), ...yesOrNo(code, label, yes, no)];
    }
    case "ForOfStatement":
    case "ForInStatement": {
      const item = node.left.type === "VariableDeclaration" ? node.left.declarations[0]?.id : node.left;
      return [...inner(node.right), ...loop(code, eachLabel(code, item, node.right), inner(node.body))];
    }
    case "ForStatement":
    case "WhileStatement":
    case "DoWhileStatement": {
      const label = !node.test || node.test.type === "Literal" ? "Repeat" : `Repeat while ${words(code, node.test)}`;
      if (node.type === "ForStatement")
        return [...inner(node.init), ...loop(code, label, inner(node.test, node.body, node.update))];
      return loop(
        code,
        label,
        node.type === "WhileStatement" ? inner(node.test, node.body) : inner(node.body, node.test),
      );
    }
    case "ReturnStatement":
      return drawReturn(code, node.argument, walk, false);
    case "ThrowStatement": {
      const error = bare(node.argument);
      const message = error.type === "NewExpression" ? error.arguments[0] : undefined;
      return [drawn(code, "throw", "Fail", { detail: message && words(code, message) })];
    }
    case "ContinueStatement":
      return [drawn(code, "jump", "Go to the next round", { detail: node.label?.name })];
    case "BreakStatement": {
      const left = code.file.around(node).find(({ type }) => /^(Switch|For\w*|(Do)?While)Statement$/.test(type));
      const label = left?.type === "SwitchStatement" && !node.label ? "Leave this case" : "Leave the loop";
      return [drawn(code, "jump", label, { detail: node.label?.name })];
    }
    default:
      return (visitorKeys[node.type] ?? []).flatMap((key) => inner(...[Reflect.get(node, key)].flat()));
  }
}
