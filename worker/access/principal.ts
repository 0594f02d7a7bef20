// A principal is a verified caller, with what it holds at this moment in the project that it is calling.

import QuickLRU from "quick-lru";
import { type Access, ALL_ACCESS, accessOf, NO_ACCESS } from "../../core/access/access.ts";
import type { Limits } from "../../core/access/limits.ts";
import { type Holding, OWNER_ROLE, type RoleFile } from "../../core/access/role.ts";
import type { Actor } from "../../core/audit.ts";
import type { Caller } from "../../core/caller.ts";
import { unwrap } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { ACCESS_CACHE_MS } from "../../core/limits.ts";
import type { TokenView } from "../../core/operations/access.ts";
import type { Sender, SendingRun } from "../../core/sessions/state.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import type { Member } from "./members.ts";

export interface Principal {
  organizationId: string;
  isOperator: boolean;
  isOwner: boolean;
  caller: Caller;
  access: Access;
  /** False for a member of the organization who has no membership in the project. */
  isInProject: boolean;
  /** Both are a token's. */
  projectId?: string;
  expiresAtMs?: number;
  /** Set when workflow code is calling for its run's caller, or an agent's turn that it sent. That can outlast the run. */
  run?: SendingRun & { deadlineAtMs: number };
  /** Set when an agent is calling, for the sender of its turn's message. */
  sessionId?: string;
  /** Only outside a project, where a principal is not shared between requests. */
  signIn?: Member["signIn"];
}

/** It expires as a whole, so nothing in it is older than that, whatever it was worked out from. */
interface Remembered {
  roles?: RoleFile[];
  principals: QuickLRU<string, Principal>;
  limits: QuickLRU<string, Limits>;
}

const byProject = new QuickLRU<string, Remembered>({ maxSize: 250, maxAge: ACCESS_CACHE_MS });

/** Makes a change count at once in this isolate. Others learn of it when their own memory expires. */
export function forgetAccess(projectId: string): void {
  byProject.delete(projectId);
}

export function actorOf({ caller, run, sessionId }: Principal): Actor {
  return { id: caller.id, runId: run?.id, enabledAs: run?.enabledAs, sessionId };
}

export function senderOf({ caller: { kind, id }, run }: Principal): Sender {
  if (!run) return { kind, id };
  const { deadlineAtMs: _, ...sending } = run;
  return { kind, id, run: sending };
}

/** Set for a caller who may act only on the runs that it started. */
export function onlyRunsOf({ caller, access }: Principal, permission: "runs:read" | "runs:write"): string | undefined {
  return access.permissions.has(permission) ? undefined : caller.id;
}

export function accessOfHolding(files: RoleFile[], { roles, grants }: Holding): Access {
  const held = files.filter(({ slug }) => roles.includes(slug));
  const access = accessOf(
    held.flatMap(({ role }) => role ?? []),
    grants,
  );
  // An invalid role may have been meant to limit what another gives.
  return held.every(({ role }) => role) ? access : { ...access, connections: new Set() };
}

function memoryOf({ projectId }: ProjectHandle): Remembered {
  let memory = byProject.get(projectId);
  if (!memory) {
    memory = { principals: new QuickLRU({ maxSize: 2500 }), limits: new QuickLRU({ maxSize: 2500 }) };
    byProject.set(projectId, memory);
  }
  return memory;
}

/** Undefined for one who has no part in the project. */
export async function rememberedLimits(project: ProjectHandle, holderId: string): Promise<Limits | undefined> {
  const memory = memoryOf(project);
  const limits = memory.limits.get(holderId) ?? (await project.project().limitsOf(holderId));
  if (limits) memory.limits.set(holderId, limits);
  return limits;
}

/** `find` gives a principal with no access yet. */
async function remembered(
  project: ProjectHandle,
  key: string,
  find: () => Promise<Principal | undefined>,
): Promise<Principal | undefined> {
  const memory = memoryOf(project);
  const known = memory.principals.get(key);
  if (known) return known;
  const principal = await find();
  if (!principal) return undefined;
  if (principal.caller.roles.length > 0) {
    memory.roles ??= unwrap(await project.repository().roles());
    principal.access = accessOfHolding(memory.roles, principal.caller);
  }
  memory.principals.set(key, principal);
  return principal;
}

function bare({ id, organizationId, isOwner, isOperator }: Member, holding?: Holding): Principal {
  const { roles = isOwner ? [OWNER_ROLE] : [], grants = {} } = holding ?? {};
  const caller: Caller = { kind: "member", id, externalUserId: null, roles, grants };
  return {
    organizationId,
    isOwner,
    isOperator,
    caller,
    access: isOwner ? ALL_ACCESS : NO_ACCESS,
    isInProject: isOwner || holding !== undefined,
  };
}

export async function principalOfMember(
  member: Member,
  project: ProjectHandle | undefined,
): Promise<Principal | undefined> {
  if (!project) return { ...bare(member), signIn: member.signIn };
  if (member.isOwner) return bare(member);
  return remembered(project, member.id, async () => bare(member, await project.project().membership(member.id)));
}

async function principalOfToken(
  project: ProjectHandle,
  key: string,
  find: () => Promise<TokenView | undefined>,
): Promise<Principal | undefined> {
  const principal = await remembered(project, key, async () => {
    const token = await find();
    if (!token) return undefined;
    const { id, externalUserId, roles, grants, expiresAt } = token;
    return {
      organizationId: project.routing.organizationId,
      isOperator: false,
      isOwner: false,
      caller: { kind: "token", id, externalUserId, roles, grants },
      access: NO_ACCESS,
      isInProject: true,
      projectId: project.projectId,
      expiresAtMs: expiresAt ? Date.parse(expiresAt) : undefined,
    };
  });
  return principal?.expiresAtMs !== undefined && principal.expiresAtMs <= Date.now() ? undefined : principal;
}

/** Each is undefined for a token that is unknown, revoked or expired. */
export function principalOfTokenValue(project: ProjectHandle, value: string): Promise<Principal | undefined> {
  return principalOfToken(project, value, async () => project.project().useToken(sha256Hex(value)));
}

export function principalOfTokenId(project: ProjectHandle, id: string): Promise<Principal | undefined> {
  return principalOfToken(project, `id ${id}`, async () => project.project().token(id));
}
