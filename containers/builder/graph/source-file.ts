// A project's files as syntax, with what it takes to go from a position, a name or an import to a node.
import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { CallExpression, Node } from "oxc-parser";
import type { GraphNode } from "../../../core/graph/format.ts";
import { isInstalled, projectFile } from "../project.ts";
import { calleeStart, lineStartsOf, type SourcePlace } from "../source-locator.ts";
import { type AnyFunction, isFunction, type Labels, Syntax, type Visit } from "../syntax.ts";
import { nameOf } from "../transform.ts";

export class SourceFile {
  readonly path: string;
  readonly text: string;
  readonly program: Node;
  readonly #syntax: Syntax;
  readonly #lineStarts: number[];
  readonly #visits = new Map<Node, Visit>();
  readonly #returns = new Map<Node | undefined, (Node | null)[]>();
  readonly #calls: CallExpression[] = [];

  constructor(path: string, text: string) {
    this.path = path;
    this.text = text;
    this.#syntax = new Syntax(path, text);
    this.#lineStarts = lineStartsOf(text);
    this.program = (this.#syntax.visits[0] as Visit).node;
    for (const visit of this.#syntax.visits) {
      const { node } = visit;
      this.#visits.set(node, visit);
      if (node.type === "CallExpression") this.#calls.push(node);
      if (node.type !== "ReturnStatement") continue;
      const owner = this.around(node).find(isFunction);
      this.#returns.set(owner, [...(this.#returns.get(owner) ?? []).slice(0, 1), node.argument]);
    }
  }

  /** Innermost first. */
  *around(node: Node): Generator<Node> {
    for (let visit = this.#visits.get(node)?.parent; visit; visit = visit.parent) yield visit.node;
  }

  /** What a function gives, if it has only one way to end. */
  resultOf(node: AnyFunction): Node | undefined {
    if (node.body?.type !== "BlockStatement") return node.body ?? undefined;
    const returns = this.#returns.get(node) ?? [];
    return (returns.length === 1 && returns[0]) || undefined;
  }

  labelsOf(node: Node): Labels {
    return this.#syntax.labelsOf(this.#visits.get(node) as Visit) ?? {};
  }

  /** As a trace has it. */
  nameOf(node: Node): string {
    return nameOf(this.#visits.get(node) as Visit);
  }

  placeOf({ start, end }: Node): GraphNode["place"] {
    const lineAt = (offset: number): number => this.#lineStarts.findLastIndex((lineStart) => lineStart <= offset) + 1;
    return { file: this.path, line: lineAt(start), endLine: lineAt(end - 1) };
  }

  callAt(place: SourcePlace): CallExpression | undefined {
    return this.#nearest(this.#calls, calleeStart, place);
  }

  functionAt(place: SourcePlace): AnyFunction | undefined {
    return this.#nearest([...this.#visits.keys()].filter(isFunction), ({ start }) => start, place);
  }

  /** On that line. A source map's column can be a little off, as after a byte-order mark. */
  #nearest<One>(nodes: One[], startOf: (node: One) => number, { line, column }: SourcePlace): One | undefined {
    const [from = 0, to = this.text.length] = this.#lineStarts.slice(line - 1, line + 1);
    const distance = (node: One): number => Math.abs(startOf(node) - (from + column - 1));
    const onLine = nodes.filter((node) => startOf(node) >= from && startOf(node) < to);
    return onLine.sort((one, other) => distance(one) - distance(other))[0];
  }
}

const ENDINGS = ["", ".ts", ".tsx", ".js", ".jsx", "/index.ts", "/index.js"];

export class SourceFiles {
  readonly #root: string;
  readonly #files = new Map<string, SourceFile>();
  readonly #imports = new Map<string, SourceFile | undefined>();

  constructor(root: string) {
    this.#root = root;
  }

  get(path: string): SourceFile {
    const file = this.#files.get(path) ?? new SourceFile(path, readFileSync(join(this.#root, path), "utf8"));
    this.#files.set(path, file);
    return file;
  }

  /** Undefined for a package, whose code is not drawn. */
  imported(from: SourceFile, specifier: string): SourceFile | undefined {
    if (!specifier.startsWith(".")) return undefined;
    const base = join(this.#root, dirname(from.path), specifier);
    if (!this.#imports.has(base)) {
      const found = [...ENDINGS.map((ending) => base + ending), base.replace(/\.([cm]?)js(x?)$/, ".$1ts$2")].find(
        (path) => /\.[cm]?[jt]sx?$/.test(path) && statSync(path, { throwIfNoEntry: false })?.isFile(),
      );
      const path = found && projectFile(this.#root, realpathSync(found));
      this.#imports.set(base, path && !isInstalled(path) ? this.get(path) : undefined);
    }
    return this.#imports.get(base);
  }
}
