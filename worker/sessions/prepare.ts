// What a session asks of the Worker: whether a turn may begin and with what agent, and to move its branch.
import { NO_ACCESS } from "../../core/access/access.ts";
import type { BranchMove, PreparedTurn, TurnRequest } from "../../core/protocol/turns.ts";
import type { Sender } from "../../core/sessions/state.ts";
import type { Env } from "../../durable-objects/env.ts";
import { requireConfinement } from "../../durable-objects/sandbox/agent-network.ts";
import { callBranch } from "../../durable-objects/shared/session-branch.ts";
import { checkTurn } from "../access/authorize.ts";
import type { Principal } from "../access/principal.ts";
import { principalOfCaller } from "../access/run-credential.ts";
import { resolveAgent } from "../agents/resolve.ts";
import { ProjectHandle } from "../projects/project-handle.ts";

function principalOfSender(env: Env, project: ProjectHandle, sender: Sender): Promise<Principal | undefined> {
  return principalOfCaller(env, project, { ...sender, externalUserId: null, roles: [], grants: {} });
}

export async function prepareTurn(env: Env, projectId: string, request: TurnRequest): Promise<PreparedTurn> {
  const { agent, model, effort, workspace, sentBy } = request;
  requireConfinement(env);
  const project = await ProjectHandle.open(env, projectId);
  const { caller } = checkTurn(await principalOfSender(env, project, sentBy), agent, workspace);
  const hasProgram = workspace.reach !== "empty";
  return { caller, agent: await resolveAgent(env, project, agent, { model, effort, hasProgram }) };
}

/** The session's own place moves whoever asks. The project's branch follows only for one who may write to it. */
export async function moveBranch(env: Env, projectId: string, { workspace, sha, mover }: BranchMove): Promise<void> {
  const project = await ProjectHandle.open(env, projectId);
  const access = (await principalOfSender(env, project, mover))?.access ?? NO_ACCESS;
  await callBranch(project, workspace, "moveTo", sha, { actor: { id: mover.id }, access });
}
