import { isUtf8 } from "node:buffer";
import { refuse } from "../../core/errors.ts";
import { valueAtPath } from "../../core/json.ts";
import { KEY_MAX_CHARACTERS } from "../../core/limits.ts";
import type { WebhookConfig } from "../../core/webhooks/config.ts";

const CREDENTIAL_HEADERS = new Set(["authorization", "proxy-authorization", "cookie", "cf-access-jwt-assertion"]);
const DELIVERY_HEADERS = [
  "webhook-id",
  "x-github-delivery",
  "x-shopify-webhook-id",
  "linear-delivery",
  "idempotency-key",
];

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
  const isForm = mediaType === "application/x-www-form-urlencoded";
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

export function payloadOf(request: Request, name: string, token: string, bytes: Uint8Array): WebhookPayload {
  // A proxy may repeat the URL, and with it the token, in a header of its own.
  const headers = [...request.headers].filter(
    ([header, value]) => !CREDENTIAL_HEADERS.has(header) && !value.includes(token),
  );
  const contentType = request.headers.get("content-type");
  const query = request.url.includes("?") ? fieldsOf(new URL(request.url).searchParams) : {};
  const payload = { name, headers: Object.fromEntries(headers), query, contentType, body: bodyOf(bytes, contentType) };
  return isUtf8(bytes) ? payload : { ...payload, bodyBase64: Buffer.from(bytes).toString("base64") };
}

export function deliveryIdOf(payload: WebhookPayload, { deliveryId: path }: WebhookConfig): string | undefined {
  const found = path
    ? valueAtPath(payload, path.startsWith("headers.") ? path.toLowerCase() : path)
    : DELIVERY_HEADERS.map((header) => payload.headers[header]).find(Boolean);
  const id = Number.isSafeInteger(found) ? String(found) : found;
  if (typeof id !== "string" || id === "") return undefined;
  if (id.length > KEY_MAX_CHARACTERS)
    refuse("invalid_request", `The delivery id is over ${KEY_MAX_CHARACTERS} characters.`);
  return id;
}
