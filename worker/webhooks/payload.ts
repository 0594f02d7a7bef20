import { isUtf8 } from "node:buffer";
import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { valueAtPath } from "../../core/json.ts";
import { KEY_MAX_CHARACTERS } from "../../core/limits.ts";
import type { WebhookRoute } from "../../core/routing.ts";
import { senderOf } from "../../core/webhooks/sender.ts";
import { FORM_TYPE } from "./signed-content.ts";

const CREDENTIAL_HEADERS = new Set([
  "authorization",
  "proxy-authorization",
  "cookie",
  "cf-access-jwt-assertion",
  "x-hub-signature",
]);

type Fields = Record<string, string | string[]>;

export interface WebhookPayload {
  name: string;
  headers: Record<string, string>;
  query: Fields;
  contentType: string | null;
  body: unknown;
  /** Only for a body that is not UTF-8, whose text has lost something. */
  bodyBase64?: string;
}

/** A name that is repeated gives a list. */
function fieldsOf(parameters: URLSearchParams): Fields {
  return Object.fromEntries(
    Array.from(
      Map.groupBy(parameters, ([name]) => name),
      ([name, pairs]) => [name, pairs.length === 1 ? (pairs[0]?.[1] ?? "") : pairs.map(([, value]) => value)],
    ),
  );
}

/** Senders such as Shopify have ids that a number would round to another. */
function keepLargeIntegers(_key: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? source : value;
}

function bodyOf(bytes: Uint8Array, contentType: string | null): unknown {
  const text = new TextDecoder().decode(bytes);
  const mediaType = contentType?.split(";")[0]?.trim().toLowerCase();
  const isForm = mediaType === FORM_TYPE;
  // curl labels whatever it sends as a form, and fetch labels it as text.
  if (/[/+]json$/.test(mediaType ?? "") || /^\s*[{[]/.test(text)) {
    try {
      return JSON.parse(text, /\d{16}/.test(text) ? keepLargeIntegers : undefined);
    } catch {
      // The sender's bytes reach the workflow all the same, as a form or as text.
    }
  }
  return isForm ? fieldsOf(new URLSearchParams(text)) : text;
}

/** What would let a reader of the run's input send deliveries of their own is left out. */
export function payloadOf(
  request: Request,
  { config, token }: Pick<WebhookRoute, "config" | "token">,
  bytes: Uint8Array,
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
  const payload = {
    name: config.name,
    headers: Object.fromEntries(headers),
    query: parameters ? fieldsOf(parameters) : {},
    contentType,
    body: bodyOf(bytes, contentType),
  };
  return isUtf8(bytes) ? payload : { ...payload, bodyBase64: Buffer.from(bytes).toString("base64") };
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
