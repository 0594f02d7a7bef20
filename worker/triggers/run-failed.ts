import { inputText } from "../../core/input-text.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { RunFailure } from "../../core/protocol/alerts.ts";
import type { Env } from "../../durable-objects/env.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { fire } from "./fire.ts";

/** A later retry's failure starts nothing, or a workflow that retries what failed might never stop. */
const RETRIES_MAX_COUNT = 10;

function inputOf({ inputJson, ...run }: RunFailure): object {
  if (inputJson === undefined) return run;
  try {
    const whole = { ...run, input: JSON.parse(inputJson) };
    inputText(whole, VALUE_MAX_BYTES);
    return whole;
  } catch {
    // It was nested to the limit, and is now one deeper.
    return run;
  }
}

export async function fireRunFailedTriggers(env: Env, projectId: string, failures: RunFailure[]): Promise<void> {
  const project = await ProjectHandle.open(env, projectId);
  const { enablements } = await project.freshRouting();
  if (!enablements.some(({ workflow }) => workflow.triggers.some(({ kind }) => kind === "run.failed"))) return;
  for (const failure of failures) {
    const { id, workflowName, source, retryCount, caller } = failure;
    if (source === "run.failed" || retryCount >= RETRIES_MAX_COUNT) continue;
    await fire(env, project, {
      kind: "run.failed",
      id,
      input: inputOf(failure),
      permission: "runs:read",
      ownerId: caller.id,
      matches: ({ kind, config }, listener) =>
        kind === "run.failed" && listener !== workflowName && (config.workflow ?? workflowName) === workflowName,
    });
  }
}
