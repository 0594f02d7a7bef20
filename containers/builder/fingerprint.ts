// A fingerprint stands for the syntax of a step's callbacks, without layout, comments or types. The callbacks come
// from the bundle, where a name gets a number when another file has it too, so the source map gives the names back.
import { hash } from "node:crypto";
import { type Node, parseSync } from "oxc-parser";
import type { JsonSchema } from "../../core/manifest.ts";
import type { SourceLocator } from "./source-locator.ts";

/** The manifest has one for each step, and 96 bits are plenty to tell versions apart. */
const FINGERPRINT_CHARACTERS = 16;

/** `{ id }` becomes `{ id: id2 }` when its variable is renamed. */
const LAYOUT_KEYS = new Set(["start", "end", "shorthand"]);

/** A function's source is either an expression or a method. */
const SURROUNDINGS = [
  ["(", ")"],
  ["({", "})"],
] as const;

function digest(parts: string[]): string {
  return hash("sha256", JSON.stringify(parts), "base64url").slice(0, FINGERPRINT_CHARACTERS);
}

function syntaxOf(code: string, locator: SourceLocator): string {
  for (const [before, after] of SURROUNDINGS) {
    const { program, errors } = parseSync("callback.mjs", before + code + after);
    if (errors.length > 0) continue;
    return JSON.stringify(program.body, function (this: Node, key, value) {
      if (LAYOUT_KEYS.has(key)) return undefined;
      const mayBeRenamed = key === "name" && typeof value === "string" && /\d$/.test(value);
      if (mayBeRenamed) return locator.originalName(code, this.start - before.length) ?? value;
      return typeof value === "bigint" ? String(value) : value;
    });
  }
  // A bound or built-in function has no source.
  return code;
}

export function fingerprintOf(callbacks: string[], locator: SourceLocator): string {
  return digest(callbacks.map((code) => syntaxOf(code, locator)));
}

/** A first step also depends on the inputs that were let in. Descriptions let in nothing. */
export function withInputSchema(fingerprint: string, schema: JsonSchema): string {
  const rules = JSON.stringify(schema, (key, value) =>
    key === "description" && typeof value === "string" ? undefined : value,
  );
  return digest([fingerprint, rules]);
}
