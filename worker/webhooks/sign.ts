// Does to a request what its sender would. What comes of it must never leave the Worker: it may hold the secret.
import { generateKeyPairSync, sign } from "node:crypto";
import { sha256Hex } from "../../core/ids.ts";
import type { Proof, Signature } from "../../core/webhooks/presets.ts";
import { isSignature } from "../../core/webhooks/sender.ts";
import {
  BODY_DIGEST_PARAMETER,
  contentOf,
  FORM_TYPE,
  hmacOf,
  keysOf,
  readingsOf,
  rejectSecret,
  type Secret,
  type SignedRequest,
  withoutPrefix,
} from "./signed-content.ts";

export interface Signed extends SignedRequest {
  /** What to check it with in place of the secret, where that is a public key whose other half only the sender has. */
  publicKey?: string;
}

function withParameter(url: string, name: string, value: string): string {
  return `${url}?${new URLSearchParams([[name, value]])}`;
}

/** Changes no other byte. */
export function withTimestamp(body: string, field: string, nowMs: number): string {
  const stamp = `"${field}":${nowMs}`;
  const existing = new RegExp(`"${field}"\\s*:\\s*\\d+`, "g");
  if (existing.test(body)) return body.replace(existing, stamp);
  return body.replace(/^\s*\{(\s*\})?/, (_, end) => (end ? `{${stamp}}` : `{${stamp},`));
}

function withSignature(signature: Signature, secret: Secret, unsigned: SignedRequest, nowMs: number): Signed {
  const { algorithm, encoding, header, prefix, timestamp: clock } = signature;
  const [key] = keysOf(signature, secret);
  const request: Signed = { ...unsigned, headers: new Headers(unsigned.headers) };
  if (signature.content.includes("{form}") && !request.headers.get("content-type")?.startsWith(FORM_TYPE))
    request.url = withParameter(request.url, BODY_DIGEST_PARAMETER, sha256Hex(request.body));
  const timestamp = String(Math.floor(nowMs / 1000));
  const parts: string[] = [];
  if (clock && "header" in clock) {
    if (clock.header.toLowerCase() === header.toLowerCase()) parts.push(clock.prefix + timestamp);
    else request.headers.set(clock.header, clock.prefix + timestamp);
  }
  const content = contentOf(signature, request, timestamp);
  if (algorithm === "ed25519") {
    const { publicKey, privateKey } = generateKeyPairSync("ed25519");
    request.publicKey = Buffer.from(publicKey.export({ format: "jwk" }).x ?? "", "base64url").toString("hex");
    parts.push(sign(null, Buffer.concat(content), privateKey).toString("hex"));
  } else parts.push(prefix + hmacOf({ algorithm, encoding }, key, content));
  request.headers.set(header, parts.join(signature.separator));
  return request;
}

export function signAs(proof: Proof, secret: Secret, request: SignedRequest, nowMs: number): Signed {
  if (isSignature(proof)) return withSignature(proof, secret, request, nowMs);
  const { header, query = "", prefix } = proof;
  const [value] = readingsOf(secret);
  const token = prefix + (withoutPrefix(value, prefix) || value);
  if (!header) return { ...request, url: withParameter(request.url, query, token) };
  if (!/^[ -~]+$/.test(token)) rejectSecret(secret, "holds characters that a header cannot");
  const headers = new Headers(request.headers);
  headers.set(header, token);
  return { ...request, headers };
}
