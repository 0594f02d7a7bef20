// Each sender's signing, by its own library or else from its documentation. None of it uses Foldwork's code.
import { createHash, createHmac, generateKeyPairSync, sign } from "node:crypto";
import { sign as signAsGithub } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";

export interface Sent {
  headers: Record<string, string>;
  query?: string;
}

export interface TestSender {
  scheme: string;
  secret: string;
  /** How old a request may be. Absent if it has no time. */
  seconds?: number;
  sign(body: string, atSeconds: number, url: string): Sent | Promise<Sent>;
}

const hex = (key: string, text: string) => createHmac("sha256", key).update(text).digest("hex");
const KEY = "a-key-0123456789";
const WHSEC = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const discordKeys = generateKeyPairSync("ed25519");

function standard(scheme: string, brand: string): TestSender {
  return {
    scheme,
    secret: WHSEC,
    seconds: 300,
    sign: (body, at) => ({
      headers: {
        [`${brand}-id`]: "msg_1",
        [`${brand}-timestamp`]: `${at}`,
        [`${brand}-signature`]: `v1,b2xk ${new Webhook(WHSEC).sign("msg_1", new Date(at * 1000), body)}`,
      },
    }),
  };
}

export const SENDERS = {
  github: {
    scheme: "github",
    secret: KEY,
    sign: async (body) => ({ headers: { "x-hub-signature-256": await signAsGithub(KEY, body) } }),
  },
  slack: {
    scheme: "slack",
    secret: KEY,
    seconds: 300,
    sign: (body, at) => ({
      headers: { "x-slack-request-timestamp": `${at}`, "x-slack-signature": `v0=${hex(KEY, `v0:${at}:${body}`)}` },
    }),
  },
  stripe: {
    scheme: "stripe",
    secret: WHSEC,
    seconds: 300,
    sign: (payload, timestamp) => ({
      headers: { "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload, timestamp, secret: WHSEC }) },
    }),
  },
  shopify: {
    scheme: "shopify",
    secret: KEY,
    sign: (body) => ({ headers: { "x-shopify-hmac-sha256": createHmac("sha256", KEY).update(body).digest("base64") } }),
  },
  standard: standard("standard", "webhook"),
  svix: standard("standard", "svix"),
  gitlab: standard("gitlab", "webhook"),
  linear: {
    scheme: "linear",
    secret: KEY,
    seconds: 60,
    sign: (body) => ({ headers: { "linear-signature": hex(KEY, body) } }),
  },
  twilio: {
    scheme: "twilio",
    secret: KEY,
    sign: (body, _at, url) => {
      const query = `?bodySHA256=${createHash("sha256").update(body).digest("hex")}`;
      return {
        query,
        headers: {
          "x-twilio-signature": createHmac("sha1", KEY)
            .update(url + query)
            .digest("base64"),
        },
      };
    },
  },
  meta: {
    scheme: "meta",
    secret: KEY,
    sign: (body) => ({ headers: { "x-hub-signature-256": `sha256=${hex(KEY, body)}` } }),
  },
  discord: {
    scheme: "discord",
    secret: discordKeys.publicKey.export({ format: "der", type: "spki" }).subarray(-32).toString("hex"),
    seconds: 300,
    sign: (body, at) => ({
      headers: {
        "x-signature-timestamp": `${at}`,
        "x-signature-ed25519": sign(null, Buffer.from(at + body), discordKeys.privateKey).toString("hex"),
      },
    }),
  },
  zoom: {
    scheme: "zoom",
    secret: KEY,
    seconds: 300,
    sign: (body, at) => ({
      headers: { "x-zm-request-timestamp": `${at}`, "x-zm-signature": `v0=${hex(KEY, `v0:${at}:${body}`)}` },
    }),
  },
} satisfies Record<string, TestSender>;

/** Parsing it and writing it out again would change its bytes in four ways. */
export function awkwardBody(atSeconds: number): string {
  return `{\n\t"id": "evt_1",\n  "text": "caf\\u00e9 \\/ 🚀",\n  "webhookTimestamp": ${atSeconds * 1000}\n}\n`;
}
