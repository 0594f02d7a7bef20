import type { Caller } from "../caller.ts";
import type { ItemPage, WaitRequest, WriteCall } from "../protocol/calls.ts";
import type { TraceEntry } from "../protocol/trace.ts";
import type { StoredValue } from "../values.ts";
import type { LogEntry, Run, StoredError } from "./run.ts";

/** What a sandbox reports. Each is dropped unless its epoch is that of the run's lease. */
export type LeaseEvent = { epoch: number } & (
  | { type: "renewed" }
  | { type: "traced"; from: number; entries: TraceEntry[] }
  | { type: "wrote"; callId: number; write: WriteCall }
  /** A call of an operation is about to be made. */
  | { type: "called"; callId: number }
  | { type: "succeeded"; result: StoredValue; shown?: string }
  | { type: "failed"; error: StoredError; fatal: boolean }
  | { type: "waiting"; wait: WaitRequest; payload?: StoredValue; state?: StoredValue }
  | { type: "suspended"; seenSequence?: number; untilMs?: number }
  | { type: "lost"; reason: string }
);

export type WaitAnswer =
  | { status: "resumed"; value: StoredValue; by?: string }
  | { status: "approved" | "rejected"; by: string }
  | { status: "timed_out" }
  | { status: "completed"; result: StoredValue }
  | { status: "failed"; error: StoredError };

export type RunEvent =
  | LeaseEvent
  | { type: "lease" }
  | { type: "tick" }
  | { type: "cancel"; reason?: string }
  | { type: "answer"; waitId: string; answer: WaitAnswer }
  /** Keeps the counts of signals that came, and that wait for a pause. */
  | { type: "count_signals"; received: number; pending: number }
  | { type: "pause" | "resume"; by: string }
  | { type: "move"; deploymentId: string; commitSha: string; by: string }
  | { type: "ask_to_yield" }
  /** The run before it in its key's queue has gone. */
  | { type: "dequeue" }
  /** A later start of its burst. */
  | {
      type: "debounce";
      input: StoredValue;
      caller: Caller;
      enabledAs?: string;
      deploymentId: string;
      commitSha: string;
    };

export type Effect =
  | { type: "log"; entry: LogEntry }
  | { type: "dispatch"; timeoutMs: number }
  | { type: "abort"; epoch: number }
  | { type: "notify"; shouldYield: boolean }
  | { type: "put_record"; name: string; sequence: number; value: StoredValue }
  | { type: "remove_records"; names: string[] }
  /** A failed step's records are kept for a while, for a retry to start from. */
  | { type: "close_records"; keep: boolean }
  | { type: "record_items"; step: number; page: ItemPage }
  | { type: "take_signal"; signal: string; waitId: string }
  | { type: "start_child"; runId: string; workflowName: string; input: StoredValue }
  | { type: "cancel_child"; runId: string };

export interface Transition {
  run: Run;
  effects: Effect[];
}
