// What a signature covers, and the key that makes it: the parts that checking and signing share.
import { createHmac } from "node:crypto";
import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import type { HmacScheme } from "../../core/webhooks/config.ts";
import type { Signature } from "../../core/webhooks/presets.ts";

export interface SignedRequest {
  /** As the sender has it, whatever proxies lie between. */
  url: string;
  headers: Headers;
  body: Uint8Array;
}

export interface Secret {
  name: string;
  value: string | undefined;
}

export const FORM_TYPE = "application/x-www-form-urlencoded";
export const BODY_DIGEST_PARAMETER = "bodySHA256";

const ENCODED = { hex: /^(?:[0-9a-f]{2})+$/i, base64: /^[\w+/-]{2,}={0,2}$/, utf8: /./s };

export function reject(reason: string): never {
  refuse("invalid_signature", reason);
}

export function rejectSecret({ name }: Secret, state: string): never {
  reject(`The request cannot be checked, because the project's secret ${name} ${state}.`);
}

/** The value without the space that pasting adds, and then as it is, since a sender may have been given that too. */
export function readingsOf(secret: Secret): [string, ...string[]] {
  const { value = "" } = secret;
  const trimmed = value.trim();
  // Anyone could sign with an empty key.
  if (trimmed === "") rejectSecret(secret, "is not set");
  return trimmed === value ? [value] : [trimmed, value];
}

export function withoutPrefix(text: string, prefix: string): string | undefined {
  return text.startsWith(prefix) ? text.slice(prefix.length) : undefined;
}

/** The likeliest first. */
export function keysOf(signature: Signature, secret: Secret): [Buffer, ...Buffer[]] {
  const { secretPrefix, secretEncoding, keyPrefix = "" } = signature;
  const [key, ...others] = readingsOf(secret)
    .map((text) => withoutPrefix(text, secretPrefix) ?? text)
    .flatMap((text) => (text.startsWith(keyPrefix) ? [text] : [keyPrefix + text, text]))
    // Node's decoders pass over what they cannot read, which would give a shorter key.
    .filter((text) => ENCODED[secretEncoding].test(text))
    .map((text) => Buffer.from(text, secretEncoding));
  if (key) return [key, ...others];
  const form = secretEncoding === "utf8" ? "a key" : secretEncoding;
  rejectSecret(secret, `is not ${form}${secretPrefix && `, with or without "${secretPrefix}" before it`}`);
}

export function headerOf({ headers }: SignedRequest, name: string): string {
  return headers.get(name) ?? reject(`The request has no ${name} header.`);
}

/** Twilio signs a form's fields in order. Any other body is covered by its digest in the URL. */
function formTextOf({ url, headers, body }: SignedRequest): string {
  const digest = new URL(url).searchParams.get(BODY_DIGEST_PARAMETER);
  if (digest !== null) {
    if (digest !== sha256Hex(body)) reject(`The body does not match the ${BODY_DIGEST_PARAMETER} in the URL.`);
    return "";
  }
  if (body.length > 0 && !headers.get("content-type")?.toLowerCase().startsWith(FORM_TYPE))
    reject(`The body is not a form, and the URL has no ${BODY_DIGEST_PARAMETER}, so the signature does not cover it.`);
  const fields = Map.groupBy(new URLSearchParams(new TextDecoder().decode(body)), ([name]) => name);
  return [...fields.keys()]
    .sort()
    .flatMap((name) => [...new Set(fields.get(name)?.map(([, value]) => name + value))].sort())
    .join("");
}

export function contentOf({ content }: Signature, request: SignedRequest, timestamp: string): Uint8Array[] {
  return content
    .split(/(\{[^}]*\})/)
    .filter(Boolean)
    .map((part) => {
      if (part === "{body}") return request.body;
      if (part === "{timestamp}") return Buffer.from(timestamp);
      if (part === "{url}") return Buffer.from(request.url);
      if (part === "{form}") return Buffer.from(formTextOf(request));
      return Buffer.from(part.startsWith("{header:") ? headerOf(request, part.slice("{header:".length, -1)) : part);
    });
}

export function hmacOf(
  { algorithm, encoding }: Pick<HmacScheme, "algorithm" | "encoding">,
  key: Uint8Array | string,
  content: (Uint8Array | string)[],
): string {
  const hmac = createHmac(algorithm, key);
  for (const part of content) hmac.update(part);
  return hmac.digest(encoding);
}
