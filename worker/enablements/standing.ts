// Whether a member's enablement may start runs. That follows from what the member holds now, and is never stored.
import { lackFor } from "../../core/access/access.ts";
import { Refusal } from "../../core/errors.ts";
import type { WorkflowManifest } from "../../core/manifest.ts";
import type { Enabler } from "../../core/routing.ts";
import type { Env } from "../../durable-objects/env.ts";
import { type Member, memberById } from "../access/members.ts";
import { type Principal, principalOfMember } from "../access/principal.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

const DIRECTORY_PATIENCE_MS = 1000;

/** A webhook goes on while the directory is away. Its run reaches nothing until the directory confirms the member. */
function memberOr(env: Env, lastKnown: Member): Promise<Member | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(lastKnown), DIRECTORY_PATIENCE_MS);
    memberById(env, lastKnown.id)
      .then(resolve, (error) => (error instanceof Refusal ? resolve(lastKnown) : reject(error)))
      .finally(() => clearTimeout(timer));
  });
}

/** Undefined for one who is no longer a member. */
export async function principalOfEnabler(
  env: Env,
  project: ProjectHandle,
  enabler: Enabler,
): Promise<Principal | undefined> {
  const member = await memberOr(env, { ...enabler, organizationId: project.routing.organizationId, isOperator: false });
  return member && principalOfMember(member, project);
}

export function suspensionOf(principal: Principal | undefined, workflow: WorkflowManifest): string | undefined {
  if (!principal?.isInProject)
    return "Its member is no longer in the project, or cannot be confirmed by a sign-in provider.";
  const lack = lackFor(workflow.name, workflow, principal.access, principal.caller.grants);
  return lack && `It takes ${lack}, which its member does not hold.`;
}
