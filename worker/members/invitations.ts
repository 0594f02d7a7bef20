// An invitation's link goes to its address and nowhere else, not even to the inviter. Holding it proves the address.
import { and, eq, exists, gt, lt, or } from "drizzle-orm";
import { auditEntry } from "../../core/audit.ts";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { newId, newToken, sha256Hex } from "../../core/ids.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { InvitationView } from "../../core/operations/members.ts";
import { directoryOf, Placement, refuseUnknownProject } from "../../core/placement.ts";
import { members, organizations } from "../../core/schema/directory.ts";
import { invitations } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";
import { refuseUnconfined } from "../access/authenticate.ts";
import { checkHandout } from "../access/handouts.ts";
import { confirmMember } from "../access/members.ts";
import { actorOf } from "../access/principal.ts";
import { checkMailIsSetUp, sendMail } from "../mail/send.ts";
import { urlOfResource } from "../oauth/addresses.ts";
import type { Handlers } from "../operations/handler.ts";
import { noteJoined } from "../projects/listing.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { LIMITS, spend } from "../sign-in/rate-limit.ts";
import { changeOrganization, onlyIf, type Statement } from "./change.ts";
import { findMember } from "./handlers.ts";
import { forget } from "./memory.ts";

const INVITATION_DAYS = 7;

type Row = typeof invitations.$inferSelect;

export interface Invitation extends Row {
  organizationName: string;
}

function viewOf({ id, email, role, projects, invitedBy, createdAt, expiresAt }: Row): InvitationView {
  return {
    id,
    email,
    role,
    projects,
    invitedBy,
    createdAt: createdAt.toISOString(),
    expiresAt: expiresAt.toISOString(),
  };
}

function refuseSpent(): never {
  refuse("not_found", "This invitation has been used, has been revoked or has expired. Ask for a new one.");
}

function onlyIfOpen(env: Env, organizationId: string, id: string): Statement {
  const isIt = and(eq(invitations.id, id), eq(invitations.organizationId, organizationId));
  return onlyIf(env, exists(directoryOf(env).select().from(invitations).where(isIt)));
}

/** It is good only while whoever sent it could still send it. */
export async function findInvitation(env: Env, token: string): Promise<Invitation> {
  const [row] = await query(
    directoryOf(env)
      .select({ invitation: invitations, organizationName: organizations.name })
      .from(invitations)
      .innerJoin(organizations, eq(organizations.id, invitations.organizationId))
      .where(and(eq(invitations.hash, sha256Hex(token)), gt(invitations.expiresAt, new Date()))),
  );
  if (!row || !(await confirmMember(env, row.invitation.invitedBy))?.isOwner) refuseSpent();
  return { ...row.invitation, organizationName: row.organizationName };
}

/** `first` creates the person, if they are new, in the same transaction. */
export async function acceptInvitation(
  env: Env,
  { id, organizationId, memberId, email, role, projects, invitedBy }: Invitation,
  userId: string,
  first: Statement[],
): Promise<void> {
  const directory = directoryOf(env);
  const [already] = await query(
    directory
      .select()
      .from(members)
      .where(and(eq(members.userId, userId), eq(members.organizationId, organizationId))),
  );
  if (already)
    refuse("wrong_state", `You are a member already, as ${already.email}. Sign in, and ignore this invitation.`);
  // Memberships first: a crash here leaves some that give nothing, where the other order leaves a member without them.
  for (const { projectId, ...holding } of projects)
    await new Placement(env, projectId).project().setMembership(memberId, holding, { id: invitedBy });
  const entry = auditEntry({ id: memberId }, "member.joined", memberId, { email, role, invitationId: id, invitedBy });
  const isDone = await changeOrganization(env, organizationId, entry, [
    onlyIfOpen(env, organizationId, id),
    ...first,
    directory.insert(members).values({ id: memberId, organizationId, role, userId, email }),
    ...projects.map(({ projectId }) => noteJoined(env, memberId, projectId)),
    directory.delete(invitations).where(eq(invitations.id, id)),
  ]);
  if (!isDone) refuseSpent();
  forget(userId);
}

export const invitationHandlers: Handlers<"invitations"> = {
  create: async ({ email, role, projects }, { env, principal }) => {
    if (env.OPERATOR_ONLY) refuseUnconfined();
    checkMailIsSetUp(env);
    const { organizationId, caller } = principal;
    const addresses: string[] = [];
    for (const { projectId, ...holding } of projects) {
      const project = await ProjectHandle.open(env, projectId);
      if (project.routing.organizationId !== organizationId) refuseUnknownProject(projectId);
      await checkHandout(project, principal, holding);
      addresses.push(`${project.routing.name}: ${urlOfResource(env, { projectId })}`);
    }
    const directory = directoryOf(env);
    const isMember = and(eq(members.organizationId, organizationId), eq(members.email, email));
    if ((await query(directory.$count(members, isMember))) > 0) refuse("wrong_state", `${email} is a member already.`);
    await spend(
      env,
      [LIMITS.invitationsOfOrganization, organizationId],
      [LIMITS.invitationsToEmail, `${organizationId} ${email}`],
    );
    const { view: inviter, organizationName } = await findMember(env, organizationId, caller.id);

    const token = newToken();
    const afterwards = [
      ...(addresses.length > 0 ? [`To use its tools, then add to your MCP client:\n\n${addresses.join("\n")}`] : []),
      `Later you can sign in at ${env.PUBLIC_URL}/sign-in?organization=${organizationId}`,
    ].join("\n\n");
    // First, so that a mail that fails leaves no invitation, and ends no earlier one.
    await sendMail(env, {
      to: email,
      subject: `You are invited to ${organizationName} on Foldwork`,
      text: `${inviter.email ?? "Its owner"} invites you to the organization "${organizationName}". Accept within ${INVITATION_DAYS} days:\n\n${env.PUBLIC_URL}/sign-in/invitation?token=${token}\n\n${afterwards}`,
    });
    const createdAt = new Date();
    const expiresAt = new Date(createdAt.getTime() + INVITATION_DAYS * 86_400_000);
    const ids = { id: newId("inv"), hash: sha256Hex(token), memberId: newId("mem"), invitedBy: caller.id };
    const row: Row = { ...ids, organizationId, email, role, projects, createdAt, expiresAt };
    const isReplaced = or(eq(invitations.email, email), lt(invitations.expiresAt, createdAt));
    const entry = auditEntry(actorOf(principal), "invitation.created", row.id, { email, role, projects });
    const isDone = await changeOrganization(env, organizationId, entry, [
      directory.delete(invitations).where(and(eq(invitations.organizationId, organizationId), isReplaced)),
      directory.insert(invitations).values(row),
    ]);
    if (!isDone) refuse("forbidden", "You are no longer a member of the organization.");
    return viewOf(row);
  },

  list: async ({ limit, cursor = "" }, { env, principal: { organizationId } }) => {
    const isOpen = and(eq(invitations.organizationId, organizationId), gt(invitations.expiresAt, new Date()));
    const rows = await query(
      directoryOf(env)
        .select()
        .from(invitations)
        .where(and(isOpen, gt(invitations.id, cursor)))
        .orderBy(invitations.id)
        .limit(limit + 1),
    );
    return toPage(rows.map(viewOf), limit, ({ id }) => id);
  },

  revoke: async ({ invitationId: id }, { env, principal }) => {
    const { organizationId } = principal;
    const entry = auditEntry(actorOf(principal), "invitation.revoked", id);
    const isDone = await changeOrganization(env, organizationId, entry, [
      onlyIfOpen(env, organizationId, id),
      directoryOf(env).delete(invitations).where(eq(invitations.id, id)),
    ]);
    return isDone ? { id } : refuse("not_found", `The organization has no invitation "${id}".`);
  },
};
