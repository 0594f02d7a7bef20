// A run is one execution of a workflow at one commit: a step index and a value. An attempt is one try at that
// step, made under a lease. Once a step has a result, that result never changes, and nor does a run that has ended.
import type { Caller } from "../caller.ts";
import type { StepManifest } from "../manifest.ts";
import type { RunError, RunStatus, RunView } from "../operations/runs.ts";
import type { TraceEntry } from "../protocol/trace.ts";
import type { StoredValue } from "../values.ts";

export interface StoredError extends RunError {
  /** The whole error, where its text here is cut. */
  whole?: StoredValue;
}

export interface Lease {
  startedAtMs: number;
  expiresAtMs: number;
  /** How many trace entries have been taken, so that a repeated report adds none. */
  traced: number;
}

export interface Run {
  id: string;
  /** Rises with every change, so that history can take its deliveries in any order. */
  revision: number;
  workflowName: string;
  deploymentId: string;
  commitSha: string;
  source: RunView["source"];
  caller: Caller;
  correlationKey?: string;
  status: RunStatus;
  createdAtMs: number;
  endedAtMs?: number;
  input: StoredValue;
  /** The current step's input, or the result. */
  value: StoredValue;
  step: number;
  attempt: number;
  /** How often this step's sandbox was lost. */
  losses: number;
  /** Counts its leases. A report under an earlier one is dropped. */
  epoch: number;
  lease?: Lease;
  wakeAtMs?: number;
  error?: StoredError;
  /** The number of its last log entry. */
  sequence: number;
}

export type NewRun = Pick<Run, "workflowName" | "deploymentId" | "source" | "caller" | "correlationKey" | "input">;

export interface AttemptEntry {
  type: "attempt";
  atMs: number;
  status: "succeeded" | "failed" | "lost" | "canceled";
  durationMs: number;
  result?: string;
  error?: RunError;
}

export type LogEntry = (TraceEntry | AttemptEntry) & { sequence: number; step: number; attempt: number };

export interface WorkflowPlan {
  name: string;
  steps: Pick<StepManifest, "retry" | "timeoutMs">[];
}

/** What the engine needs to know of a deployment. */
export interface DeploymentPlan {
  id: string;
  commitSha: string;
  workflows: WorkflowPlan[];
}

/** What a run is waiting for. One that has ended is in no lane. */
export type Lane = "ready" | "leased" | "timer";

export function laneOf(run: Run): Lane | undefined {
  if (run.endedAtMs !== undefined) return undefined;
  if (run.lease) return "leased";
  return run.wakeAtMs === undefined ? "ready" : "timer";
}
