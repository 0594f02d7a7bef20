// What a session asks of the Worker: whether a turn may begin and with what agent, and to move its branch.

import { NO_ACCESS } from "../../core/access/access.ts";
import { Refusal } from "../../core/errors.ts";
import type { BranchMove, PreparedTurn, TurnRequest } from "../../core/protocol/turns.ts";
import { describeCheckout } from "../../core/sessions/checkout.ts";
import type { Env } from "../../durable-objects/env.ts";
import { requireConfinement } from "../../durable-objects/sandbox/agent-network.ts";
import { callBranch } from "../../durable-objects/shared/session-branch.ts";
import { checkTurn } from "../access/authorize.ts";
import { principalOfSender } from "../access/run-credential.ts";
import { resolveAgent } from "../agents/resolve.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { withinAncestry } from "./ancestry.ts";

export async function prepareTurn(env: Env, projectId: string, request: TurnRequest): Promise<PreparedTurn> {
  const { agent, model, effort, workspace, sentBy } = request;
  requireConfinement(env);
  const project = await ProjectHandle.open(env, projectId);
  const { caller } = checkTurn(await principalOfSender(env, project, sentBy), agent, workspace);
  const hasProgram = workspace.reach !== "empty";
  const resolved = await resolveAgent(env, project, agent, { model, effort, hasProgram });
  if (workspace.checkout) resolved.instructions += `\n\n${describeCheckout(workspace.checkout)}`;
  return { caller, run: sentBy.run, agent: await withinAncestry(project, resolved, request) };
}

/** The session's own place moves whoever asks. The project's branch follows only for one who may write to it. */
export async function moveBranch(env: Env, projectId: string, move: BranchMove): Promise<void> {
  const { workspace, sha, mover, isHidden } = move;
  const project = await ProjectHandle.open(env, projectId);
  const principal = await principalOfSender(env, project, mover).catch((error) => {
    if (!(error instanceof Refusal && error.code === "forbidden")) throw error;
  });
  const actor = { id: mover.id, runId: mover.run?.id, enabledAs: mover.run?.enabledAs };
  await callBranch(project, workspace, "moveTo", sha, { actor, access: principal?.access ?? NO_ACCESS }, isHidden);
}
