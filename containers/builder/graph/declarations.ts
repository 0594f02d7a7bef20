// Which names a block, a function or a file declares, and where each gets its value.
import type { Node } from "oxc-parser";
import { isFunction } from "../syntax.ts";

/** `keys` lead from the whole value to the part that a pattern takes. */
export type Declaration =
  | { from: "code"; node: Node; keys: string[] }
  | { from: "argument"; index: number; keys: string[] }
  | { from: "import"; specifier: string; keys: string[] }
  | { from: "unknown" };

export function keyOf(key: Node): string | undefined {
  if (key.type === "Identifier") return key.name;
  if (key.type === "PrivateIdentifier") return `#${key.name}`;
  return key.type === "Literal" ? String(key.value) : undefined;
}

function* namesIn(pattern: Node | null | undefined, keys: string[] = []): Generator<[string, string[]]> {
  switch (pattern?.type) {
    case "Identifier":
      return yield [pattern.name, keys];
    case "AssignmentPattern":
      return yield* namesIn(pattern.left, keys);
    case "RestElement":
      return yield* namesIn(pattern.argument, [...keys, "..."]);
    case "ArrayPattern":
      for (const [index, element] of pattern.elements.entries()) yield* namesIn(element, [...keys, String(index)]);
      return;
    case "ObjectPattern":
      for (const part of pattern.properties) {
        if (part.type === "RestElement") yield* namesIn(part.argument, keys);
        else yield* namesIn(part.value, [...keys, (!part.computed && keyOf(part.key)) || "..."]);
      }
  }
}

export function* declaredBy(node: Node | null | undefined): Generator<[string, Declaration]> {
  switch (node?.type) {
    case "ExportNamedDeclaration":
    case "ExportDefaultDeclaration":
      return yield* declaredBy(node.declaration);
    case "FunctionDeclaration":
    case "ClassDeclaration":
      if (node.id) yield [node.id.name, { from: "code", node, keys: [] }];
      return;
    case "VariableDeclaration":
      for (const { id, init } of node.declarations) {
        // A variable may hold something else by the time it is used.
        const isFixed = init && (node.kind === "const" || isFunction(init));
        for (const [name, keys] of namesIn(id))
          yield [name, isFixed ? { from: "code", node: init, keys } : { from: "unknown" }];
      }
      return;
    case "ImportDeclaration":
      for (const one of node.specifiers) {
        const name = one.type === "ImportSpecifier" ? String(keyOf(one.imported)) : "default";
        const keys = one.type === "ImportNamespaceSpecifier" ? [] : [name];
        yield [one.local.name, { from: "import", specifier: node.source.value, keys }];
      }
  }
}

function* declaredIn(scope: Node): Generator<[string, Declaration]> {
  if (isFunction(scope)) {
    if (scope.type === "FunctionExpression" && scope.id) yield [scope.id.name, { from: "code", node: scope, keys: [] }];
    for (const [index, parameter] of scope.params.entries())
      for (const [name, keys] of namesIn(parameter)) yield [name, { from: "argument", index, keys }];
  } else if (scope.type === "Program" || scope.type === "BlockStatement") {
    for (const statement of scope.body) yield* declaredBy(statement);
  } else if (scope.type === "SwitchStatement") {
    for (const statement of scope.cases.flatMap(({ consequent }) => consequent)) yield* declaredBy(statement);
  } else if (scope.type === "CatchClause") {
    for (const [name] of namesIn(scope.param)) yield [name, { from: "unknown" }];
  } else if (scope.type === "ForStatement") yield* declaredBy(scope.init);
  else if (scope.type === "ForOfStatement" || scope.type === "ForInStatement") yield* declaredBy(scope.left);
}

const scopes = new WeakMap<Node, Map<string, Declaration>>();

export function declarationIn(scope: Node, name: string): Declaration | undefined {
  if (!scopes.has(scope)) scopes.set(scope, new Map(declaredIn(scope)));
  return scopes.get(scope)?.get(name);
}
