// What a caller can do to one run, by its id.
import type { Caller } from "../caller.ts";
import { refuse } from "../errors.ts";
import type { StoredValue } from "../values.ts";
import { moveRun } from "./moves.ts";
import type { Run } from "./run.ts";
import type { Shard } from "./shard.ts";
import { answerApproval, resumePause } from "./signals.ts";

export type RunOperation =
  | { type: "cancel"; reason?: string }
  | { type: "pause" | "resume"; by: Caller }
  | { type: "move"; deploymentId: string; by: Caller; force: boolean }
  | { type: "resume_pause"; waitId: string; value: StoredValue; by: Caller }
  | { type: "approve"; waitId: string; approved: boolean; by: Caller; mayOperate?: boolean };

/** Gives the run as it then stands, or undefined for one that is not in the shard. */
export function operate(shard: Shard, runId: string, operation: RunOperation, nowMs: number): Run | undefined {
  const run = shard.store.get(runId);
  if (!run) return undefined;
  if (operation.type === "cancel") {
    shard.applyTo(run, operation, nowMs);
    return shard.store.get(runId);
  }
  if (run.endedAtMs !== undefined || run.ending)
    refuse("wrong_state", `${runId} has ended: it is ${run.ending ?? run.status}.`);
  switch (operation.type) {
    case "move":
      return moveRun(shard, runId, operation.deploymentId, operation.by.id, nowMs, operation.force);
    case "resume_pause":
      return resumePause(shard, runId, operation.waitId, operation.value, operation.by, nowMs);
    case "approve":
      return answerApproval(
        shard,
        runId,
        operation.waitId,
        operation.approved,
        operation.by,
        nowMs,
        operation.mayOperate,
      );
    default:
      shard.applyTo(run, { type: operation.type, by: operation.by.id }, nowMs);
      return shard.store.get(runId);
  }
}
