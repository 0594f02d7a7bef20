// The link is the WebSocket between a shard and the daemon of its sandbox. The shard sends commands. The daemon sends
// reports, and keeps each until it is acknowledged, so a closed socket loses nothing. Whatever is large travels
// beside the link over HTTP, which keeps frames small:
//
//   GET  /health
//   GET  /links/SHARD               the WebSocket
//   GET  /sessions/ID               the WebSocket of core/protocol/agent.ts, in an agent's sandbox
//   PUT  /bundles/DEPLOYMENT_ID     a bundle that the daemon asked for
//   PUT  /inputs/LEASE              an input that it asked for
//   GET  /outputs/LEASE             a result or an error that a report left IN_SANDBOX
//   PUT  /kinds/ID                  the operator's kinds of trigger, for the build that names ID
//   POST /builds[/ID]               a tar of a commit; answers a BuildResult
//   GET  /builds/HASH               the bundle that it made, once
//   POST /merges                    a MergeJob and a pack; answers a MergeReport and a pack
import type { Caller } from "../caller.ts";
import type { RunError } from "../operations/runs.ts";
import type { StoredValue } from "../values.ts";
import type { CallReply } from "./calls.ts";
import type { Outcome } from "./outcome.ts";
import type { Report } from "./reports.ts";

export const PROTOCOL_VERSION = 1;

export const DAEMON_PORT = 8080;

/** Stands in a report for a value that is too large for a frame. */
export const IN_SANDBOX = "@";

/** The epoch alone tells a run's leases apart, whatever step and attempt they were for. */
export interface LeaseId {
  runId: string;
  epoch: number;
}

export function leaseKey({ runId, epoch }: LeaseId): string {
  return `${runId}-${epoch}`;
}

/** The part of an outcome that may be IN_SANDBOX. */
export function outputOf(outcome: Outcome): string | undefined {
  if (outcome.type === "succeeded") return outcome.result;
  if (outcome.type === "failed") return outcome.error.whole;
  return outcome.type === "waiting" ? outcome.payload : undefined;
}

export function leavesOutput(report: Report): report is Report & { type: "ended" } {
  return report.type === "ended" && outputOf(report.outcome) === IN_SANDBOX;
}

export interface Job extends LeaseId {
  type: "job";
  deploymentId: string;
  workflowName: string;
  step: number;
  attempt: number;
  caller: Caller;
  input: StoredValue;
  timeoutMs: number;
  /** The number of the step's latest record, for a step that has any. */
  recordSequence?: number;
  /** Its last lease ended with a wait for a time, as for a rate budget. */
  hasWaited?: true;
  /** For a batch that takes only the items that failed in the run that this one retries. */
  failedItemsOnly?: true;
  /** A test run of a draft. */
  isDraft?: true;
  /** In place of the step, call the workflow's `onFailure`. `input` is then the run's own. */
  cleanUp?: { status: "failed" | "canceled"; error: RunError };
}

export type LeaseCommand =
  | Job
  | ({ type: "abort" } & LeaseId)
  | ({ type: "reply"; callId: number; reply: CallReply } & LeaseId)
  /** The step has new records to read or, with `shouldYield`, should finish what it has begun and suspend. */
  | ({ type: "notify"; shouldYield: boolean } & LeaseId);

export interface Secret {
  name: string;
  value: string;
}

export interface SecretsCommand {
  type: "secrets";
  deploymentId: string;
  projectVersion: number;
  secrets: Secret[];
  /** Of the organization's policy. */
  queueWeight?: number;
}

export interface ShardFrame {
  /** The number of the last report that is durable. */
  acknowledged: number;
  /** Its jobs may only run with secrets at least this new. */
  projectVersion: number;
  commands: (LeaseCommand | SecretsCommand)[];
}
