import { refuse } from "../errors.ts";
import type { Run, WorkflowPlan } from "./run.ts";
import type { Shard } from "./shard.ts";

/** A run's value fits another version of its workflow only if the steps that made that value are the same. */
export function checkPassedSteps(
  from: WorkflowPlan,
  to: WorkflowPlan | undefined,
  step: number,
  passedCount: number,
): void {
  if (!to) refuse("wrong_state", `The live deployment has no workflow ${from.name}.`);
  const changed = from.steps
    .slice(0, passedCount)
    .findIndex(({ fingerprint }, index) => to.steps[index]?.fingerprint !== fingerprint);
  if (changed >= 0)
    refuse("wrong_state", `Step ${changed + 1}, which the run has passed, is different in the live deployment.`);
  const kind = from.steps[step]?.kind;
  if (to.steps[step]?.kind !== kind)
    refuse("wrong_state", `Step ${step + 1}, where the run is, is no longer a ${kind} in the live deployment.`);
}

/** Undefined for a run that is not in the shard. */
export function moveRun(
  shard: Shard,
  runId: string,
  deploymentId: string,
  by: string,
  nowMs: number,
  force = false,
): Run | undefined {
  const run = shard.store.get(runId);
  if (!run || (run.deploymentId === deploymentId && run.endedAtMs === undefined)) return run;
  if (run.endedAtMs !== undefined || run.ending)
    refuse("wrong_state", `${runId} is ${run.status}, so there is nothing left to move.`);
  if (run.lease)
    refuse("wrong_state", `${runId} is in the middle of a step. Pause it, and move it once that step has ended.`);
  const from = shard.planOf(run);
  const to = shard.store.plan(deploymentId, run.workflowName);
  // A boundary that waits has run all of its code.
  const hasPassedCurrent = run.waits !== undefined && from.steps[run.step]?.kind === "boundary";
  checkPassedSteps(from, to, run.step, run.step + (hasPassedCurrent ? 1 : 0));
  const hasChanged = from.steps[run.step]?.fingerprint !== to?.steps[run.step]?.fingerprint;
  if (hasChanged && run.recordSequence !== undefined && !force) {
    refuse(
      "wrong_state",
      `Step ${run.step + 1} has recorded results, and its code is different in the live deployment. If the new code can use them, move with force.`,
    );
  }
  shard.applyTo(run, { type: "move", deploymentId, commitSha: to?.commitSha ?? "", by }, nowMs);
  return shard.store.get(runId);
}
