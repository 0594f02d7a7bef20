// How an operation's input becomes an HTTP request. Its route alone decides it.
import { refuse } from "../../core/errors.ts";
import { formatBytes, REQUEST_MAX_BYTES } from "../../core/limits.ts";
import { PATH_PARAMETER, type Route } from "../../core/operations/route.ts";

export interface EncodedRequest {
  /** With the query. */
  path: string;
  body?: RequestInit["body"];
  headers?: Record<string, string>;
}

export function encodeRequest(route: Route, input: Record<string, unknown>): EncodedRequest {
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = route.path.replace(PATH_PARAMETER, (_match, name: string, takesRest?: string) => {
    const value = fields.get(name);
    fields.delete(name);
    if (typeof value === "number" && Number.isSafeInteger(value)) return String(value);
    if (typeof value !== "string") refuse("invalid_request", `${name} is required, as a string.`);
    return (takesRest ? value.split("/") : [value]).map((segment) => encodeSegment(name, segment)).join("/");
  });
  if (route.sends === "json") return { path, body: encodeBody(Object.fromEntries(fields)) };
  if (route.sends === "query") return { path: withQuery(path, fields) };
  const { body, contentType = "application/octet-stream" } = input;
  // fetch would send the text "[object Object]", or nothing.
  if (typeof body !== "string" && ![Uint8Array, Blob, ReadableStream].some((kind) => body instanceof kind))
    refuse("invalid_request", "body is required, as a string, a Uint8Array, a Blob or a ReadableStream.");
  if (typeof contentType !== "string" || !/^[ -~]+$/.test(contentType))
    refuse("invalid_request", "contentType must be a media type, such as text/markdown.");
  for (const name of ["body", "contentType"]) fields.delete(name);
  return { path: withQuery(path, fields), body: body as RequestInit["body"], headers: { "content-type": contentType } };
}

function withQuery(path: string, fields: Map<string, unknown>): string {
  const query = new URLSearchParams([...fields].map(([name, value]): [string, string] => [name, String(value)]));
  return query.size > 0 ? `${path}?${query}` : path;
}

function encodeSegment(name: string, segment: string): string {
  // URL parsers resolve dot segments even when they are escaped, so the request would reach another route.
  if (["", ".", ".."].includes(segment)) {
    refuse("invalid_request", `${name} must not be empty, "." or "..", or have such a part.`);
  }
  if (!segment.isWellFormed()) refuse("invalid_request", `${name} must not hold half a surrogate pair.`);
  return encodeURIComponent(segment);
}

function encodeBody(fields: Record<string, unknown>): Blob {
  const body = new Blob([JSON.stringify(fields)], { type: "application/json" });
  if (body.size > REQUEST_MAX_BYTES) {
    refuse("too_large", `The request is ${formatBytes(body.size)}; the limit is ${formatBytes(REQUEST_MAX_BYTES)}.`);
  }
  return body;
}
