// Leads from a stack in the entry module back to the author's files, and to the JSDoc there.
import { readFileSync } from "node:fs";
import { SourceMap, type SourceMapPayload, type SourceMapping } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { CallExpression } from "oxc-parser";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import type { Place } from "./problems.ts";
import { projectFile } from "./project.ts";
import { type Labels, Syntax } from "./syntax.ts";

export type SourcePlace = Required<Place>;

export function lineStartsOf(text: string): number[] {
  return [0, ...Array.from(text.matchAll(/\r\n|[\n\r\u2028\u2029]/g), (end) => end.index + end[0].length)];
}

/** Both count from 0. */
function positionAt(lineStarts: number[], offset: number): [line: number, column: number] {
  const line = lineStarts.findLastIndex((lineStart) => lineStart <= offset);
  return [line, offset - (lineStarts[line] ?? 0)];
}

/** Where a stack puts a call. */
export function calleeStart({ callee }: CallExpression): number {
  return (callee.type === "MemberExpression" ? callee.property : callee).start;
}

/** The labels of each documented call, by the `line:column` that a stack gives for it. */
function labelsOfCalls(file: string, text: string): Map<string, Labels> {
  const labelsByPosition = new Map<string, Labels>();
  if (!text.includes("/**")) return labelsByPosition;
  const lineStarts = lineStartsOf(text);
  const syntax = new Syntax(file, text);
  for (const visit of syntax.visits) {
    if (visit.node.type !== "CallExpression") continue;
    const labels = syntax.labelsOf(visit);
    if (!labels) continue;
    const [line, column] = positionAt(lineStarts, calleeStart(visit.node));
    labelsByPosition.set(`${line + 1}:${column + 1}`, labels);
  }
  return labelsByPosition;
}

export class SourceLocator {
  readonly #root: string;
  readonly #entryUrl: string;
  readonly #map: SourceMap;
  readonly #labelsByFile = new Map<string, Map<string, Labels>>();
  #entry: { text: string; lineStarts: number[] } | undefined;

  constructor(root: string, map: SourceMapPayload) {
    this.#root = root;
    this.#entryUrl = pathToFileURL(join(root, BUNDLE_ENTRY_PATH)).href;
    this.#map = new SourceMap(map);
  }

  /** Undefined for a position in the SDK or in generated code. */
  placeInEntry(line: number, column: number): SourcePlace | undefined {
    const entry = this.#map.findEntry(line - 1, column - 1);
    if (!("originalSource" in entry) || entry.generatedLine !== line - 1) return undefined;
    const url = new URL(entry.originalSource, this.#entryUrl);
    const file = url.protocol === "file:" ? projectFile(this.#root, fileURLToPath(url)) : undefined;
    if (!file || file === "<entry>") return undefined;
    return { file, line: entry.originalLine + 1, column: entry.originalColumn + 1 };
  }

  /** The author's name for an identifier that the bundler renamed, by its offset in a piece of the entry module. */
  originalName(piece: string, offset: number): string | undefined {
    const { text, lineStarts } = this.#readEntry();
    const start = text.indexOf(piece);
    if (start < 0) return undefined;
    const [line, column] = positionAt(lineStarts, start + offset);
    const entry: Partial<SourceMapping> & { name?: string } = this.#map.findEntry(line, column);
    return entry.generatedLine === line && entry.generatedColumn === column ? entry.name : undefined;
  }

  /** Where a piece of the entry module was written. Undefined if the module has it twice. */
  placeOfPiece(piece: string): SourcePlace | undefined {
    const { text, lineStarts } = this.#readEntry();
    const start = text.indexOf(piece);
    if (start < 0 || text.includes(piece, start + 1)) return undefined;
    const [line, column] = positionAt(lineStarts, start);
    return this.placeInEntry(line + 1, column + 1);
  }

  #readEntry(): { text: string; lineStarts: number[] } {
    if (!this.#entry) {
      const text = readFileSync(fileURLToPath(this.#entryUrl), "utf8");
      this.#entry = { text, lineStarts: lineStartsOf(text) };
    }
    return this.#entry;
  }

  /** One for each frame, innermost first; undefined for those outside the project. */
  frames(stack: string): (SourcePlace | undefined)[] {
    return Array.from(stack.matchAll(/^ +at (?:async )?(?:.*? \()?(.+?)(?::(\d+):(\d+))?\)?$/gm), (frame) => {
      const [, script = "", line, column] = frame;
      if (script.startsWith(this.#entryUrl)) return this.placeInEntry(Number(line), Number(column));
      const file = projectFile(this.#root, script.startsWith("file:///") ? fileURLToPath(script) : script);
      return file && line && !file.startsWith("[eval")
        ? { file, line: Number(line), column: Number(column) }
        : undefined;
    });
  }

  /** The author's call that made a definition, then the calls of the author's helpers that led to it. */
  callers(origin: string): SourcePlace[] {
    const callers: SourcePlace[] = [];
    for (const frame of this.frames(origin).slice(1)) {
      if (!frame) break;
      callers.push(frame);
    }
    return callers;
  }

  /** The outermost comment wins, since it is about this use of a helper. */
  labels(callers: SourcePlace[]): Labels {
    return callers.map((place) => this.#labelsAt(place)).findLast(Boolean) ?? {};
  }

  #labelsAt({ file, line, column }: SourcePlace): Labels | undefined {
    const labels = this.#labelsByFile.get(file) ?? labelsOfCalls(file, readFileSync(join(this.#root, file), "utf8"));
    this.#labelsByFile.set(file, labels);
    return labels.get(`${line}:${column}`);
  }
}
