// A webhook's config and its preset, joined into one description of what its sender does.
import type { WebhookConfig } from "./config.ts";
import { type Handshake, metaHandshake, PRESETS, type Preset, type Proof, type Signature } from "./presets.ts";

const USUAL_DELIVERY_IDS = [
  "headers.webhook-id",
  "headers.x-github-delivery",
  "headers.x-shopify-webhook-id",
  "headers.linear-delivery",
  "headers.idempotency-key",
];

export interface Sender extends Preset {
  handshakes: Handshake[];
  /** Where signatures and tokens travel. Header names are in lower case. */
  credentials: { headers: Set<string>; parameters: string[] };
}

export function isSignature(proof: Proof): proof is Signature {
  return "algorithm" in proof;
}

/** The names of the headers that a signature covers, besides its timestamp's. */
export function signedHeadersOf({ content }: Signature): string[] {
  return Array.from(content.matchAll(/\{header:([^}]*)\}/g), ([, name = ""]) => name);
}

function presetOf({ verify }: WebhookConfig): Preset {
  if (!verify) return { proofs: [], deliveryId: USUAL_DELIVERY_IDS };
  if (verify.scheme === "hmac" || verify.scheme === "token")
    return { proofs: [verify], deliveryId: USUAL_DELIVERY_IDS };
  if (verify.scheme === "meta") return { ...PRESETS.meta, handshakes: [metaHandshake(verify.verifyToken)] };
  return PRESETS[verify.scheme];
}

function describeSender(config: WebhookConfig): Sender {
  const preset = presetOf(config);
  const handshakes: Handshake[] = [
    ...(preset.handshakes ?? []),
    ...(config.respond ?? []).map(({ when, token, echo }) => ({ when, token, answer: { echo } })),
  ];
  const places = [...preset.proofs, ...handshakes.flatMap(({ token }) => token ?? [])];
  return {
    ...preset,
    handshakes,
    deliveryId: config.deliveryId ? [config.deliveryId] : preset.deliveryId,
    credentials: {
      headers: new Set(places.flatMap(({ header }) => header?.toLowerCase() ?? [])),
      parameters: places.flatMap((place) => (isSignature(place) ? [] : (place.query ?? []))),
    },
  };
}

const senders = new WeakMap<WebhookConfig, Sender>();

export function senderOf(config: WebhookConfig): Sender {
  const sender = senders.get(config) ?? describeSender(config);
  senders.set(config, sender);
  return sender;
}
