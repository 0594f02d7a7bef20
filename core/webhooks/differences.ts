import { isDeepStrictEqual } from "node:util";
import type { WebhookConfig } from "./config.ts";

const SHARED_OPTIONS = ["verify", "respond", "deliveryId", "maxBodyBytes"] as const;

/** The options that keep two bindings from sharing one webhook. */
export function differencesOf(one: WebhookConfig, other: WebhookConfig): string[] {
  return SHARED_OPTIONS.filter((key) => !isDeepStrictEqual(one[key], other[key]));
}
