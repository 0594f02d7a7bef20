// Workflow code holds what its workflow declares and its run's caller holds now, whatever that held at the start.

import QuickLRU from "quick-lru";
import { type Access, ALL_ACCESS, accessOfRun, NO_ACCESS } from "../../core/access/access.ts";
import type { Declaration } from "../../core/access/role.ts";
import { type Caller, standsForProject } from "../../core/caller.ts";
import { refuse } from "../../core/errors.ts";
import { slotOfRun } from "../../core/ids.ts";
import { ATTEMPT_MAX_TIMEOUT_MS } from "../../core/limits.ts";
import { hasEnded } from "../../core/operations/runs.ts";
import type { HostCall } from "../../core/protocol/host-calls.ts";
import type { Sender, SendingRun } from "../../core/sessions/state.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { shardOfRun } from "../runs/find.ts";
import { runFromHistory } from "../runs/history.ts";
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
async function accessLentBy(project: ProjectHandle, { access, caller }: Principal, run: SendingRun): Promise<Access> {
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

async function principalOfRun(
  project: ProjectHandle,
  principal: Principal,
  run: NonNullable<Principal["run"]>,
): Promise<Principal> {
  const { declaration } = await declarationOf(project, run.deploymentId, run.workflowName);
  const access = accessOfRun(declaration, await accessLentBy(project, principal, run), principal.caller.grants);
  return { ...principal, isOperator: false, isOwner: false, access, run };
}

export function credentialOfRun(env: Env, { run: { caller, ...run }, deadlineAtMs }: HostCall): Credential {
  return async (project) => {
    if (!project) return undefined;
    const principal = await principalOfCaller(env, project, caller);
    if (!principal?.isInProject)
      refuse("forbidden", `The run acts for ${caller.id}, who no longer has access to this project.`);
    return principalOfRun(project, principal, { ...run, deadlineAtMs });
  };
}

/** A run goes on without its enablement. An agent, which decides for itself what to do next, does not. */
export async function checkStillEnabled(project: ProjectHandle, { kind, id, run }: Sender): Promise<void> {
  if (!run?.enabledAs && !run?.toolName) return;
  const { enablements, tools } = await project.freshRouting();
  const memberId = kind === "member" ? id : undefined;
  const isEnabled = run.toolName
    ? tools.has(run.toolName)
    : enablements.some(({ workflow, member }) => workflow.name === run.enabledAs && member?.id === memberId);
  if (!isEnabled)
    refuse("forbidden", `${run.enabledAs ?? run.workflowName} is no longer enabled, so no agent works for its runs.`);
}

/** Of runs that have ended, which soon leave their shard for history. */
const wereCanceled = new QuickLRU<string, boolean>({ maxSize: 5000 });

/** One that is past its retention is not known to have been. */
async function wasCanceled(project: ProjectHandle, runId: string): Promise<boolean> {
  const key = `${project.projectId} ${runId}`;
  const known = wereCanceled.get(key);
  if (known !== undefined) return known;
  await project.learnSlot(slotOfRun(runId) ?? 0);
  const run = (await shardOfRun(project, runId).get(runId, 0)) ?? (await runFromHistory(project, runId));
  const isCanceled = run?.status === "canceling" || run?.status === "canceled";
  if (!run || hasEnded(run.status)) wereCanceled.set(key, isCanceled);
  return isCanceled;
}

/** What a turn holds now. Undefined once its sender has no part in the project. */
export async function principalOfSender(
  env: Env,
  project: ProjectHandle,
  sender: Sender,
): Promise<Principal | undefined> {
  const { kind, id, run } = sender;
  const caller = { kind, id, externalUserId: null, roles: [], grants: {} };
  // Without its run's declaration, a trigger would hold everything.
  if (!run) return standsForProject(caller) ? undefined : principalOfCaller(env, project, caller);
  const principal = await principalOfCaller(env, project, caller);
  if (!principal?.isInProject) return undefined;
  await checkStillEnabled(project, sender);
  if (await wasCanceled(project, run.id))
    refuse("forbidden", `The run ${run.id}, which sent this message, was canceled.`);
  const deadlineAtMs = Date.now() + ATTEMPT_MAX_TIMEOUT_MS;
  const ofRun = await principalOfRun(project, principal, { ...run, deadlineAtMs });
  // It starts no run, so a workflow and an agent cannot set each other going for ever.
  return { ...ofRun, access: { ...ofRun.access, workflows: NO_ACCESS.workflows } };
}
