// How an operation and a call's arguments become a request. An argument is only ever data, and the path stays under
// the base URL.
import { refuse } from "../errors.ts";
import { formatPath } from "../json.ts";
import { HeaderValue, type HttpOperation, PLACEHOLDER } from "./settings.ts";

export type Arguments = Record<string, unknown>;

export interface Outgoing {
  url: URL;
  method: string;
  headers: Headers;
  body?: string;
  /** A redirect is given back, and not followed. */
  staysPut?: boolean;
}

const CONTENT_TYPES = {
  json: "application/json",
  form: "application/x-www-form-urlencoded",
  text: "text/plain; charset=utf-8",
};

function refuseArgument(name: string, problem: string): never {
  refuse("invalid_input", `${formatPath("args", [name])} ${problem}.`);
}

function textOf(name: string, value: unknown): string {
  if (value === undefined || value === null) refuseArgument(name, "is missing");
  if (typeof value === "object") refuseArgument(name, "must be text, a number or a boolean");
  const text = String(value);
  return text.isWellFormed() ? text : refuseArgument(name, "must not hold half a surrogate pair");
}

function encodePath(name: string, text: string, keepsSlashes: boolean): string {
  // Some servers decode %2F and %5C before they resolve dots. An empty id would address the whole collection.
  if (text === "" || text.split(/[/\\]/).some((part) => /^\.\.?(;|$)/.test(part)))
    refuseArgument(name, 'goes into a path, so it must not be empty, "." or "..", or have such a part');
  return (keepsSlashes ? text.split("/") : [text]).map(encodeURIComponent).join("/");
}

/** A list repeats its name, and an object gives `name[key]`, as most form parsers read them. */
function pairsOf(name: string, value: unknown, depth = 0): [string, string][] {
  if (value === undefined || value === null) return [];
  if (typeof value !== "object") return [[name, textOf(name, value)]];
  if (depth > 10) refuseArgument(name, "is nested too deep for a query or a form");
  return Object.entries(value).flatMap(([key, member]) =>
    pairsOf(Array.isArray(value) && typeof member !== "object" ? name : `${name}[${key}]`, member, depth + 1),
  );
}

const formOf = (fields: object): [string, string][] =>
  Object.entries(fields).flatMap(([name, value]) => pairsOf(name, value));

function bodyOf({ format = "json", body: name = "body" }: HttpOperation, value: unknown): string {
  if (format === "text") return textOf(name, value);
  if (value === undefined) refuseArgument(name, "is missing");
  if (format === "json") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) refuseArgument(name, "must be an object");
  return new URLSearchParams(formOf(value)).toString();
}

export function isUnder(baseUrl: string, url: URL): boolean {
  const base = new URL(baseUrl);
  return url.origin === base.origin && `${url.pathname}/`.startsWith(base.pathname.replace(/\/?$/, "/"));
}

export function urlUnder(baseUrl: string, path: string): URL {
  const url = new URL(baseUrl);
  if (path) url.pathname = url.pathname.replace(/\/$/, "") + path;
  return isUnder(baseUrl, url) ? url : refuse("invalid_input", "The path leads out of the connection's base URL.");
}

/** Arguments that the operation does not place go into the body, or into the query where that is taken or absent. */
export function requestOf(baseUrl: string, operation: HttpOperation, args: Arguments): Outgoing {
  const { method, otherArguments } = operation;
  const others = new Map(Object.entries(args));
  const take = (name: string): unknown => {
    others.delete(name);
    return Object.hasOwn(args, name) ? args[name] : undefined;
  };
  /** Undefined where an argument is absent, which leaves out that parameter or header. */
  const fill = (template: string, check = (_name: string, text: string): string => text): string | undefined => {
    const values = Array.from(template.matchAll(PLACEHOLDER), ([, name]) => take(String(name)));
    if (values.some((value) => value === undefined || value === null)) return undefined;
    return template.replace(PLACEHOLDER, (_, name: string) => check(name, textOf(name, take(name))));
  };

  const url = urlUnder(
    baseUrl,
    operation.path.replace(PLACEHOLDER, (_, name: string, star: string) =>
      encodePath(name, textOf(name, take(name)), star === "*"),
    ),
  );
  const fixedNames = new Set([...url.searchParams.keys(), ...Object.keys(operation.query ?? {})]);
  for (const [name, template] of Object.entries(operation.query ?? {})) {
    const value = fill(template);
    if (value !== undefined) url.searchParams.set(name, value);
  }
  const headers = new Headers();
  for (const [name, template] of Object.entries(operation.headers ?? {})) {
    const value = fill(template, (argument, text) =>
      HeaderValue.safeParse(text).success
        ? text
        : refuseArgument(argument, "goes into a header, so it must be printable ASCII on one line"),
    );
    if (value !== undefined) headers.set(name, value);
  }

  const bodyName = operation.body ?? (operation.format === "text" ? "body" : undefined);
  const hasBody = method !== "GET" && method !== "HEAD" && (method !== "DELETE" || bodyName !== undefined);
  const whole = hasBody && bodyName !== undefined ? take(bodyName) : undefined;
  for (const name of others.keys()) {
    // Many frameworks take `_method` in place of the request's own, which would get past the tool policy.
    if (otherArguments ? !otherArguments.includes(name) : name === "_method")
      refuseArgument(name, "is no argument of this operation");
  }
  const rest = Object.fromEntries(others);
  const query = hasBody && bodyName === undefined ? [] : formOf(rest);
  for (const [name] of query) if (fixedNames.has(name)) refuseArgument(name, "is set by the connection");
  // In one piece, since each change of `searchParams` writes the whole URL anew.
  if (query.length > 0) url.search = new URLSearchParams([...url.searchParams, ...query]).toString();
  if (!hasBody) return { url, method, headers };
  if (!headers.has("content-type")) headers.set("content-type", CONTENT_TYPES[operation.format ?? "json"]);
  return { url, method, headers, body: bodyOf(operation, bodyName === undefined ? rest : whole) };
}
