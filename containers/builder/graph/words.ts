// Expressions in short words: `!input.order.items.length` is "order items is empty".
import type { BinaryExpression, Node } from "oxc-parser";
import { humanize } from "../../../core/words.ts";
import { keyOf } from "./declarations.ts";
import type { SourceFile } from "./source-file.ts";
import { bare } from "./values.ts";

const OPERATORS: Record<string, string> = {
  "===": "is",
  "==": "is",
  "!==": "is not",
  "!=": "is not",
  ">": "is over",
  ">=": "is at least",
  "<": "is under",
  "<=": "is at most",
  "&&": "and",
  "||": "or",
  "??": "or else",
  instanceof: "is a",
  in: "is in",
};

/** They say where a value is, and nothing of what it is. */
const CARRIERS = new Set(["input", "context", "ctx", "payload", "body", "value", "state", "this"]);
const FLAG = /^(is|has|can|should|was|needs)\b/;

const lower = (name: string): string => humanize(name).toLowerCase().trim();

function namesOf(node: Node): string[] {
  const inner = bare(node);
  if (inner.type === "Identifier") return [inner.name];
  if (inner.type === "CallExpression") return namesOf(inner.callee);
  if (inner.type !== "MemberExpression") return [];
  const isNamed = !inner.computed || inner.property.type === "Literal";
  return [...namesOf(inner.object), ...(isNamed ? [String(keyOf(inner.property))] : [])];
}

function pathWords(node: Node): string {
  const names = namesOf(node);
  const telling = names.filter((name, index) => index === names.length - 1 || !CARRIERS.has(name));
  return telling.slice(-3).map(lower).join(" ");
}

function countedBy(node: Node): Node | undefined {
  const inner = bare(node);
  return inner.type === "MemberExpression" && keyOf(inner.property) === "length" ? inner.object : undefined;
}

/** In brackets, where it would otherwise read as another condition: `(a + b) * c` is not "a + b * c". */
function operand(file: SourceFile, node: Node, outer: string): string {
  const inner = bare(node);
  const isPlain =
    inner.type === "BinaryExpression"
      ? outer in OPERATORS && !(inner.operator in OPERATORS)
      : inner.type !== "LogicalExpression" && inner.type !== "ConditionalExpression";
  return isPlain ? wordsOf(file, node) : `(${wordsOf(file, node)})`;
}

function comparison(file: SourceFile, { left, operator, right }: BinaryExpression): string {
  const verb = OPERATORS[operator] ?? operator;
  const [list, subject, other] = [countedBy(left), operand(file, left, operator), operand(file, right, operator)];
  if (list && other === "0" && ["is", "is not", "is over"].includes(verb))
    return `${wordsOf(file, list)} ${verb === "is" ? "is" : "is not"} empty`;
  if (other === "nothing" && verb.startsWith("is")) return `${subject} is ${verb === "is" ? "missing" : "there"}`;
  return `${subject} ${verb} ${other}`;
}

function negation(file: SourceFile, node: Node): string {
  const list = countedBy(node);
  if (list) return `${wordsOf(file, list)} is empty`;
  const words = wordsOf(file, node);
  if (/^(Logical|Binary)/.test(bare(node).type)) return `not (${words})`;
  const last = lower(namesOf(node).at(-1) ?? "");
  const isFlag =
    bare(node).type === "CallExpression" || FLAG.test(last) || /(ed|^ok|valid|paid|done|ready)$/.test(last);
  if (!isFlag) return `no ${words}`;
  const cutAt = Math.max(0, words.lastIndexOf(last));
  const [subject, rest] = [words.slice(0, cutAt), words.slice(cutAt)];
  return last.startsWith("is ") ? `${subject}is not ${rest.slice(3)}` : `${subject}not ${rest}`;
}

export function wordsOf(file: SourceFile, wrapped: Node): string {
  const node = bare(wrapped);
  const words = (inner: Node): string => wordsOf(file, inner);
  switch (node.type) {
    case "Identifier":
      return node.name === "undefined" ? "nothing" : lower(node.name);
    case "Literal":
      if (node.raw === "null") return "nothing";
      return typeof node.value === "string" ? `“${node.value}”` : String(node.raw).replaceAll("_", ",");
    case "TemplateLiteral":
      return `“${node.quasis.map(({ value }) => value.cooked).join("…")}”`;
    case "MemberExpression": {
      const list = countedBy(node);
      return list ? `number of ${words(list)}` : pathWords(node);
    }
    case "UnaryExpression":
      if (node.operator === "!") return negation(file, node.argument);
      return `${node.operator === "typeof" ? "type of " : node.operator}${words(node.argument)}`;
    case "BinaryExpression":
      return comparison(file, node as BinaryExpression);
    case "LogicalExpression": {
      const side = (part: Node): string => {
        const inner = bare(part);
        return inner.type === "LogicalExpression" && inner.operator !== node.operator
          ? `(${words(part)})`
          : words(part);
      };
      return `${side(node.left)} ${OPERATORS[node.operator]} ${side(node.right)}`;
    }
    case "CallExpression": {
      const name = pathWords(node.callee);
      const given = node.arguments
        .filter(({ type }) => !/Function|Object/.test(type))
        .map(words)
        .join(", ");
      if (!given) return name;
      if (FLAG.test(name) && node.arguments.length === 1) return `${given} ${name}`;
      return /\b(includes|has|with)$/.test(name) ? `${name} ${given}` : `${name} (${given})`;
    }
    case "ObjectExpression":
      return node.properties
        .map((part) => {
          if (part.type === "SpreadElement") return words(part.argument);
          return part.value.type === "Literal" ? `${words(part.key)}: ${words(part.value)}` : words(part.key);
        })
        .join(", ");
    case "ArrayExpression":
      return node.elements.map((element) => (element ? words(element) : "")).join(", ") || "an empty list";
    default:
      return file.text.slice(node.start, Math.min(node.end, node.start + 200)).replace(/\s+/g, " ");
  }
}
