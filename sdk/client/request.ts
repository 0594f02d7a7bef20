// How an operation's input becomes an HTTP request. The contract alone decides it.
import { refuse } from "../../core/errors.ts";
import { formatBytes, REQUEST_MAX_BYTES } from "../../core/limits.ts";
import { type Contract, PATH_PARAMETER, takesBody } from "../../core/operations/contract.ts";

export interface EncodedRequest {
  /** With the query. */
  path: string;
  body?: Blob;
}

export function encodeRequest(contract: Contract, input: Record<string, unknown>): EncodedRequest {
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = contract.path.replace(PATH_PARAMETER, (_match, name: string, takesRest?: string) => {
    const value = fields.get(name);
    fields.delete(name);
    if (typeof value !== "string") refuse("invalid_request", `${name} is required, as a string.`);
    return (takesRest ? value.split("/") : [value]).map((segment) => encodeSegment(name, segment)).join("/");
  });
  if (takesBody(contract)) return { path, body: encodeBody(Object.fromEntries(fields)) };
  const query = new URLSearchParams([...fields].map(([name, value]): [string, string] => [name, String(value)]));
  return { path: query.size > 0 ? `${path}?${query}` : path };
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
