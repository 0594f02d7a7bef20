// What a failed flow leaves for its retry: every result, and every failure that it had caught and gone on from.
// Running a caught failure again could take the other branch, after the first has had its effects.
import { MIB, RECEIPT_LIFETIME_MS } from "../limits.ts";
import type { Run } from "./run.ts";
import type { RecordStore } from "./store.ts";

export const KEPT_RECORDS_LIFETIME_MS = RECEIPT_LIFETIME_MS;

export function keepForRetry(records: RecordStore, { id, error }: Run, nowMs: number): void {
  const unfinished: string[] = [];
  let sinceLastResult: string[] = [];
  let cause: string | undefined;
  for (let after = 0, hasMore = true; hasMore; ) {
    const page = records.read(id, after, MIB);
    for (const { name, sequence, value } of page.records) {
      after = sequence;
      const failure = value.startsWith('{"error"') ? JSON.parse(value) : undefined;
      if (!failure) sinceLastResult = [];
      else (failure.next ? unfinished : sinceLastResult).push(name);
      // A sibling may have finished after the failure that the flow died of.
      if (failure?.error.message && error?.message.includes(failure.error.message)) cause = name;
    }
    hasMore = page.hasMore;
  }
  records.remove(id, [...unfinished, ...sinceLastResult, ...(cause === undefined ? [] : [cause])]);
  records.keepUntil(id, nowMs + KEPT_RECORDS_LIFETIME_MS);
}
