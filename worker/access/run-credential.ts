// Workflow code holds what its workflow declares and its run's caller holds now, whatever that held at the start.
import QuickLRU from "quick-lru";
import { ALL_ACCESS, accessOfRun, NO_ACCESS } from "../../core/access/access.ts";
import type { Declaration } from "../../core/access/role.ts";
import { refuse } from "../../core/errors.ts";
import type { HostCall } from "../../core/protocol/host-calls.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import type { Credential } from "./authenticate.ts";
import { memberById } from "./members.ts";
import { type Principal, principalOfMember, principalOfTokenId } from "./principal.ts";

interface Declared {
  declaration: Declaration;
  wasAgreed: boolean;
}

/** A deployment never changes, and nothing undoes an agreement. */
const declarations = new QuickLRU<string, Declared>({ maxSize: 1000 });

async function declarationOf(
  project: ProjectHandle,
  deploymentId: string,
  workflowName: string,
  wantsAgreed = false,
): Promise<Declared> {
  const key = `${deploymentId} ${workflowName}`;
  const known = declarations.get(key);
  if (known && (known.wasAgreed || !wantsAgreed)) return known;
  const declared = await project.project().declarationOf(deploymentId, workflowName);
  declarations.set(key, declared);
  return declared;
}

/** Undefined once the caller has no part in the project. */
async function principalOfCaller(
  env: Env,
  project: ProjectHandle,
  { caller, deploymentId, rootWorkflowName }: HostCall["run"],
): Promise<Principal | undefined> {
  if (caller.kind === "token") return principalOfTokenId(project, caller.id);
  if (caller.kind === "member") {
    const member = await memberById(env, caller.id);
    return member && principalOfMember(member, project);
  }
  // A trigger holds what the project agreed to. So a child cannot reach past what its first workflow declares.
  const { declaration, wasAgreed } = await declarationOf(project, deploymentId, rootWorkflowName, true);
  if (!wasAgreed)
    refuse(
      "forbidden",
      `A trigger started this run, and ${rootWorkflowName} was never enabled on the commit that it is on now. Enable it.`,
    );
  const access = { ...accessOfRun(declaration, ALL_ACCESS, {}), workflows: NO_ACCESS.workflows };
  const { organizationId } = project.routing;
  return { organizationId, isOperator: false, isOwner: false, isInProject: true, caller, access };
}

export function credentialOfRun(env: Env, { run, deadlineAtMs }: HostCall): Credential {
  return async (project) => {
    if (!project) return undefined;
    const principal = await principalOfCaller(env, project, run);
    if (!principal?.isInProject)
      refuse("forbidden", `The run acts for ${run.caller.id}, who no longer has access to this project.`);
    const { declaration } = await declarationOf(project, run.deploymentId, run.workflowName);
    const access = accessOfRun(declaration, principal.access, principal.caller.grants);
    return { ...principal, isOperator: false, isOwner: false, access, run: { id: run.id, deadlineAtMs } };
  };
}
