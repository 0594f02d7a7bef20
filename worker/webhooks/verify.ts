// Checks a sender's signature over the raw bytes. A vendor's preset is the generic scheme with its fields filled in.
import { createHmac, timingSafeEqual } from "node:crypto";
import { refuse } from "../../core/errors.ts";
import { HmacScheme, type Verification } from "../../core/webhooks/config.ts";

export interface SignedRequest {
  headers: Pick<Headers, "get">;
  body: Uint8Array;
}

const GITHUB = HmacScheme.parse({ scheme: "hmac", secret: "_", header: "X-Hub-Signature-256", prefix: "sha256=" });

export function isSameSecret(given: Uint8Array, expected: Uint8Array): boolean {
  return given.length === expected.length && timingSafeEqual(given, expected);
}

export function verifySignature(
  verification: Verification,
  secret: string | undefined,
  request: SignedRequest,
  nowMs: number,
): void {
  const scheme = verification.scheme === "github" ? GITHUB : verification;
  const key = Buffer.from(withoutPrefix(secret ?? "", scheme.secretPrefix) ?? secret ?? "", scheme.secretEncoding);
  // Anyone could sign with an empty key.
  if (key.length === 0) {
    const state = secret ? `is not ${scheme.secretEncoding}` : "is not set";
    reject(`The signature cannot be checked, because the project's secret ${verification.secret} ${state}.`);
  }
  const signatures = valuesOf(request, scheme, "signature");
  const timestamp = scheme.timestamp && freshTimestamp(request, scheme.timestamp, nowMs);

  const hmac = createHmac(scheme.algorithm, key);
  for (const part of scheme.content.split(/(\{[^}]*\})/)) {
    if (part === "{body}") hmac.update(request.body);
    else if (part === "{timestamp}") hmac.update(timestamp ?? "");
    else hmac.update(part.startsWith("{header:") ? headerOf(request, part.slice("{header:".length, -1)) : part);
  }
  const expected = Buffer.from(canonical(hmac.digest(scheme.encoding), scheme));
  if (!signatures.some((signature) => isSameSecret(Buffer.from(canonical(signature, scheme)), expected))) {
    reject(
      `The signature in ${scheme.header} does not match. Sign the exact bytes of the body with the secret ${verification.secret}.`,
    );
  }
}

function reject(reason: string): never {
  refuse("invalid_signature", reason);
}

/** Compared as text, since decoders pass over trailing rubbish. */
function canonical(signature: string, { encoding }: HmacScheme): string {
  return encoding === "hex" ? signature.toLowerCase() : signature.replace(/={1,2}$/, "");
}

function withoutPrefix(text: string, prefix: string): string | undefined {
  return text.startsWith(prefix) ? text.slice(prefix.length) : undefined;
}

function headerOf({ headers }: SignedRequest, name: string): string {
  return headers.get(name) ?? reject(`The request has no ${name} header, which its signature needs.`);
}

function valuesOf(
  request: SignedRequest,
  { header, prefix, separator }: Pick<HmacScheme, "header" | "prefix" | "separator">,
  what: string,
): string[] {
  const text = headerOf(request, header);
  const values = (separator ? text.split(separator) : [text]).flatMap(
    (part) => withoutPrefix(part.trim(), prefix) ?? [],
  );
  return values.length > 0 ? values : reject(`The ${header} header has no ${what} that starts with "${prefix}".`);
}

function freshTimestamp(request: SignedRequest, settings: NonNullable<HmacScheme["timestamp"]>, nowMs: number): string {
  const [timestamp = ""] = valuesOf(request, settings, "timestamp");
  if (!/^\d{1,15}(\.\d+)?$/.test(timestamp)) reject(`The timestamp in ${settings.header} is not a count of seconds.`);
  const skewSeconds = Math.abs(nowMs / 1000 - Number(timestamp));
  if (skewSeconds > settings.toleranceSeconds) {
    reject(
      `The signature's timestamp is ${Math.round(skewSeconds)} s from now, and at most ${settings.toleranceSeconds} s is allowed.`,
    );
  }
  return timestamp;
}
