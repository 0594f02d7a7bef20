import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { valueAtPath } from "../../core/json.ts";
import { KEY_MAX_CHARACTERS } from "../../core/limits.ts";
import type { WebhookRoute } from "../../core/routing.ts";
import { senderOf } from "../../core/webhooks/sender.ts";
import { fieldsOf, type ParsedBody, parseBody } from "./body.ts";

const CREDENTIAL_HEADERS = new Set([
  "authorization",
  "proxy-authorization",
  "cookie",
  "cf-access-jwt-assertion",
  "x-hub-signature",
]);

export interface WebhookPayload extends ParsedBody {
  name: string;
  headers: Record<string, string>;
  query: Record<string, string | string[]>;
  contentType: string | null;
}

/** What would let a reader of the run's input send deliveries of their own is left out. */
export function payloadOf(
  request: Request,
  { config, token }: Pick<WebhookRoute, "config" | "token">,
  body: Uint8Array | ParsedBody,
): WebhookPayload {
  const { credentials } = senderOf(config);
  const parameters = request.url.includes("?") ? new URL(request.url).searchParams : undefined;
  const tokens = credentials.parameters.flatMap((name) => parameters?.getAll(name) ?? []).filter(Boolean);
  // A proxy may repeat the URL, and with it the tokens, in a header of its own.
  const repeatsUrl = (value: string): boolean =>
    value.includes(token) ||
    (tokens.length > 0 &&
      [...new URLSearchParams(value.split("?").at(-1)).values()].some((one) => tokens.includes(one)));
  const headers = [...request.headers].filter(
    ([header, value]) => !CREDENTIAL_HEADERS.has(header) && !credentials.headers.has(header) && !repeatsUrl(value),
  );
  for (const name of credentials.parameters) parameters?.delete(name);
  const contentType = request.headers.get("content-type");
  return {
    name: config.name,
    headers: Object.fromEntries(headers),
    query: parameters ? fieldsOf(parameters) : {},
    contentType,
    ...(body instanceof Uint8Array ? parseBody(body, contentType) : body),
  };
}

/** A text or a whole number. */
export function textAt(payload: WebhookPayload, path: string): string | undefined {
  const found = valueAtPath(payload, path.startsWith("headers.") ? path.toLowerCase() : path);
  const text = Number.isSafeInteger(found) ? String(found) : found;
  return typeof text === "string" && text !== "" ? text : undefined;
}

export function deliveryIdOf(payload: WebhookPayload, paths: string[], bytes: Uint8Array): string | undefined {
  for (const path of paths) {
    const id = path === "body" ? `sha256:${sha256Hex(bytes)}` : textAt(payload, path);
    if (id === undefined) continue;
    if (id.length > KEY_MAX_CHARACTERS)
      refuse("invalid_request", `The delivery id is over ${KEY_MAX_CHARACTERS} characters.`);
    return id;
  }
  return undefined;
}
