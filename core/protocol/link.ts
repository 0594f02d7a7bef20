// The link is the WebSocket between a shard and the daemon of its sandbox. The shard sends commands. The daemon sends
// reports, and keeps each until it is acknowledged, so a closed socket loses nothing. Whatever is large travels
// beside the link over HTTP, which keeps frames small:
//
//   GET  /health
//   GET  /links/SHARD               the WebSocket
//   PUT  /bundles/DEPLOYMENT_ID     a bundle that the daemon asked for
//   PUT  /inputs/LEASE              an input that it asked for
//   GET  /outputs/LEASE             a result or an error that a report left IN_SANDBOX
//   POST /builds                    a tar of a commit; answers a BuildResult
//   GET  /builds/HASH               the bundle that it made, once
import type { Caller } from "../caller.ts";
import type { StoredValue } from "../values.ts";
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

export function leavesOutput(report: Report): report is Report & { type: "ended" } {
  if (report.type !== "ended") return false;
  const { outcome } = report;
  return outcome.type === "failed"
    ? !!outcome.error.whole
    : outcome.type === "succeeded" && outcome.result === IN_SANDBOX;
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
}

export type LeaseCommand = Job | ({ type: "abort" } & LeaseId);

export interface Secret {
  name: string;
  value: string;
}

export interface SecretsCommand {
  type: "secrets";
  deploymentId: string;
  projectVersion: number;
  secrets: Secret[];
}

export interface ShardFrame {
  /** The number of the last report that is durable. */
  acknowledged: number;
  /** Its jobs may only run with secrets at least this new. */
  projectVersion: number;
  commands: (LeaseCommand | SecretsCommand)[];
}
