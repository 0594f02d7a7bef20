// Answers the calls of a step that need more than the shard's own transaction.
import type { Run } from "../../core/engine/run.ts";
import type { RecordStore } from "../../core/engine/store.ts";
import { Refusal, refuse, unwrap } from "../../core/errors.ts";
import { isDraftRun, slotOfRun } from "../../core/ids.ts";
import { readItemPages } from "../../core/item-history.ts";
import { MIB } from "../../core/limits.ts";
import type { Placement } from "../../core/placement.ts";
import type { Bucket, Call, CallReplies, CallReply } from "../../core/protocol/calls.ts";
import { loadText } from "../../core/stored-values.ts";
import type { Env } from "../env.ts";

const READ_MAX_BYTES = MIB;
const FAILED_PAGES_MAX_COUNT = 4;

export interface CallSources {
  placement: Placement<Env>;
  records: RecordStore;
  organizationId: string;
}

/** Throws where asking again may help, as when the database is away. */
export async function replyTo(
  call: Exclude<Call, { type: "write" | "host" }>,
  run: Run,
  sources: CallSources,
): Promise<CallReply> {
  try {
    return { value: await answerTo(call, run, sources) };
  } catch (error) {
    if (error instanceof Refusal && error.code !== "unavailable") return { error: error.message };
    throw error;
  }
}

/** A draft's are its own, or code that nobody published could block or slow the whole organization's. */
function bucketsOf({ id }: Run, buckets: Bucket[], { projectId }: Placement<Env>): Bucket[] {
  if (!isDraftRun(id)) return buckets;
  // The global key stays, so that the operator's overrides hold.
  return buckets.map((bucket) => ({
    ...bucket,
    partitionKey: JSON.stringify([projectId, slotOfRun(id), bucket.partitionKey]),
  }));
}

async function answerTo(
  call: Exclude<Call, { type: "write" | "host" }>,
  run: Run,
  { placement, records, organizationId }: CallSources,
): Promise<CallReplies[keyof CallReplies]> {
  switch (call.type) {
    case "read": {
      const page = records.read(run.id, call.afterSequence, READ_MAX_BYTES);
      const loaded: CallReplies["read"]["records"] = [];
      for (const { name, sequence, value } of page.records)
        loaded.push({ name, sequence, json: await loadText(placement, value) });
      return { records: loaded, hasMore: page.hasMore };
    }
    case "reserve":
      return unwrap(
        await placement.organization(organizationId).reserve(bucketsOf(run, call.buckets, placement), call.hasWaited),
      );
    case "block":
      unwrap(
        await placement.organization(organizationId).block(bucketsOf(run, call.buckets, placement), call.retryAfterMs),
      );
      return {};
    case "failed_items":
      return { pages: await failedPages(placement, run, call.afterOrdinal) };
  }
}

function failedPages(
  placement: Placement<Env>,
  run: Run,
  afterOrdinal: number,
): Promise<CallReplies["failed_items"]["pages"]> {
  const itemsRunId =
    run.retryOf?.itemsRunId ?? refuse("wrong_state", "This run is no retry of a batch's failed items.");
  return readItemPages(placement.database(), {
    projectId: placement.projectId,
    runId: itemsRunId,
    step: run.step,
    afterOrdinal,
    holding: "failed",
    limit: FAILED_PAGES_MAX_COUNT,
  });
}
