// The installation's VAPID key (RFC 8292), which is made when it is first wanted.
import type { VapidKeys } from "@block65/webcrypto-web-push";
import { query } from "../../core/database.ts";
import { directoryOf } from "../../core/placement.ts";
import { pushKeys, pushSubscriptions } from "../../core/schema/directory-push.ts";
import { type ResealCount, sealerOf } from "../../core/sealing.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { ResealContext } from "../secrets/reseal-steps.ts";
import { resealColumn } from "../sign-in/reseal.ts";

const KEY_ID = "vapid";

const purposeOfKey = (id: string): string => `push key ${id}`;
export const purposeOfTarget = (subscriptionId: string): string => `push subscription ${subscriptionId}`;

async function newKey(env: Env): Promise<typeof pushKeys.$inferInsert> {
  const { subtle } = crypto;
  const pair = (await subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"])) as CryptoKeyPair;
  const { d } = (await subtle.exportKey("jwk", pair.privateKey)) as JsonWebKey;
  return {
    id: KEY_ID,
    publicKey: Buffer.from((await subtle.exportKey("raw", pair.publicKey)) as ArrayBuffer).toString("base64url"),
    sealedPrivateKey: sealerOf(env).seal(String(d), purposeOfKey(KEY_ID)),
  };
}

export async function vapidKeysOf(env: Env): Promise<VapidKeys & { publicKey: string }> {
  const directory = directoryOf(env);
  const [stored] = await query(directory.select().from(pushKeys));
  if (stored) {
    const privateKey = sealerOf(env).open(stored.sealedPrivateKey, purposeOfKey(stored.id));
    return { subject: env.PUBLIC_URL.replace(/^http:/, "https:"), publicKey: stored.publicKey, privateKey };
  }
  // Of two that race, both go on with the one that was stored.
  await query(
    directory
      .insert(pushKeys)
      .values(await newKey(env))
      .onConflictDoNothing(),
  );
  return vapidKeysOf(env);
}

export const resealPushKeys = (context: ResealContext): Promise<ResealCount> =>
  resealColumn(context, pushKeys.id, pushKeys.sealedPrivateKey, purposeOfKey);

export const resealPushSubscriptions = (context: ResealContext): Promise<ResealCount> =>
  resealColumn(context, pushSubscriptions.id, pushSubscriptions.sealedTarget, purposeOfTarget);
