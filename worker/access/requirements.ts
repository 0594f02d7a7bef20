// What an agent's call needs: of the turn's sender before anyone is asked, and of whoever approves it.
import { accessOf, excessOf, hasName } from "../../core/access/access.ts";
import { refuse } from "../../core/errors.ts";
import type { Requirement } from "../../core/sessions/approvals.ts";
import { mayAnswer } from "../../durable-objects/connections/asks.ts";
import { mergeSession } from "../agents/changes.ts";
import { answererOf } from "../connections/asks.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { admit, checkReach } from "./authorize.ts";
import type { Principal } from "./principal.ts";

export async function checkNeeds(needs: Requirement[], principal: Principal, project: ProjectHandle): Promise<void> {
  for (const { need, connection, callerId, policy, declared, merge, ...named } of needs) {
    await checkReach(need, admit(need, principal, project.projectId), project, named);
    if (connection !== undefined && !hasName(principal.access.connections, connection))
      refuse("forbidden", `That needs a role that lists the connection ${connection}.`);
    if (callerId !== undefined && principal.caller.id !== callerId)
      refuse("forbidden", "Only the member whose credential it is can answer that.");
    if (policy && !mayAnswer(policy, answererOf(principal)))
      refuse("forbidden", `The rules of ${policy.connection} do not let you answer for ${policy.action}.`);
    const excess = declared && excessOf(accessOf(declared, {}), principal.access);
    if (excess) refuse("forbidden", `That takes ${excess}, which you do not hold.`);
    if (merge) await mergeSession(project, principal, { ...merge, dryRun: true, squash: false });
  }
}

export async function checkApprover(
  needs: Requirement[],
  isApproved: boolean | undefined,
  principal: Principal,
  project: ProjectHandle,
): Promise<void> {
  if (principal.run || principal.sessionId)
    refuse("forbidden", "An approval is a person's decision. No agent or workflow can answer it.");
  // A checkpoint that has been left behind can still be turned down.
  await checkNeeds(isApproved ? needs : needs.map((one) => ({ ...one, merge: undefined })), principal, project);
}
