import type { Job } from "../../core/protocol/link.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { TraceEntry } from "../../core/protocol/trace.ts";

/** A job in the daemon's hands, from its arrival to its one outcome, in whatever processes it is tried. */
export interface Task {
  readonly job: Job;
  /** How often it has been handed to a process. */
  tries: number;
  trace(entry: TraceEntry): void;
  /** Asks the shard for a full timeout from now. */
  renew(): void;
  end(outcome: Outcome): void;
}
