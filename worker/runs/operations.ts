// What can be done to one run, by its id or in bulk.
import type { Caller } from "../../core/caller.ts";
import { formatDuration } from "../../core/duration.ts";
import { KEPT_RECORDS_LIFETIME_MS } from "../../core/engine/kept-records.ts";
import { checkPassedSteps } from "../../core/engine/moves.ts";
import type { RunOperation } from "../../core/engine/operations.ts";
import { planOf, type Run } from "../../core/engine/run.ts";
import { invariant, Refusal, refuse, unwrap } from "../../core/errors.ts";
import { isDraftRun, slotOfRun } from "../../core/ids.ts";
import { loadText } from "../../core/stored-values.ts";
import { isInline } from "../../core/values.ts";
import type { Started } from "../../durable-objects/runs/runs.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { findRun, orFromHistory, shardOfRun, targetOf } from "./find.ts";
import { sendStart } from "./start.ts";
import { storeInput } from "./values.ts";

/** Bounds the state of a run that is retried again and again. */
const EARLIER_RUNS_MAX_COUNT = 100;

export async function operate(project: ProjectHandle, runId: string, operation: RunOperation): Promise<Run> {
  const inShard = unwrap(await shardOfRun(project, runId).operate(runId, operation));
  const run = await orFromHistory(project, runId, inShard);
  if (!inShard && operation.type !== "cancel") refuse("wrong_state", `${runId} has ended: it is ${run.status}.`);
  return run;
}

export function cancelRun(project: ProjectHandle, runId: string, reason: string | undefined): Promise<Run> {
  return operate(project, runId, { type: "cancel", reason });
}

export function pauseRun(project: ProjectHandle, runId: string, by: Caller): Promise<Run> {
  return operate(project, runId, { type: "pause", by });
}

export function resumeRun(project: ProjectHandle, runId: string, by: Caller): Promise<Run> {
  return operate(project, runId, { type: "resume", by });
}

function checkNoDraft(runId: string): void {
  if (isDraftRun(runId))
    refuse("wrong_state", `${runId} is a test run of a draft. Save your fix, and start a new one.`);
}

export async function moveRun(project: ProjectHandle, runId: string, by: Caller, force = false): Promise<Run> {
  checkNoDraft(runId);
  const { workflowName } = await findRun(project, runId);
  const { deploymentId } = targetOf(await project.freshRouting(), workflowName);
  return operate(project, runId, { type: "move", deploymentId, by, force });
}

export interface RetryOptions {
  deployment: "own" | "live";
  failedItems: boolean;
  waitMs: number;
}

/** The new run acts for the caller of the old one. It has copies of the values, since each is purged at its own time. */
export async function retryRun(
  project: ProjectHandle,
  runId: string,
  { deployment, failedItems, waitMs }: RetryOptions,
): Promise<Started> {
  checkNoDraft(runId);
  const old = await findRun(project, runId);
  const { step, value, retryOf } = failedItems ? failedItemsOf(old) : failedStepOf(old);
  if (retryOf?.itemsRunId) unwrap(await shardOfRun(project, runId).flushHistory());
  const own = unwrap(await project.project().planOf(old.deploymentId));
  const ownPlan = own.workflows.find(({ name }) => name === old.workflowName);
  invariant(ownPlan, `${runId} ran a workflow that its deployment lacks`);
  const ageMs = Date.now() - (old.endedAtMs ?? 0);
  if (!failedItems && ownPlan.steps[step]?.kind === "flow" && ageMs >= KEPT_RECORDS_LIFETIME_MS) {
    refuse(
      "wrong_state",
      `${runId} ended over ${formatDuration(KEPT_RECORDS_LIFETIME_MS)} ago, and its flow's finished steps are no longer known. Start a new run.`,
    );
  }
  const earlierRunIds = [...(old.retryOf?.earlierRunIds ?? []), old.parent?.rootId ?? runId].slice(
    -EARLIER_RUNS_MAX_COUNT,
  );
  const copy = async (stored: string): Promise<string> => storeInput(project, await loadText(project, stored));

  await project.freshRouting();
  return project.withRouting(async (routing) => {
    const live = deployment === "live" ? targetOf(routing, old.workflowName) : undefined;
    if (live) checkPassedSteps(ownPlan, planOf(live.workflow), step, step);
    const { workflowName, caller, enabledAs, correlationKey } = old;
    const input = await copy(old.input);
    const ownValue = value === old.input ? input : await copy(value);
    const run = {
      workflowName,
      caller,
      enabledAs,
      correlationKey,
      step,
      input,
      retryOf: { runId, ...retryOf, earlierRunIds, copiedValue: isInline(ownValue) ? undefined : ownValue },
      deploymentId: live?.deploymentId ?? own.id,
      source: "retry" as const,
      value: ownValue,
    };
    const receipt = { key: JSON.stringify(["retry", runId, failedItems]), digest: run.deploymentId };
    const onConflict = ownPlan.concurrency?.onConflict === "queue" ? "queue" : "error";
    // The same slot, which has the records of a failed flow.
    return sendStart(
      project,
      { slot: slotOfRun(runId) ?? 0, runs: [run], onConflict, receipt, plan: own },
      waitMs,
    ).catch((error) => {
      if (!(error instanceof Refusal && error.code === "key_reused")) throw error;
      refuse("wrong_state", `${runId} was retried before, on another deployment. Retry that linked run instead.`);
    });
  });
}

type RetryPoint = Pick<Run, "step" | "value" | "retryOf">;

function failedStepOf({ id, status, step, value, retryOf, parent }: Run): RetryPoint {
  if (parent) refuse("wrong_state", `${id} is a child, whose result only its parent can take. Retry ${parent.rootId}.`);
  if (status !== "failed" && status !== "canceled") {
    refuse("wrong_state", `${id} is ${status}. Only a run that has failed or been canceled can be retried.`);
  }
  // A retry of some items that failed as a whole is still about those items alone.
  return { step, value, retryOf: { ...(retryOf?.failedItemsOfStep === step ? retryOf : undefined), runId: id } };
}

function failedItemsOf({ id, status, endedAtMs, step, batch }: Run): RetryPoint {
  if (endedAtMs === undefined) refuse("wrong_state", `${id} is ${status}. Its items can be retried once it has ended.`);
  if (!batch?.progress.failed) refuse("wrong_state", `${id} has no failed items in its latest batch.`);
  const { total, succeeded, failed, skipped } = batch.progress;
  if (step === batch.step && (status === "canceled" || succeeded + failed + skipped < total)) {
    refuse("wrong_state", `The batch of ${id} stopped before all of its items had ended. Retry the whole step.`);
  }
  return {
    step: batch.step,
    value: batch.input,
    retryOf: { runId: id, failedItemsOfStep: batch.step, itemsRunId: id },
  };
}
