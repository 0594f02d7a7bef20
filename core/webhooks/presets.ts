// What each sender does, as data. Checking a delivery and signing a test one both read it.
import type { Where } from "../triggers/where.ts";
import type { HmacScheme, PresetName, SharedToken } from "./config.ts";

type HeaderTimestamp = NonNullable<HmacScheme["timestamp"]>;

/** The `hmac` scheme, with what only presets need: `content` may also use Twilio's `{url}` and `{form}`. */
export interface Signature extends Omit<HmacScheme, "scheme" | "secret" | "algorithm" | "timestamp"> {
  algorithm: HmacScheme["algorithm"] | "ed25519";
  timestamp?: HeaderTimestamp | { bodyField: string; toleranceSeconds: number };
  /** The start of every key of this sender's, which is put back if it was left off. */
  keyPrefix?: string;
}

/** One way for a request to show who sent it. */
export type Proof = Signature | Omit<SharedToken, "secret">;

export interface Handshake {
  when: Where;
  /** In place of the sender's proof. */
  token?: SharedToken;
  answer: { echo: string } | { sign: string } | { status: 200 | 204; json?: unknown };
}

/** For a sender that takes 202 or our JSON for a failure. Other clients still get the ids of their runs. */
export interface Acknowledgment {
  userAgent: RegExp;
  status: 200 | 204;
  contentType: string;
  body?: string;
}

export interface Preset {
  /** Any one will do. A test delivery uses the first. */
  proofs: Proof[];
  /** The first of these paths that has a value. "body" is the digest of the whole body. */
  deliveryId: string[];
  handshakes?: Handshake[];
  acknowledgment?: Acknowledgment;
  /** Which of the sender's values the secret is, in the sender's words. */
  secretLabel?: string;
}

function signature(fields: Pick<Signature, "header"> & Partial<Signature>): Signature {
  return {
    algorithm: "sha256",
    encoding: "hex",
    prefix: "",
    secretEncoding: "utf8",
    secretPrefix: "",
    content: "{body}",
    ...fields,
  };
}

function timestampIn(header: string): HeaderTimestamp {
  return { header, prefix: "", toleranceSeconds: 300 };
}

function standardSignature(brand: string): Signature {
  return signature({
    header: `${brand}-signature`,
    encoding: "base64",
    prefix: "v1,",
    separator: " ",
    secretEncoding: "base64",
    secretPrefix: "whsec_",
    content: `{header:${brand}-id}.{timestamp}.{body}`,
    timestamp: timestampIn(`${brand}-timestamp`),
  });
}

function v0Signature(header: string, timestampHeader: string): Signature {
  return signature({
    header,
    prefix: "v0=",
    content: "v0:{timestamp}:{body}",
    timestamp: timestampIn(timestampHeader),
  });
}

function emptyOk(userAgent: RegExp): Acknowledgment {
  return { userAgent, status: 200, contentType: "text/plain" };
}

const HUB_SIGNATURE = signature({ header: "X-Hub-Signature-256", prefix: "sha256=" });

export const PRESETS: Record<PresetName, Preset> = {
  github: { proofs: [HUB_SIGNATURE], deliveryId: ["headers.x-github-delivery"] },
  slack: {
    proofs: [v0Signature("X-Slack-Signature", "X-Slack-Request-Timestamp")],
    deliveryId: ["body.event_id", "body"],
    handshakes: [{ when: { body: { type: "url_verification" } }, answer: { echo: "body.challenge" } }],
    acknowledgment: emptyOk(/^Slackbot/),
    secretLabel: "the app's signing secret",
  },
  stripe: {
    proofs: [
      signature({
        header: "Stripe-Signature",
        prefix: "v1=",
        separator: ",",
        content: "{timestamp}.{body}",
        timestamp: { ...timestampIn("Stripe-Signature"), prefix: "t=", separator: "," },
        keyPrefix: "whsec_",
      }),
    ],
    deliveryId: ["body.id", "body"],
    secretLabel: "this endpoint's signing secret (whsec_…), not an API key",
  },
  shopify: {
    proofs: [signature({ header: "X-Shopify-Hmac-SHA256", encoding: "base64" })],
    deliveryId: ["headers.x-shopify-webhook-id"],
    secretLabel: "the app's client secret, or the key on the store's webhooks page",
  },
  standard: {
    proofs: [standardSignature("webhook"), standardSignature("svix")],
    deliveryId: ["headers.webhook-id", "headers.svix-id"],
    secretLabel: "this endpoint's signing secret (whsec_…)",
  },
  linear: {
    proofs: [
      signature({ header: "Linear-Signature", timestamp: { bodyField: "webhookTimestamp", toleranceSeconds: 60 } }),
    ],
    deliveryId: ["headers.linear-delivery"],
    acknowledgment: emptyOk(/^Linear-Webhook/),
    secretLabel: "the webhook's signing secret",
  },
  twilio: {
    proofs: [
      signature({ header: "X-Twilio-Signature", algorithm: "sha1", encoding: "base64", content: "{url}{form}" }),
    ],
    deliveryId: ["headers.i-twilio-idempotency-token"],
    acknowledgment: { userAgent: /^TwilioProxy/, status: 200, contentType: "text/xml", body: "<Response/>" },
    secretLabel: "the account's primary auth token, not an API key",
  },
  meta: {
    proofs: [HUB_SIGNATURE],
    deliveryId: ["body"],
    acknowledgment: emptyOk(/facebook|fb\.me/),
    secretLabel: "the app secret, not the verify token",
  },
  discord: {
    proofs: [
      signature({
        header: "X-Signature-Ed25519",
        algorithm: "ed25519",
        secretEncoding: "hex",
        content: "{timestamp}{body}",
        timestamp: timestampIn("X-Signature-Timestamp"),
      }),
    ],
    deliveryId: ["body.id", "body"],
    handshakes: [
      // Type 1 is a ping among interactions, and an event among webhook events.
      { when: { body: { type: 1, event: { $exists: false } } }, answer: { status: 200, json: { type: 1 } } },
      { when: { body: { type: 0 } }, answer: { status: 204 } },
    ],
    acknowledgment: { userAgent: /^Discord/, status: 204, contentType: "application/json" },
    secretLabel: "the application's public key",
  },
  zoom: {
    proofs: [v0Signature("x-zm-signature", "x-zm-request-timestamp")],
    deliveryId: ["body"],
    handshakes: [{ when: { body: { event: "endpoint.url_validation" } }, answer: { sign: "body.payload.plainToken" } }],
    acknowledgment: emptyOk(/^Zoom Marketplace/),
    secretLabel: "the app's secret token",
  },
  gitlab: {
    proofs: [{ header: "X-Gitlab-Token", prefix: "" }, standardSignature("webhook")],
    deliveryId: ["headers.idempotency-key"],
    secretLabel: "the webhook's secret token or its signing token",
  },
};

export function metaHandshake(verifyToken: string): Handshake {
  return {
    when: { method: "GET", query: { "hub.mode": "subscribe" } },
    token: { secret: verifyToken, query: "hub.verify_token", prefix: "" },
    answer: { echo: "query.hub.challenge" },
  };
}
