import { VALUE_MAX_DEPTH } from "./limits.ts";

/** Thrown for a value that JSON would change or lose. */
export class NotJsonError extends Error {
  override readonly name = "NotJsonError";
}

interface Flaw {
  path: (string | number)[];
  found: string;
}

function flawOf(value: unknown, ancestors: object[]): Flaw | undefined {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return undefined;
  if (typeof value === "number") return Number.isFinite(value) ? undefined : { path: [], found: String(value) };
  if (value === undefined) return { path: [], found: "undefined" };
  if (typeof value !== "object")
    return { path: [], found: typeof value === "bigint" ? "a BigInt" : `a ${typeof value}` };
  if (ancestors.includes(value)) return { path: [], found: "a cycle" };
  if (ancestors.length >= VALUE_MAX_DEPTH) return { path: [], found: `nested more than ${VALUE_MAX_DEPTH} deep` };
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? { path: [], found: "an invalid Date" } : undefined;

  const kind = Object.prototype.toString.call(value).slice(8, -1);
  const describesItself = "toJSON" in value && typeof value.toJSON === "function" && !ArrayBuffer.isView(value);
  if (!describesItself && kind !== "Object" && kind !== "Array")
    return { path: [], found: `${/^[AEIO]/.test(kind) ? "an" : "a"} ${kind}` };

  ancestors.push(value);
  const flaw = describesItself
    ? flawOf((value as { toJSON(): unknown }).toJSON(), ancestors)
    : flawOfMembers(value, ancestors);
  ancestors.pop();
  return flaw;
}

function flawOfMembers(container: object, ancestors: object[]): Flaw | undefined {
  const isArray = Array.isArray(container);
  for (const key of isArray ? container.keys() : Object.keys(container)) {
    const member: unknown = Reflect.get(container, key);
    const flaw = member === undefined && !isArray ? undefined : flawOf(member, ancestors);
    if (flaw) {
      flaw.path.unshift(key);
      return flaw;
    }
  }
  return undefined;
}

const SHOWN_PATH_MAX_KEYS = 12;

/** As a programmer would write it, such as `input.items[2].name`. */
export function formatPath(root: string, path: readonly PropertyKey[]): string {
  const accessors = path.slice(0, SHOWN_PATH_MAX_KEYS).map((key) => {
    if (typeof key === "number") return `[${key}]`;
    const name = String(key).slice(0, 200);
    return /^[A-Za-z_$][\w$]*$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
  });
  return `${root}${accessors.join("")}${path.length > SHOWN_PATH_MAX_KEYS ? "…" : ""}`.replace(/^\./, "");
}

/** Nothing becomes null, an undefined property is left out, and a Date becomes its ISO text. `root` names it in errors. */
export function toJsonText(value: unknown, root: string): string {
  const flaw = flawOf(value ?? null, []);
  if (flaw) throw new NotJsonError(`${formatPath(root, flaw.path)} is ${flaw.found}, which a JSON value cannot be.`);
  return JSON.stringify(value ?? null);
}

const encoder = new TextEncoder();

export function byteLength(text: string): number {
  return encoder.encode(text).length;
}

/** Spares short text, the usual case, from being encoded just to be measured. */
export function exceedsBytes(text: string, maxBytes: number): boolean {
  return text.length * 3 > maxBytes && (text.length > maxBytes || byteLength(text) > maxBytes);
}

export function cut(text: string, maxCharacters: number): string {
  if (text.length <= maxCharacters) return text;
  const kept = text.slice(0, maxCharacters).replace(/[\ud800-\udbff]$/, "");
  return `${kept}… (${text.length - kept.length} more characters)`;
}

/** Follows a dot path through own properties. A key may itself hold dots, as `hub.challenge` does. */
export function valueAtPath(value: unknown, path: string): unknown {
  if (typeof value !== "object" || value === null) return undefined;
  if (Object.hasOwn(value, path)) return Reflect.get(value, path);
  const dot = path.indexOf(".");
  return dot < 0 ? undefined : valueAtPath(valueAtPath(value, path.slice(0, dot)), path.slice(dot + 1));
}
