// How an item of a batch can end.
import { SKIPPED_ITEM } from "../../core/bundle.ts";
import type { Untyped } from "./json.ts";

export interface BatchItemError {
  message: string;
  code?: string;
  /** Whether a batch step's item is tried again. */
  retryable?: boolean;
  details?: unknown;
}

type Succeeded<Result> = { key: string; status: "succeeded"; result: Result };
type Failed = { key: string; status: "failed"; error: BatchItemError };
type Skipped = { key: string; status: "skipped"; reason?: string };

export type BatchOutcome<Result = Untyped> = Succeeded<Result> | Failed | Skipped;

export function batchSucceeded<Result>({ key, result }: { key: string; result: Result }): Succeeded<Result> {
  return { key, status: "succeeded", result };
}

export function batchFailed({ key, error }: { key: string; error: BatchItemError }): Failed {
  return { key, status: "failed", error };
}

export function batchSkipped({ key, reason }: { key: string; reason?: string }): Skipped {
  return { key, status: "skipped", reason };
}

/** Ends the item that `process` is working on as skipped, by throwing. */
export function skipBatchItem({ reason }: { reason?: string } = {}): never {
  const error = new Error(reason ?? "The item was skipped.");
  throw Object.assign(error, { name: "SkippedItemError", [SKIPPED_ITEM]: { reason } });
}
