// An item's ordinal is its place in source order, from 0. It ends once, and its ending never changes after that.
import { byteLength, exceedsBytes, toJsonText } from "../../json.ts";
import { formatBytes, VALUE_MAX_BYTES } from "../../limits.ts";
import { fatal } from "../settings.ts";

/** A sink gets this many records at a time, and a source is asked for this many. */
export const CHUNK_ITEMS = 100;

/** Stored, so the numbers never change. */
export const SUCCEEDED = 0;
export const FAILED = 1;
export const SKIPPED = 2;
export type Ending = typeof SUCCEEDED | typeof FAILED | typeof SKIPPED;

export interface Item {
  readonly ordinal: number;
  readonly key: string;
  /** JSON, or empty where history could not keep it for a retry. */
  value: string;
  /** The attempt that is running or is next, or that ended it. */
  attempt: number;
  dueAtMs: number;
  ending: Ending | undefined;
  /** JSON: its result, its error, or the reason to skip it. */
  detail: string;
  /** Its finished calls, until it ends. */
  calls: FinishedCall[] | undefined;
}

export interface FinishedCall {
  id: string;
  /** JSON, or empty for undefined. */
  result: string;
}

export function newItem(ordinal: number, key: string, value: string): Item {
  return { ordinal, key, value, attempt: 1, dueAtMs: 0, ending: undefined, detail: "", calls: undefined };
}

export interface ItemError {
  message: string;
  code?: string;
  retryable?: boolean;
  details?: unknown;
}

export type ItemOutcome =
  | { key: string; status: "succeeded"; result: unknown }
  | { key: string; status: "failed"; error: ItemError }
  | { key: string; status: "skipped"; reason?: string };

export function outcomeOf(key: string, ending: Ending, detail: unknown): ItemOutcome {
  if (ending === SUCCEEDED) return { key, status: "succeeded", result: detail };
  if (ending === FAILED) return { key, status: "failed", error: detail as ItemError };
  return typeof detail === "string" ? { key, status: "skipped", reason: detail } : { key, status: "skipped" };
}

/** An author's value as JSON. `what` names it in errors. */
export function storable(value: unknown, what: string, maxBytes: number = VALUE_MAX_BYTES): string {
  if (Number.isFinite(value)) return `${value}`;
  const json = toJsonText(value, what);
  if (!exceedsBytes(json, maxBytes)) return json;
  const sizes = `${formatBytes(byteLength(json))} of JSON, and the limit is ${formatBytes(maxBytes)}`;
  throw fatal(new RangeError(`${what} is too large: it is ${sizes}. Store it elsewhere and give where.`));
}

export function wrongShape(message: string): TypeError {
  return fatal(new TypeError(message));
}
