// What the checkers are told. Whatever comes from the shard is told only once it has been committed.
import type { LogEntry, NewRun, Run } from "../../core/engine/run.ts";
import type { SignalRequest } from "../../core/engine/signals.ts";
import type { StartResult } from "../../core/engine/starts.ts";
import type { ConflictPolicy } from "../../core/manifest.ts";
import type { SignalReceipt } from "../../core/operations/runs.ts";
import type { Bucket } from "../../core/protocol/calls.ts";
import type { Job } from "../../core/protocol/link.ts";

export type Fact =
  | { type: "saved"; run: Run }
  | { type: "logged"; runId: string; entry: LogEntry }
  | { type: "recorded"; runId: string; name: string; value: string }
  | { type: "leased"; job: Job }
  | { type: "started"; request: NewRun; onConflict?: ConflictPolicy; result: StartResult }
  | { type: "signaled"; request: SignalRequest; receipt: SignalReceipt }
  | { type: "committed" }
  /** From the sandbox: the code under this lease gave a result. */
  | { type: "produced"; job: Job; result: string }
  /** From the sandbox: a flow gives its lease back, having read this many records. */
  | { type: "idled"; job: Job; readCount: number }
  | { type: "granted"; buckets: Bucket[] }
  | { type: "blocked"; buckets: Bucket[]; untilMs: number };

export type Tell = (fact: Fact) => void;
