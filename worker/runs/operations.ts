// What can be done to one run, by its id or in bulk.
import type { Caller } from "../../core/caller.ts";
import { checkPassedSteps } from "../../core/engine/moves.ts";
import type { RunOperation } from "../../core/engine/operations.ts";
import { planOf, type Run } from "../../core/engine/run.ts";
import { invariant, refuse, unwrap } from "../../core/errors.ts";
import { slotOfRun } from "../../core/ids.ts";
import { loadText } from "../../core/stored-values.ts";
import { isInline } from "../../core/values.ts";
import type { Started } from "../../durable-objects/runs/runs.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { findRun, orFromHistory, shardOfRun, targetOf } from "./find.ts";
import { sendStart } from "./start.ts";
import { storeInput } from "./values.ts";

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

export async function moveRun(project: ProjectHandle, runId: string, by: Caller): Promise<Run> {
  const { workflowName } = await findRun(project, runId);
  const { deploymentId } = targetOf(await project.freshRouting(), workflowName);
  return operate(project, runId, { type: "move", deploymentId, by });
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
  const old = await findRun(project, runId);
  const { step, value, retryOf } = failedItems ? failedItemsOf(old) : failedStepOf(old);
  if (retryOf?.itemsRunId) unwrap(await shardOfRun(project, runId).flushHistory());
  const own = unwrap(await project.project().planOf(old.deploymentId));
  const ownPlan = own.workflows.find(({ name }) => name === old.workflowName);
  invariant(ownPlan, `${runId} ran a workflow that its deployment lacks`);
  const copy = async (stored: string): Promise<string> => storeInput(project, await loadText(project, stored));

  await project.freshRouting();
  return project.withRouting(async (routing) => {
    const live = deployment === "live" ? targetOf(routing, old.workflowName) : undefined;
    if (live) checkPassedSteps(ownPlan, planOf(live.workflow), step, step);
    const { workflowName, caller, correlationKey } = old;
    const input = await copy(old.input);
    const ownValue = value === old.input ? input : await copy(value);
    const run = {
      ...{ workflowName, caller, correlationKey, step, input },
      retryOf: { runId, ...retryOf, copiedValue: isInline(ownValue) ? undefined : ownValue },
      deploymentId: live?.deploymentId ?? own.id,
      source: "retry" as const,
      value: ownValue,
    };
    const receipt = { key: JSON.stringify(["retry", runId, failedItems]), digest: null };
    const onConflict = ownPlan.concurrency?.onConflict === "queue" ? "queue" : "error";
    // The same slot, which has the records of a failed flow.
    return sendStart(project, { slot: slotOfRun(runId) ?? 0, runs: [run], onConflict, receipt, plan: own }, waitMs);
  });
}

type RetryPoint = Pick<Run, "step" | "value" | "retryOf">;

function failedStepOf({ id, status, step, value, retryOf }: Run): RetryPoint {
  if (status !== "failed" && status !== "canceled") {
    refuse("wrong_state", `${id} is ${status}. Only a run that has failed or been canceled can be retried.`);
  }
  // A retry of some items that failed as a whole is still about those items alone.
  return { step, value, retryOf: { ...(retryOf?.failedItemsOfStep === step ? retryOf : undefined), runId: id } };
}

function failedItemsOf({ id, status, endedAtMs, batch }: Run): RetryPoint {
  if (endedAtMs === undefined) refuse("wrong_state", `${id} is ${status}. Its items can be retried once it has ended.`);
  if (!batch?.progress.failed) refuse("wrong_state", `${id} has no failed items in its latest batch.`);
  return {
    step: batch.step,
    value: batch.input,
    retryOf: { runId: id, failedItemsOfStep: batch.step, itemsRunId: id },
  };
}
