// Tells what an expression stands for, as far as that can be read without running it: through constants, imports,
// objects, classes, arguments and factories. Undefined means that it cannot be told.
import type { CallExpression, Node, Program } from "oxc-parser";
import { SDK_MODULES } from "../project.ts";
import { type AnyFunction, isFunction } from "../syntax.ts";
import { declarationIn, declaredBy, keyOf } from "./declarations.ts";
import type { SourceFile, SourceFiles } from "./source-file.ts";

/** One call of a function, inside the calls of the functions that it is written in. */
export interface Frame {
  callee: Node;
  call: Node | undefined;
  argument(index: number): Value;
  outer: Frame | undefined;
}

export interface Code<Of extends Node = Node> {
  is: "code";
  file: SourceFile;
  node: Of;
  frame: Frame | undefined;
}

/** What a step's callback is given, or a part of it. */
export interface Context {
  is: "context";
  of: "boundary" | "flow" | "other";
  keys: string[];
}

export type Value = Code | Context | { is: "module"; file: SourceFile } | { is: "sdk"; name?: string } | undefined;

/** Names that are defined by each other would be followed for ever. */
const HOPS_MAX_COUNT = 60;
/** Fuel does not count the size of what is searched, such as an object of many thousand keys. */
const DRAWING_MAX_MS = 10_000;

export const at = <Of extends Node>({ file, frame }: Code, node: Of): Code<Of> => ({ is: "code", file, node, frame });

export function asFunction(value: Value): Code<AnyFunction> | undefined {
  return value?.is === "code" && isFunction(value.node) ? at(value, value.node) : undefined;
}

/** Without what only groups, awaits or types it. */
export function bare(node: Node): Node {
  if (node.type === "AwaitExpression") return bare(node.argument);
  const isWrapper = /^(Parenthesized|Chain|TS\w+)Expression$|^TSTypeAssertion$/.test(node.type);
  return isWrapper && "expression" in node ? bare(node.expression as Node) : node;
}

/** The inside of a function that is given these arguments. */
export function enter(callee: Code<AnyFunction>, argument: Frame["argument"], call?: Node): Code<AnyFunction> {
  return { ...callee, frame: { callee: callee.node, call, argument, outer: callee.frame } };
}

export class Values {
  readonly #files: SourceFiles;
  readonly #deadlineMs = performance.now() + DRAWING_MAX_MS;
  #hops = 0;
  /** What is left of the work that may be done. Helpers that each call the next twice would take for ever. */
  fuel = 0;

  constructor(files: SourceFiles) {
    this.#files = files;
  }

  spend(): void {
    const isLate = --this.fuel % 1024 === 0 && performance.now() > this.#deadlineMs;
    if (this.fuel < 0 || isLate) throw new RangeError("The code is too large to draw.");
  }

  of(code: Code, node: Node | null | undefined = code.node): Value {
    return node ? this.#hop(() => this.#evaluate(at(code, bare(node)))) : undefined;
  }

  argument(call: Code<CallExpression>, index: number): Value {
    const given = call.node.arguments.slice(0, index + 1);
    const node = given.some(({ type }) => type === "SpreadElement") ? undefined : given[index];
    return node && this.of(call, node);
  }

  called(callee: Code<AnyFunction>, call: Code<CallExpression>): Code<AnyFunction> {
    return enter(callee, (index) => this.argument(call, index), call.node);
  }

  resultOf(inside: Code<AnyFunction> | undefined): Value {
    const result = inside?.file.resultOf(inside.node);
    return inside && result && this.of(inside, result);
  }

  member(value: Value, ...keys: string[]): Value {
    return keys.reduce((whole, key) => this.#hop(() => this.#member(whole, key)), value);
  }

  /** The fixed parts of a text, with something unknown between each two. */
  partsOf(value: Value): string[] {
    if (value?.is !== "code") return ["", ""];
    const { node } = value;
    const inner = (part: Node): string[] => this.#hop(() => this.partsOf(this.of(value, part))) ?? ["", ""];
    if (node.type === "Literal") return [String(node.value)];
    if (node.type !== "TemplateLiteral") return ["", ""];
    const pieces = node.quasis.flatMap(({ value: { cooked } }, index) => {
      const expression = node.expressions[index];
      return [[cooked ?? ""], ...(expression ? [inner(expression)] : [])];
    });
    return pieces.reduce((parts, [first, ...rest]) => [...parts.slice(0, -1), `${parts.at(-1)}${first}`, ...rest]);
  }

  textOf(value: Value): string | undefined {
    const parts = this.partsOf(value);
    return parts.length === 1 ? parts[0] : undefined;
  }

  #hop<Result>(follow: () => Result): Result | undefined {
    this.spend();
    if (this.#hops >= HOPS_MAX_COUNT) return undefined;
    this.#hops++;
    try {
      return follow();
    } finally {
      this.#hops--;
    }
  }

  #evaluate(code: Code): Value {
    const { node, file } = code;
    switch (node.type) {
      case "Identifier":
        return this.#lookUp(code, node.name, file.around(node));
      case "MemberExpression": {
        const key = node.computed ? this.textOf(this.of(code, node.property)) : keyOf(node.property);
        return this.member(this.of(code, node.object), key ?? "…");
      }
      case "CallExpression": {
        const callee = asFunction(this.of(code, node.callee));
        return callee ? this.resultOf(this.called(callee, at(code, node))) : code;
      }
      case "NewExpression":
        return this.of(code, node.callee);
      case "ImportExpression":
        return this.#module(file, this.textOf(this.of(code, node.source)) ?? "");
      case "ThisExpression": {
        const owner = file.around(node).find(({ type }) => type === "FunctionExpression" || type === "ClassBody");
        const holder =
          owner && file.around(owner).find(({ type }) => /^(Object|Class)(Expression|Declaration)$/.test(type));
        return holder && at(code, holder);
      }
      default:
        return code;
    }
  }

  #lookUp(code: Code, name: string, scopes: Iterable<Node>): Value {
    for (const scope of scopes) {
      const declared = declarationIn(scope, name);
      if (!declared) continue;
      if (declared.from === "unknown") return undefined;
      if (declared.from === "code") return this.member(this.of(code, declared.node), ...declared.keys);
      if (declared.from === "import") return this.member(this.#module(code.file, declared.specifier), ...declared.keys);
      let { frame } = code;
      while (frame && frame.callee !== scope) frame = frame.outer;
      return this.member(frame?.argument(declared.index), ...declared.keys);
    }
    return undefined;
  }

  #module(from: SourceFile, specifier: string): Value {
    if (SDK_MODULES.includes(specifier)) return { is: "sdk" };
    const file = this.#files.imported(from, specifier);
    return file && { is: "module", file };
  }

  #member(value: Value, key: string): Value {
    if (!value) return undefined;
    if (value.is === "context") return { ...value, keys: [...value.keys, key] };
    if (value.is === "sdk") return { is: "sdk", name: key };
    if (value.is === "module") return this.#exported(value.file, key);
    const { node } = value;
    const isClass = node.type === "ClassDeclaration" || node.type === "ClassExpression";
    const members = isClass ? node.body.body : node.type === "ObjectExpression" ? node.properties : [];
    for (const member of members.toReversed()) {
      if ("key" in member && !member.computed && keyOf(member.key) === key) return this.of(value, member.value);
      const spread = member.type === "SpreadElement" && this.member(this.of(value, member.argument), key);
      if (spread) return spread;
    }
    return isClass ? this.member(this.of(value, node.superClass), key) : undefined;
  }

  #exported(file: SourceFile, name: string): Value {
    const top: Code = { is: "code", file, node: file.program, frame: undefined };
    const local = (variable: string): Value => this.#lookUp(top, variable, [file.program]);
    const others: Value[] = [];
    for (const line of (file.program as Program).body) {
      if (line.type === "ExportDefaultDeclaration" && name === "default") return this.of(top, line.declaration);
      if (line.type === "ExportAllDeclaration" && !line.exported) others.push(this.#module(file, line.source.value));
      if (line.type === "ExportAllDeclaration" && line.exported && keyOf(line.exported) === name)
        return this.#module(file, line.source.value);
      if (line.type !== "ExportNamedDeclaration") continue;
      if (declaredBy(line).some(([declared]) => declared === name)) return local(name);
      const specifier = line.specifiers.find(({ exported }) => keyOf(exported) === name);
      const inner = specifier && keyOf(specifier.local);
      if (inner) return line.source ? this.member(this.#module(file, line.source.value), inner) : local(inner);
    }
    return others.map((module) => module?.is === "module" && this.member(module, name)).find(Boolean) || undefined;
  }
}
