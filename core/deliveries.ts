// A delivery is one request to a webhook. Its entry in the log is made by a shard, in the commit that acts on it.
import type { ErrorCode } from "./errors.ts";
import type { DeliveryAction, DeliveryOutcome, DeliveryRequestView } from "./operations/deliveries.ts";

/** Unless the organization keeps its runs for less. An entry never outlives the run that holds its body. */
export const DELIVERY_RETENTION_DAYS = 30;

/** Of one webhook's refusals with one code, and of its handshakes, more in a window are only counted. */
export const CAPPED_MAX_ENTRIES = 20;
export const CAPPED_WINDOW_MS = 3_600_000;

/** What the edge knows of a request before any shard has seen it. */
export interface Arrival {
  /** Sorts by time. */
  id: string;
  /** The name in its URL. */
  route: string;
  memberId?: string;
  method?: string;
  senderId?: string;
  /** Whether a signature or a token of the sender's was checked and right. */
  isVerified?: boolean;
  replay?: { of: string; by: string };
  /** For one whose input is not kept. */
  excerpt?: DeliveryRequestView;
}

export interface Verdict {
  outcome: DeliveryOutcome;
  refusal?: { code: ErrorCode; message: string; details?: { retryAfterSeconds: number } };
  duplicateOf?: string;
  actions: DeliveryAction[];
}

export interface DeliveryEntry extends Arrival, Verdict {
  /** Set on an entry that stands for that many requests past the cap. */
  count?: number;
}

const ID_PREFIX = "dlv_";
let sequence = 0;

/** Sorts after the id of every delivery before that time, and before all others. */
export function deliveryIdBoundAt(atMs: number): string {
  return ID_PREFIX + Math.max(0, Math.floor(atMs)).toString(16).padStart(12, "0");
}

export function newDeliveryId(nowMs: number): string {
  const order = (sequence++ % 0x10000).toString(16).padStart(4, "0");
  return deliveryIdBoundAt(nowMs) + order + crypto.randomUUID().slice(-12);
}

export function isDeliveryId(id: string): boolean {
  return /^dlv_[0-9a-f]{28}$/.test(id);
}

export function timeOfDelivery(id: string): number {
  return Number.parseInt(id.slice(ID_PREFIX.length, ID_PREFIX.length + 12), 16);
}

/** A member's route is the webhook's name, a tilde and more. */
export function webhookOfRoute(route: string): string {
  return route.split("~", 1)[0] ?? "";
}

/** The run whose input is this delivery's, so that the log needs no copy. */
export function runWithInputOf(actions: DeliveryAction[]): string | undefined {
  return actions.find(({ action }) => action === "started")?.runId;
}
