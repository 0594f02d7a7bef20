// What a step asks of its shard while it holds a lease. A step's records are named JSON values that outlive its
// leases and end with the step: a flow's results, or how far a batch has come.

import * as z from "zod";
import type { Answer } from "../errors.ts";
import { KEY_MAX_CHARACTERS, KIB, VALUE_MAX_BYTES } from "../limits.ts";
import { WorkflowName } from "../names.ts";
import { CompactJson } from "./json-text.ts";

export const WAIT_MAX_DURATION_MS = 100 * 365 * 86_400_000;
export const APPROVAL_TEXT_MAX_CHARACTERS = 4 * KIB;
export const APPROVERS_MAX_COUNT = 50;
export const BUCKETS_MAX_COUNT = 20;

/** A record may hold a full value and a little around it. The executor keeps a whole `write` to about this too. */
export const RECORD_MAX_BYTES = VALUE_MAX_BYTES + 256 * KIB;

/** A page of items is one row of the journal. It holds cut forms of results, and of items what a retry needs. */
export const ITEM_PAGE_MAX_BYTES = 256 * KIB;

const Name = z.string().min(1).max(KEY_MAX_CHARACTERS);
const RecordName = z
  .string()
  .min(1)
  .max(2 * KEY_MAX_CHARACTERS);
const DurationMs = z.int().min(0).max(WAIT_MAX_DURATION_MS);
const ApprovalText = z.string().max(APPROVAL_TEXT_MAX_CHARACTERS);

export const WaitRequest = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("pause"), signal: Name.optional(), timeoutMs: DurationMs.optional() }),
  z.object({ kind: z.literal("sleep"), timeoutMs: DurationMs }),
  z.object({
    kind: z.literal("approval"),
    title: ApprovalText,
    details: ApprovalText.optional(),
    approvers: z.array(z.string().max(200)).min(1).max(APPROVERS_MAX_COUNT).optional(),
    timeoutMs: DurationMs.optional(),
  }),
  z.object({ kind: z.literal("child"), workflowName: WorkflowName }),
]);
export type WaitRequest = z.infer<typeof WaitRequest>;

export const Bucket = z.object({
  globalKey: Name,
  partitionKey: z.string().max(KEY_MAX_CHARACTERS).optional(),
  capacity: z.number().positive(),
  refillRatePerSecond: z.number().positive(),
  cost: z.number().min(0),
});
export type Bucket = z.infer<typeof Bucket>;

const Count = z.int().min(0);

export const Consistency = z.enum(["snapshot", "bounded", "best_effort"]);

export const BatchProgress = z.object({
  total: Count.describe("Items read so far"),
  succeeded: Count,
  failed: Count,
  skipped: Count,
  estimatedCount: z.number().optional(),
  consistency: Consistency.optional().describe("What its source says of itself"),
});
export type BatchProgress = z.infer<typeof BatchProgress>;

/** Final outcomes for history. `items` is a JSON array. Pages of one step never overlap, and rise by ordinal. */
export const ItemPage = z.object({
  lastOrdinal: Count,
  failed: Count,
  skipped: Count,
  items: CompactJson.max(ITEM_PAGE_MAX_BYTES),
});
export type ItemPage = z.infer<typeof ItemPage>;

export const WriteCall = z.object({
  type: z.literal("write"),
  /** Each gets the step's next sequence number, in this order, also when it replaces a record. */
  put: z.array(z.object({ name: RecordName, json: CompactJson.max(RECORD_MAX_BYTES) })).optional(),
  remove: z.array(RecordName).optional(),
  /**
   * A flow's waits and children. Opening one that is open or recorded does nothing. Its end becomes the record of its
   * name, `{"value": …}` or `{"error": {name, message}}`.
   */
  open: z
    .array(z.object({ name: RecordName, wait: WaitRequest, input: CompactJson.max(VALUE_MAX_BYTES).optional() }))
    .optional(),
  progress: BatchProgress.optional(),
  itemPages: z.array(ItemPage).optional(),
});
export type WriteCall = z.infer<typeof WriteCall>;

const Buckets = z.array(Bucket).min(1).max(BUCKETS_MAX_COUNT);

export const Call = z.discriminatedUnion("type", [
  WriteCall,
  z.object({ type: z.literal("read"), afterSequence: Count }),
  z.object({ type: z.literal("reserve"), buckets: Buckets, hasWaited: z.boolean() }),
  z.object({ type: z.literal("block"), buckets: Buckets, retryAfterMs: DurationMs }),
  z.object({ type: z.literal("host"), operation: z.string().max(200), input: z.string().max(VALUE_MAX_BYTES) }),
  z.object({ type: z.literal("failed_items"), afterOrdinal: z.int().min(-1) }),
]);
export type Call = z.infer<typeof Call>;

export interface StepRecord {
  name: string;
  sequence: number;
  json: string;
}

export interface CallReplies {
  /** Comes once the write is durable. */
  write: Record<string, never>;
  /** In the order of their sequence numbers. Read on from the last while `hasMore`. */
  read: { records: StepRecord[]; hasMore: boolean };
  /** All the buckets' costs were taken if this is 0. Otherwise none was, and it says when to ask again. */
  reserve: { waitMs: number };
  block: Record<string, never>;
  /** The next of the retried run's pages that hold a failed item. None are left when it is empty. */
  failed_items: { pages: ItemPage[] };
  /** The operation's output as JSON, or its refusal, which is the author's to catch. */
  host: Answer<string>;
}

/** An error is the author's to see: it fails the callback that caused the call, without retries. */
export type CallReply = { value: CallReplies[keyof CallReplies] } | { error: string };
