// Checks a sender's proof over the raw bytes. A refusal names its cause, and never what would have passed.
import { createHash, createPublicKey, timingSafeEqual, verify } from "node:crypto";
import { Refusal } from "../../core/errors.ts";
import { valueAtPath } from "../../core/json.ts";
import type { SharedToken } from "../../core/webhooks/config.ts";
import type { Preset, Proof, Signature } from "../../core/webhooks/presets.ts";
import { isSignature } from "../../core/webhooks/sender.ts";
import {
  contentOf,
  headerOf,
  hmacOf,
  keysOf,
  readingsOf,
  reject,
  rejectSecret,
  type Secret,
  type SignedRequest,
  withoutPrefix,
} from "./signed-content.ts";

const ED25519_KEY_BYTES = 32;
/** As seconds this is in the year 5138, and as milliseconds in 1973. */
const LEAST_TIMESTAMP_MS = 1e11;

export function isSameSecret(given: Uint8Array, expected: Uint8Array): boolean {
  return given.length === expected.length && timingSafeEqual(given, expected);
}

/** Gives the proof that held. */
export function verifySender(sender: Preset, secret: Secret, request: SignedRequest, nowMs: number): Proof {
  readingsOf(secret);
  const offered = sender.proofs.filter(({ header }) => header === undefined || request.headers.has(header));
  const reasons: string[] = [];
  for (const proof of offered) {
    try {
      if (isSignature(proof)) verifySignature(proof, secret, request, nowMs, sender.secretLabel);
      else verifyToken(proof, secret, request);
      return proof;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      reasons.push(error.message);
    }
  }
  reject(reasons.join(" ") || `The request has no ${sender.proofs.map(({ header }) => header).join(" or ")} header.`);
}

export function verifyToken(place: Omit<SharedToken, "secret">, secret: Secret, request: SignedRequest): void {
  const { header, query = "", prefix } = place;
  const [value] = readingsOf(secret);
  const where = header ? `the ${header} header` : `the query parameter ${query}`;
  const text = header
    ? headerOf(request, header)
    : (new URL(request.url).searchParams.get(query) ?? reject(`The request has no query parameter ${query}.`));
  const given = withoutPrefix(text, prefix) ?? reject(`The value of ${where} does not start with "${prefix}".`);
  // Digests are of one length, so the time taken does not tell the token's.
  const digest = (token: string): Buffer => createHash("sha256").update(token).digest();
  const expected = [value, withoutPrefix(value, prefix) || value];
  if (!expected.some((token) => isSameSecret(digest(given), digest(token))))
    reject(`The token in ${where} does not match the secret ${secret.name}.${pastingHint(value)}`);
}

function verifySignature(
  signature: Signature,
  secret: Secret,
  request: SignedRequest,
  nowMs: number,
  secretLabel = "the secret that the sender signs with",
): void {
  const { header, timestamp: clock } = signature;
  const keys = keysOf(signature, secret);
  if (signature.algorithm === "ed25519" && keys[0].length !== ED25519_KEY_BYTES)
    rejectSecret(secret, "is not a public key of 64 hex digits");
  const given = valuesOf(request, signature, "signature");
  const [timestamp = ""] = clock && "header" in clock ? valuesOf(request, clock, "timestamp") : [];
  const coversUrl = signature.content.includes("{url}");
  const isSigned = (coversUrl ? withAndWithoutPort(request.url) : [request.url]).some((url) => {
    const content = contentOf(signature, { ...request, url }, timestamp);
    return keys.some((key) => isAmong(given, signature, key, content));
  });
  if (!isSigned) {
    const unchanged = coversUrl
      ? `the sender calls ${new URL(request.url).origin}`
      : "nothing on the way changes the body";
    reject(
      `The signature in ${header} does not match. Check that ${secret.name} holds ${secretLabel}, and that ${unchanged}.${pastingHint(readingsOf(secret)[0])}`,
    );
  }
  // Only now, so that this refusal says that the rest was right, and no stranger's body is parsed.
  if (clock && "header" in clock) checkFresh(timestamp, clock.header, clock.toleranceSeconds, nowMs);
  else if (clock)
    checkFresh(fieldOf(request.body, clock.bodyField), `the body's ${clock.bodyField}`, clock.toleranceSeconds, nowMs);
}

function isAmong(given: string[], { algorithm, encoding }: Signature, key: Buffer, content: Uint8Array[]): boolean {
  if (algorithm === "ed25519") {
    const jwk = { kty: "OKP", crv: "Ed25519", x: key.toString("base64url") };
    const publicKey = createPublicKey({ format: "jwk", key: jwk });
    return given.some(
      (one) => /^[0-9a-f]{128}$/i.test(one) && verify(null, Buffer.concat(content), publicKey, Buffer.from(one, "hex")),
    );
  }
  // Compared as text, since decoders pass over trailing rubbish.
  const canonical = (text: string): Buffer =>
    Buffer.from(encoding === "hex" ? text.toLowerCase() : text.replace(/={1,2}$/, ""));
  const expected = canonical(hmacOf({ algorithm, encoding }, key, content));
  return given.some((one) => isSameSecret(canonical(one), expected));
}

/** Twilio signs either. */
function withAndWithoutPort(url: string): string[] {
  const { origin, protocol, hostname, port } = new URL(url);
  const otherPort = port ? "" : protocol === "https:" ? ":443" : ":80";
  return [url, `${protocol}//${hostname}${otherPort}${url.slice(origin.length)}`];
}

function pastingHint(value: string): string {
  if (/^(["']).*\1$/s.test(value)) return " The secret was stored with quotes around it.";
  return /^[A-Z][A-Z0-9]*_[A-Z0-9_]+=[^=]/.test(value) ? ' The secret was stored with "NAME=" before it.' : "";
}

function valuesOf(
  request: SignedRequest,
  { header, prefix, separator }: Pick<Signature, "header" | "prefix" | "separator">,
  what: string,
): string[] {
  const text = headerOf(request, header);
  const values = (separator ? text.split(separator) : [text]).flatMap(
    (part) => withoutPrefix(part.trim(), prefix) ?? [],
  );
  return values.length > 0 ? values : reject(`The ${header} header has no ${what} that starts with "${prefix}".`);
}

function fieldOf(body: Uint8Array, field: string): string {
  try {
    return String(valueAtPath(JSON.parse(new TextDecoder().decode(body)), field));
  } catch {
    return "";
  }
}

function checkFresh(timestamp: string, place: string, toleranceSeconds: number, nowMs: number): void {
  if (!/^\d{1,15}(\.\d+)?$/.test(timestamp)) reject(`The timestamp in ${place} is missing, or is not a Unix time.`);
  const count = Number(timestamp);
  const ageSeconds = (nowMs - (count < LEAST_TIMESTAMP_MS ? count * 1000 : count)) / 1000;
  if (Math.abs(ageSeconds) <= toleranceSeconds) return;
  const age = `${Math.ceil(Math.abs(ageSeconds))} s ${ageSeconds > 0 ? "old" : "in the future"}`;
  reject(`The signature is right, but its timestamp is ${age}, and at most ${toleranceSeconds} s is allowed.`);
}
