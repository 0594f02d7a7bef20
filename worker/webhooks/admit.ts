// The door of a webhook: a request is refused, or answered as a handshake, or let in as a delivery.
import { refuse } from "../../core/errors.ts";
import type { WebhookRoute } from "../../core/routing.ts";
import { passes } from "../../core/triggers/where.ts";
import type { Handshake } from "../../core/webhooks/presets.ts";
import { isSignature, senderOf, signedHeadersOf } from "../../core/webhooks/sender.ts";
import type { ParsedBody } from "./body.ts";
import { deliveryIdOf, payloadOf, textAt, type WebhookPayload } from "./payload.ts";
import { hmacOf, readingsOf, type Secret, type SignedRequest } from "./signed-content.ts";
import { verifySender, verifyToken } from "./verify.ts";

const CHALLENGE_MAX_CHARACTERS = 4096;

/** Whoever sends the text chooses it, so no browser may take it for a page or a script. */
const AS_PLAIN_TEXT = {
  "content-type": "text/plain; charset=utf-8",
  "x-content-type-options": "nosniff",
  "content-security-policy": "sandbox",
  "cache-control": "no-store",
};

export type Admission =
  | { handshake: Response }
  | {
      handshake?: undefined;
      payload: WebhookPayload;
      deliveryId: string | undefined;
      /** What this sender must get in place of 202, once the delivery is durable. */
      acknowledgment: Response | undefined;
    };

const testKeys = new WeakMap<Request, string>();

/** For a test delivery made in this isolate, to a webhook whose sender alone has the private key. */
export function checkWithTestKey(request: Request, publicKey: string): void {
  testKeys.set(request, publicKey);
}

export function admit(
  webhook: Pick<WebhookRoute, "config" | "token" | "secrets">,
  request: Request,
  body: Uint8Array,
  publicUrl: string,
  nowMs: number,
  multipart?: ParsedBody,
): Admission {
  const { config, secrets } = webhook;
  const { method, headers } = request;
  const sender = senderOf(config);
  const secretOf = (name = ""): Secret => ({ name, value: secrets.get(name) });
  const secret = secretOf(config.verify?.secret);
  secret.value = testKeys.get(request) ?? secret.value;
  const signed: SignedRequest = { url: request.url.replace(/^\w+:\/\/[^/]*/, () => publicUrl), headers, body };
  let parsed: WebhookPayload | undefined;
  const payload = (): WebhookPayload => (parsed ??= payloadOf(request, webhook, multipart ?? body));
  const matches = ({ when }: Handshake): boolean => passes(when, { method, ...payload() });

  const withToken = sender.handshakes.find((handshake) => handshake.token && matches(handshake));
  if (withToken?.token) {
    verifyToken(withToken.token, secretOf(withToken.token.secret), signed);
    return { handshake: answerOf(withToken, payload(), secret) };
  }
  if (method !== "POST") {
    // A GET has no body to sign, and so senders do not.
    const handshake = method === "GET" && body.length === 0 ? sender.handshakes.find(matches) : undefined;
    if (!handshake) refuse("method_not_allowed", `A webhook takes POST, not ${method}.`, { allow: ["POST"] });
    if (config.verify?.scheme === "token") verifySender(sender, secret, signed, nowMs);
    return { handshake: answerOf(handshake, payload(), secret) };
  }

  const proof = config.verify && verifySender(sender, secret, signed, nowMs);
  const handshake = sender.handshakes.find(matches);
  if (handshake) return { handshake: answerOf(handshake, payload(), secret) };
  // An id that the signature covers comes first: a replay could bring another in a header that it does not.
  const signedId =
    proof && isSignature(proof) && !config.deliveryId ? signedHeadersOf(proof).find(isIdHeader) : undefined;
  const wanted = sender.acknowledgment;
  return {
    payload: payload(),
    deliveryId: deliveryIdOf(payload(), signedId ? [`headers.${signedId}`] : sender.deliveryId, body),
    acknowledgment: wanted?.userAgent.test(headers.get("user-agent") ?? "")
      ? new Response(wanted.body, { status: wanted.status, headers: { "content-type": wanted.contentType } })
      : undefined,
  };
}

function isIdHeader(name: string): boolean {
  return /^(?:webhook|svix)-id$/i.test(name);
}

function answerOf({ answer }: Handshake, payload: WebhookPayload, secret: Secret): Response {
  if ("status" in answer)
    return new Response(JSON.stringify(answer.json), {
      status: answer.status,
      headers: { "content-type": "application/json" },
    });
  const path = "echo" in answer ? answer.echo : answer.sign;
  const text = textAt(payload, path) ?? refuse("invalid_request", `The handshake has no text at ${path}.`);
  if (text.length > CHALLENGE_MAX_CHARACTERS)
    refuse("invalid_request", `The handshake's ${path} is over ${CHALLENGE_MAX_CHARACTERS} characters.`);
  if ("echo" in answer) return new Response(text, { headers: AS_PLAIN_TEXT });
  // The answer is made with the key that signs deliveries, so the text must be nothing that a delivery's could be.
  if (!/^[\w+/=-]+$/.test(text)) refuse("invalid_request", `The handshake's ${path} is not a plain token.`);
  const encryptedToken = hmacOf({ algorithm: "sha256", encoding: "hex" }, readingsOf(secret)[0], [text]);
  return Response.json({ plainToken: text, encryptedToken });
}
