// A source file's syntax tree, and the JSDoc labels of its nodes.
import {
  type ArrowFunctionExpression,
  type Comment,
  type Function as FunctionNode,
  type Node,
  parseSync,
  visitorKeys,
} from "oxc-parser";

export interface Labels {
  displayName?: string;
  description?: string;
  icon?: string;
}

export interface Visit {
  node: Node;
  parent: Visit | undefined;
}

export type AnyFunction = FunctionNode | ArrowFunctionExpression;

export function isFunction(node: Node): node is AnyFunction {
  return ["FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression"].includes(node.type);
}

/** A comment before one of these also describes the value inside it. */
const WRAPPERS = new Set([
  "ExportDefaultDeclaration",
  "ExportNamedDeclaration",
  "MethodDefinition",
  "ParenthesizedExpression",
  "Property",
  "PropertyDefinition",
  "ReturnStatement",
  "SpreadElement",
  "TSAsExpression",
  "TSSatisfiesExpression",
  "VariableDeclaration",
  "VariableDeclarator",
]);

/** Text before the first tag stands in for `@description`. */
function parseLabels(comment: Comment): Labels {
  const text = comment.value.replace(/^[ \t]*\*[ \t]?/gm, "").replaceAll("\r", "");
  const [plain = "", ...tags] = text.split(/(?<=^\s*|\s(?=@(?:displayname|description|icon)\b))@(?=\w)/im);
  const tag = (name: string): string | undefined =>
    tags
      .find((candidate) => candidate.split(/\s/, 1)[0]?.toLowerCase() === name)
      ?.slice(name.length)
      .trim() || undefined;
  return {
    displayName: tag("displayname"),
    description: tag("description") ?? (plain.trim() || undefined),
    icon: tag("icon"),
  };
}

export class Syntax {
  /** Every node, each before those inside it. Empty for a file that does not parse, which the bundler reports. */
  readonly visits: Visit[] = [];
  readonly #docsByNextToken = new Map<number, Comment>();

  constructor(file: string, text: string) {
    const { program, comments } = parseSync(file, text);
    this.#visit({ node: program, parent: undefined });
    const gap = /(?:\s|\/\/.*)*/y;
    for (const comment of comments) {
      if (comment.type !== "Block" || !comment.value.startsWith("*")) continue;
      gap.lastIndex = comment.end;
      gap.test(text);
      this.#docsByNextToken.set(gap.lastIndex, comment);
    }
  }

  #visit(visit: Visit): void {
    this.visits.push(visit);
    for (const key of visitorKeys[visit.node.type] ?? []) {
      const children: (Node | null | undefined)[] = [Reflect.get(visit.node, key)].flat();
      for (const node of children) if (node) this.#visit({ node, parent: visit });
    }
  }

  labelsOf({ node, parent }: Visit): Labels | undefined {
    const comment = this.#docsByNextToken.get(node.start);
    if (comment) return parseLabels(comment);
    return parent && WRAPPERS.has(parent.node.type) ? this.labelsOf(parent) : undefined;
  }
}
