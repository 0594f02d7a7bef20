// A `where` is a pattern that a value is held against, with no code of the project's run. One that could never
// match by a slip would drop events in silence, so the schema refuses each slip that it can see.
import { z } from "zod";
import { valueAtPath } from "../json.ts";
import { FUNCTION_MARK } from "../options/values.ts";

const WHERE_MAX_DEPTH = 16;
const WHERE_MAX_PARTS = 500;
const WHERE_TEXT_MAX_CHARACTERS = 1000;

/** Not recursive, which the types of RPC could not follow. */
export type Where = string | number | boolean | null | object;
export type Matcher = (value: unknown) => boolean;

type Path = (string | number)[];

function isObject(where: unknown): where is Record<string, Where> {
  return typeof where === "object" && where !== null && !Array.isArray(where);
}

function operandFlawOf(key: string, operand: unknown): string | undefined {
  if (key.length > WHERE_TEXT_MAX_CHARACTERS)
    return `must be a name of at most ${WHERE_TEXT_MAX_CHARACTERS} characters`;
  if (key === "$exists") return typeof operand === "boolean" ? undefined : "must be true or false";
  if (key === "$prefix") return typeof operand === "string" ? undefined : "must be text";
  if (key === "$or" || key === "$and") return Array.isArray(operand) ? undefined : "must be a list of patterns";
  if (key === "$not" || !/^\$(?!\$)/.test(key)) return undefined;
  return `must be $exists, $prefix, $not, $and or $or. For a field that is named so, write $${key}`;
}

function ownFlawOf(where: unknown, depth: number): string | undefined {
  if (depth > WHERE_MAX_DEPTH) return `must be nested at most ${WHERE_MAX_DEPTH} deep`;
  if (Array.isArray(where) && where.length === 0) return "must hold at least one value, or nothing could match";
  if (typeof where === "string" && where.length > WHERE_TEXT_MAX_CHARACTERS && !where.startsWith(FUNCTION_MARK))
    return `must be at most ${WHERE_TEXT_MAX_CHARACTERS} characters`;
  const isValue =
    typeof where === "string"
      ? !where.startsWith(FUNCTION_MARK)
      : typeof where === "object" || typeof where === "boolean" || Number.isFinite(where);
  return isValue ? undefined : "must be a value, a list or an object: a filter is a pattern, and runs no code";
}

function flawOf(root: unknown): { path: Path; message: string } | undefined {
  const parts: [where: unknown, path: Path][] = [[root, []]];
  for (const [where, path] of parts) {
    const key = path.at(-1);
    const message = (typeof key === "string" && operandFlawOf(key, where)) || ownFlawOf(where, path.length);
    if (message) return { path, message };
    const members = Array.isArray(where) ? where.entries() : isObject(where) ? Object.entries(where) : [];
    for (const [name, member] of members) {
      if (parts.push([member, [...path, name]]) > WHERE_MAX_PARTS)
        return { path: [], message: `must have at most ${WHERE_MAX_PARTS} parts` };
    }
  }
  return undefined;
}

export const Where = z
  .unknown()
  .superRefine((where, context) => {
    const flaw = flawOf(where);
    if (flaw) context.addIssue({ code: "custom", ...flaw });
  })
  .describe("A pattern that the input must match") as z.ZodType<Where>;

/** The fields that a pattern asks of the value itself, each by the first name of its path. */
function fieldsOf(where: Where): string[] {
  if (Array.isArray(where)) return where.flatMap(fieldsOf);
  if (!isObject(where)) return [];
  return Object.entries(where).flatMap(([key, operand]) => {
    if (key === "$not" || key === "$or" || key === "$and") return fieldsOf(operand);
    return key === "$exists" || key === "$prefix" ? [] : key.split(".", 1);
  });
}

/** For a value whose fields are known. `example` shows a pattern that is right. */
export function whereOver(fields: string[], example: string): z.ZodType<Where> {
  return Where.superRefine((where, context) => {
    const unknown = flawOf(where) ? undefined : fieldsOf(where).find((field) => !fields.includes(field));
    if (unknown !== undefined)
      context.addIssue(
        `must ask only for ${fields.join(" or ")}, and "${unknown}" could never match. Write ${example}`,
      );
  });
}

function anyOf(options: Where[], isHeaders: boolean): Matcher {
  const values = new Set<unknown>(options.filter((option) => typeof option !== "object"));
  const matchers = options.filter((option) => typeof option === "object").map((option) => compile(option, isHeaders));
  return (value) => values.has(value) || matchers.some((matcher) => matcher(value));
}

function compileKey(key: string, operand: Where, isHeaders: boolean): Matcher {
  if (key === "$exists") return (value) => (value !== undefined) === operand;
  if (key === "$prefix") return (value) => typeof value === "string" && value.startsWith(operand as string);
  if (key === "$or") return compile(operand, isHeaders);
  if (key === "$and") {
    const all = (operand as Where[]).map((one) => compile(one, isHeaders));
    return (value) => all.every((matcher) => matcher(value));
  }
  if (key === "$not") {
    const matcher = compile(operand, isHeaders);
    return (value) => !matcher(value);
  }
  const path = key.replace(/^\$\$/, "$");
  const matcher = compile(operand, /(?:^|\.)headers$/.test(path));
  // A request's header names are in lower case.
  const lowered = isHeaders ? path.toLowerCase() : path.replace(/(?<=\bheaders\.).*/, (name) => name.toLowerCase());
  if (lowered === path) return (value) => matcher(valueAtPath(value, path));
  return (value) => {
    const exact = valueAtPath(value, path);
    return matcher(exact === undefined ? valueAtPath(value, lowered) : exact);
  };
}

function compile(where: Where, isHeaders: boolean): Matcher {
  if (Array.isArray(where)) return anyOf(where, isHeaders);
  if (!isObject(where)) return (value) => value === where;
  const matchers = Object.entries(where).map(([key, operand]) => compileKey(key, operand, isHeaders));
  if (matchers.length === 1 && matchers[0]) return matchers[0];
  return (value) => matchers.every((matcher) => matcher(value));
}

const matchers = new WeakMap<object, Matcher>();

/** No pattern lets all through. A pattern is compiled on first use, and that is kept as long as its routing is. */
export function passes(where: Where | undefined, value: unknown): boolean {
  if (typeof where !== "object" || where === null) return where === undefined || value === where;
  let matcher = matchers.get(where);
  if (!matcher) {
    matcher = compile(where, false);
    matchers.set(where, matcher);
  }
  return matcher(value);
}
