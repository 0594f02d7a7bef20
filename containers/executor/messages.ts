// What a daemon and one of its executor processes say to each other: a JSON message a line, over a socket.
import type { Call, CallReply } from "../../core/protocol/calls.ts";
import type { Job, Secret } from "../../core/protocol/link.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { TraceEntry } from "../../core/protocol/trace.ts";

export const CHANNEL_FD = 3;
export const TURNSTILE_FD = 4;

/** An attempt that was told to stop has this long to clean up. After that its process is ended as soon as it can be. */
export const ABORT_GRACE_MS = 5000;

export type ToExecutor =
  | { type: "secrets"; secrets: Secret[] }
  | { type: "job"; ordinal: number; job: Job }
  | { type: "abort"; ordinal: number; name: "AbortError" | "TimeoutError"; message: string }
  | { type: "reply"; ordinal: number; callId: number; reply: CallReply }
  | { type: "notify"; ordinal: number; shouldYield: boolean }
  | { type: "ping" };

export type FromExecutor =
  | { type: "ready" }
  | { type: "pong" }
  | { type: "traced"; ordinal: number; entry: TraceEntry }
  | { type: "called"; ordinal: number; callId: number; call: Call }
  /** A flow or a batch has no deadline while it yields. */
  | { type: "heartbeat"; ordinal: number }
  /** The answer to a timeout that came too soon, since the attempt had to wait for another to yield. */
  | { type: "late"; ordinal: number; remainingMs: number }
  /** The turnstile turned it away. */
  | { type: "declined"; ordinal: number }
  | { type: "ended"; ordinal: number; outcome: Outcome }
  /** An attempt is over but its code still runs, so the process should take no more. */
  | { type: "tainted" };
