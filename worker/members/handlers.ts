import { and, eq, exists, gt, isNotNull, isNull, or, type SQL } from "drizzle-orm";
import { type Actor, auditEntry } from "../../core/audit.ts";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { MemberView } from "../../core/operations/members.ts";
import { directoryOf, Placement } from "../../core/placement.ts";
import { members, organizations, projects, users } from "../../core/schema/directory.ts";
import { identities, invitations, providers } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";
import { actorOf } from "../access/principal.ts";
import type { Handlers } from "../operations/handler.ts";
import { changeOrganization, onlyIf, type Statement } from "./change.ts";
import { forget } from "./memory.ts";

const PROJECTS_AT_ONCE = 20;

interface Listed {
  view: MemberView;
  userId: string | null;
  organizationName: string;
}

async function listMembers(env: Env, organizationId: string, condition: SQL, limit: number): Promise<Listed[]> {
  const rows = await query(
    directoryOf(env)
      .select({
        member: members,
        name: users.name,
        organizationName: organizations.name,
        provider: providers.name,
        sealedTokens: identities.sealedTokens,
      })
      .from(members)
      .innerJoin(organizations, eq(organizations.id, members.organizationId))
      .leftJoin(users, eq(users.id, members.userId))
      .leftJoin(identities, eq(identities.userId, members.userId))
      .leftJoin(providers, eq(providers.id, identities.providerId))
      .where(and(eq(members.organizationId, organizationId), condition))
      .orderBy(members.id)
      .limit(limit),
  );
  return rows.map(
    ({ member: { id, role, email, userId, createdAt }, name, provider, sealedTokens, organizationName }) => {
      const isSuspended = provider !== null && sealedTokens === null;
      const view = { id, role, email, name, provider, isSuspended, createdAt: createdAt.toISOString() };
      return { view, userId, organizationName };
    },
  );
}

export async function findMember(env: Env, organizationId: string, memberId: string): Promise<Listed> {
  const [found] = await listMembers(env, organizationId, eq(members.id, memberId), 1);
  return found ?? refuse("not_found", `The organization has no member "${memberId}".`);
}

/** An owner whom their provider has dropped does not count. */
function onlyIfOwnerRemains(env: Env, organizationId: string): Statement {
  const owners = directoryOf(env)
    .select({ id: members.id })
    .from(members)
    .leftJoin(identities, eq(identities.userId, members.userId))
    .where(
      and(
        eq(members.organizationId, organizationId),
        eq(members.role, "owner"),
        or(isNull(identities.userId), isNotNull(identities.sealedTokens)),
      ),
    );
  return onlyIf(env, exists(owners));
}

function refuseLastOwner(): never {
  refuse("wrong_state", "That is the organization's last owner. Make another member an owner first.");
}

/** Only tidies up: a membership gives nothing without its member, whose id is never used again. */
async function deleteMemberships(env: Env, organizationId: string, memberId: string, actor: Actor): Promise<void> {
  const all = await query(
    directoryOf(env)
      .select({ id: projects.id })
      .from(projects)
      .where(and(eq(projects.organizationId, organizationId), eq(projects.isReady, true))),
  );
  while (all.length > 0) {
    const some = all.splice(0, PROJECTS_AT_ONCE);
    await Promise.all(some.map(({ id }) => new Placement(env, id).project().deleteMembership(memberId, actor)));
  }
}

export const memberHandlers: Handlers<"members"> = {
  me: async (_, { env, principal: { organizationId, caller, isOperator } }) => {
    const { view, organizationName } = await findMember(env, organizationId, caller.id);
    return { ...view, organization: { id: organizationId, name: organizationName }, isOperator };
  },

  list: async ({ limit, cursor = "" }, { env, principal }) => {
    const listed = await listMembers(env, principal.organizationId, gt(members.id, cursor), limit + 1);
    return toPage(
      listed.map(({ view }) => view),
      limit,
      ({ id }) => id,
    );
  },

  setRole: async ({ memberId, role }, { env, principal }) => {
    const { organizationId } = principal;
    const { view } = await findMember(env, organizationId, memberId);
    if (view.role === role) return view;
    const directory = directoryOf(env);
    const entry = auditEntry(actorOf(principal), "member.role_changed", memberId, { email: view.email, role });
    const isDone = await changeOrganization(env, organizationId, entry, [
      directory.update(members).set({ role }).where(eq(members.id, memberId)),
      directory.delete(invitations).where(eq(invitations.invitedBy, memberId)),
      onlyIfOwnerRemains(env, organizationId),
    ]);
    forget(memberId);
    return isDone ? { ...view, role } : refuseLastOwner();
  },

  remove: async ({ memberId }, { env, principal }) => {
    const { organizationId } = principal;
    const { view, userId } = await findMember(env, organizationId, memberId);
    const directory = directoryOf(env);
    const actor = actorOf(principal);
    const entry = auditEntry(actor, "member.removed", memberId, { email: view.email });
    const isDone = await changeOrganization(env, organizationId, entry, [
      directory.delete(members).where(eq(members.id, memberId)),
      directory.delete(users).where(and(eq(users.id, userId ?? ""), eq(users.boundTo, organizationId))),
      onlyIfOwnerRemains(env, organizationId),
    ]);
    if (!isDone) refuseLastOwner();
    forget(memberId);
    await deleteMemberships(env, organizationId, memberId, actor).catch(console.error);
    return { id: memberId };
  },
};
