// A project's entries for one person. The index narrows them, and the checks that guard each answer decide.
import { approverNamesOf } from "../../core/engine/approvers.ts";
import { Refusal } from "../../core/errors.ts";
import { AUDIENCE, audienceOf, type Indexed, placeOf, type Span } from "../../core/inbox.ts";
import { inboxOfOrganization } from "../../core/placement.ts";
import { mayAnswer } from "../../durable-objects/connections/asks.ts";
import { checkTurn } from "../access/authorize.ts";
import { type Principal, principalOfMember } from "../access/principal.ts";
import { checkApprover } from "../access/requirements.ts";
import { answererOf } from "../connections/asks.ts";
import type { OperationContext, ProjectContext } from "../operations/handler.ts";
import { ProjectHandle } from "../projects/project-handle.ts";

/** More are counted as this many. */
export const COUNT_MAX = 100;

function keysOf({ caller, access }: Principal): string[] {
  const held = (["runs:write", "sessions:write"] as const).filter((permission) => access.permissions.has(permission));
  return [AUDIENCE.anyone, ...approverNamesOf(caller).map(AUDIENCE.named), ...held.map(AUDIENCE.holding)];
}

export async function passes(check: () => unknown): Promise<boolean> {
  try {
    await check();
    return true;
  } catch (error) {
    if (error instanceof Refusal && (error.code === "forbidden" || error.code === "not_found")) return false;
    throw error;
  }
}

export async function isFor({ project, principal }: ProjectContext, entry: Indexed): Promise<boolean> {
  const keys = keysOf(principal);
  if (!audienceOf(entry).some((key) => keys.includes(key))) return false;
  if (entry.kind === "approval") return true;
  if (!principal.isInProject) return false;
  if (entry.kind === "ask") return mayAnswer(entry.policy, answererOf(principal));
  // A token can take any external user id, and with it a starter's name.
  if (entry.starterId !== principal.caller.id && !principal.access.permissions.has("sessions:write")) return false;
  return passes(async () => {
    checkTurn(principal, entry.agent, entry.workspace);
    if (entry.kind === "request" && entry.needs) await checkApprover(entry.needs, false, principal, project);
  });
}

/** Newest first. Fewer than `count` only at the end. */
export async function findEntries(context: ProjectContext, span: Span, count: number): Promise<Indexed[]> {
  const keys = keysOf(context.principal);
  const batchSize = Math.max(count, COUNT_MAX);
  const found: Indexed[] = [];
  for (let { before } = span; ; ) {
    const batch = (await context.project.alerts().waiting(keys, { after: span.after, before }, batchSize)) as Indexed[];
    for (const entry of batch) if (found.length < count && (await isFor(context, entry))) found.push(entry);
    const last = batch.at(-1);
    if (!last || batch.length < batchSize || found.length === count) return found;
    before = placeOf(last);
  }
}

/** Also of projects that the member has no part in, since an approval can name them. One that has gone is left out. */
export async function contextsIn(
  { env, principal }: OperationContext,
  projectIds: string[],
): Promise<ProjectContext[]> {
  const { caller, organizationId, isOwner, isOperator } = principal;
  const contexts: ProjectContext[] = [];
  async function open(projectId: string): Promise<void> {
    const project = await ProjectHandle.open(env, projectId);
    const there = await principalOfMember({ id: caller.id, organizationId, isOwner, isOperator }, project);
    if (there) contexts.push({ env, project, principal: there });
  }
  await Promise.all(projectIds.map((projectId) => passes(() => open(projectId))));
  return contexts;
}

export function inboxOf({ env, principal }: OperationContext): ReturnType<typeof inboxOfOrganization<typeof env>> {
  return inboxOfOrganization(env, principal.organizationId);
}
