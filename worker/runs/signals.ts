import { correlationKeyOf } from "../../core/engine/keys.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { slotOfKey } from "../../core/ids.ts";
import { digestOf, inputText } from "../../core/input-text.ts";
import { SIGNAL_MAX_BYTES } from "../../core/limits.ts";
import type { Runs } from "../../durable-objects/runs/runs.ts";
import type { Handlers } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { shardOfRun, targetOf } from "./find.ts";
import { operate } from "./operations.ts";
import { viewOfRun } from "./view.ts";

function shardOfKey(project: ProjectHandle, workflowName: string, correlationKey: string): DurableObjectStub<Runs> {
  return project.shardOfSlot(slotOfKey(correlationKeyOf(workflowName, correlationKey)));
}

/** Runs outlive their workflow's removal, so a name is only checked once it has reached no run. */
async function checkWorkflow(project: ProjectHandle, workflowName: string): Promise<void> {
  await project.withRouting(async (routing) => targetOf(routing, workflowName));
}

/** What reaches a waiting run from outside. */
export const signalHandlers: Pick<Handlers<"runs">, "signal" | "answer" | "cancelByKey"> = {
  signal: async ({ workflowName, correlationKey, runId, signal, idempotencyKey, value: given }, { project }) => {
    const value = inputText(given, SIGNAL_MAX_BYTES, "value");
    const shard =
      correlationKey === undefined
        ? shardOfRun(project, runId ?? refuse("invalid_request", "A signal needs a correlationKey or a runId."))
        : shardOfKey(project, workflowName, correlationKey);
    const receipt =
      idempotencyKey === undefined
        ? undefined
        : {
            key: JSON.stringify(["signal", workflowName, correlationKey ?? { runId }, idempotencyKey]),
            digest: digestOf([signal, given]),
          };
    const sent = unwrap(await shard.signal({ workflowName, correlationKey, runId, signal, value, receipt }));
    if (sent.status === "discarded") await checkWorkflow(project, workflowName);
    return sent;
  },

  answer: async ({ runId, pauseId: waitId, value: given }, { project, principal: { caller: by } }) => {
    const value = inputText(given, SIGNAL_MAX_BYTES, "value");
    return viewOfRun(project, await operate(project, runId, { type: "resume_pause", waitId, value, by }));
  },

  cancelByKey: async ({ workflowName, correlationKey, reason }, { project }) => {
    const run = await shardOfKey(project, workflowName, correlationKey).cancelByKey(
      workflowName,
      correlationKey,
      reason,
    );
    if (!run) await checkWorkflow(project, workflowName);
    return { run: run ? await viewOfRun(project, run) : null };
  },
};
