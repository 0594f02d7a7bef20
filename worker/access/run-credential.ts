// Workflow code holds what its workflow declares and its run's caller holds now, whatever that held at the start.
import QuickLRU from "quick-lru";
import { type Access, ALL_ACCESS, accessOfRun, NO_ACCESS } from "../../core/access/access.ts";
import type { Declaration } from "../../core/access/role.ts";
import { type Caller, standsForProject } from "../../core/caller.ts";
import { refuse } from "../../core/errors.ts";
import type { HostCall } from "../../core/protocol/host-calls.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import type { Credential } from "./authenticate.ts";
import { confirmMember } from "./members.ts";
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
  /** Whose agreement is wanted. A trigger stands for the project. */
  enabler?: Caller,
): Promise<Declared> {
  const memberId = enabler?.kind === "member" ? enabler.id : undefined;
  const key = `${deploymentId} ${workflowName} ${memberId ?? ""}`;
  const known = declarations.get(key);
  if (known && (known.wasAgreed || !enabler)) return known;
  const declared = await project.project().declarationOf(deploymentId, workflowName, memberId);
  declarations.set(key, declared);
  return declared;
}

/** Undefined once the caller has no part in the project. */
export async function principalOfCaller(
  env: Env,
  project: ProjectHandle,
  caller: Caller,
): Promise<Principal | undefined> {
  if (caller.kind === "token") return principalOfTokenId(project, caller.id);
  if (caller.kind === "member") {
    const member = await confirmMember(env, caller.id);
    return member && principalOfMember(member, project);
  }
  const { organizationId } = project.routing;
  return { organizationId, isOperator: false, isOwner: false, isInProject: true, caller, access: ALL_ACCESS };
}

/** Nobody is present for a trigger's run. It holds what was agreed to, and gets no more through a child or a start. */
async function accessLentBy(
  project: ProjectHandle,
  { access, caller }: Principal,
  run: HostCall["run"],
): Promise<Access> {
  if (!standsForProject(caller) && !run.enabledAs) return access;
  const name = run.enabledAs ?? run.workflowName;
  const { declaration, wasAgreed } = await declarationOf(project, run.deploymentId, name, caller);
  if (!wasAgreed)
    refuse(
      "forbidden",
      `A trigger started this run, and ${name} was never enabled on the commit that it is on now. Enable it.`,
    );
  return { ...accessOfRun(declaration, access, caller.grants), workflows: NO_ACCESS.workflows };
}

export function credentialOfRun(env: Env, { run, deadlineAtMs }: HostCall): Credential {
  return async (project) => {
    if (!project) return undefined;
    const principal = await principalOfCaller(env, project, run.caller);
    if (!principal?.isInProject)
      refuse("forbidden", `The run acts for ${run.caller.id}, who no longer has access to this project.`);
    const { declaration } = await declarationOf(project, run.deploymentId, run.workflowName);
    const access = accessOfRun(declaration, await accessLentBy(project, principal, run), principal.caller.grants);
    const { id, enabledAs } = run;
    return { ...principal, isOperator: false, isOwner: false, access, run: { id, deadlineAtMs, enabledAs } };
  };
}
