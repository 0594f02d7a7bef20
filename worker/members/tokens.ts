// A member's token holds all that the member holds, in that one organization.
import { and, eq, exists, gt, isNull, lt, ne, or } from "drizzle-orm";
import { auditEntry } from "../../core/audit.ts";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { newId, newToken, sha256Hex } from "../../core/ids.ts";
import type { LoginGrant } from "../../core/login.ts";
import { toPage } from "../../core/operations/contract.ts";
import { directoryOf } from "../../core/placement.ts";
import { members, memberTokens } from "../../core/schema/directory.ts";
import { connectedClients } from "../../core/schema/directory-oauth.ts";
import { sessions, tickets } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";
import { actorOf } from "../access/principal.ts";
import type { Handlers } from "../operations/handler.ts";
import { issueTicket } from "../sign-in/tickets.ts";
import { changeOrganization, onlyIf } from "./change.ts";
import { findMember } from "./handlers.ts";
import { forget, type Member } from "./memory.ts";

export const LOGIN_TOKEN_DAYS = 90;

/** Undefined if the session that approved it has ended since, as by a reset. */
export async function issueLoginToken(
  env: Env,
  { id: memberId, organizationId }: Member,
  name: string,
  sessionId: string,
): Promise<LoginGrant | undefined> {
  const directory = directoryOf(env);
  const grant = { id: newId("mtk"), token: newToken() };
  const expiresAt = new Date(Date.now() + LOGIN_TOKEN_DAYS * 86_400_000);
  const entry = auditEntry({ id: memberId }, "member_token.created", grant.id, { name });
  const isDone = await changeOrganization(env, organizationId, entry, [
    // The lock makes a reset either come first, or wait and then find this token.
    onlyIf(env, exists(directory.select().from(sessions).where(eq(sessions.id, sessionId)).for("share"))),
    directory
      .delete(memberTokens)
      .where(and(eq(memberTokens.memberId, memberId), lt(memberTokens.expiresAt, new Date()))),
    directory.insert(memberTokens).values({ id: grant.id, hash: sha256Hex(grant.token), memberId, name, expiresAt }),
  ]);
  return isDone ? grant : undefined;
}

export const ownTokenHandlers: Handlers<"ownTokens"> = {
  list: async ({ limit, cursor = "" }, { env, principal }) => {
    const rows = await query(
      directoryOf(env)
        .select()
        .from(memberTokens)
        .where(and(eq(memberTokens.memberId, principal.caller.id), gt(memberTokens.id, cursor)))
        .orderBy(memberTokens.id)
        .limit(limit + 1),
    );
    const views = rows.map(({ id, name, createdAt, expiresAt, lastUsedAt }) => ({
      id,
      name,
      createdAt: createdAt.toISOString(),
      expiresAt: expiresAt?.toISOString() ?? null,
      lastUsedAt: lastUsedAt?.toISOString() ?? null,
    }));
    return toPage(views, limit, ({ id }) => id);
  },

  revoke: async ({ tokenId: id }, { env, principal }) => {
    const { organizationId, caller } = principal;
    const directory = directoryOf(env);
    const isOwn = eq(memberTokens.memberId, caller.id);
    const isIt = and(isOwn, eq(memberTokens.id, id));
    const [token] = await query(directory.select().from(memberTokens).where(isIt));
    if (!token) refuse("not_found", `You have no token "${id}".`);
    const { view, userId } = await findMember(env, organizationId, caller.id);
    const isOtherOwner = and(
      eq(members.organizationId, organizationId),
      eq(members.role, "owner"),
      ne(members.id, caller.id),
    );
    const hasWayIn = or(
      exists(directory.select().from(members).where(isOtherOwner)),
      exists(
        directory
          .select()
          .from(memberTokens)
          .where(and(isOwn, isNull(memberTokens.expiresAt))),
      ),
    );
    // Such a member's sessions all came from its tokens, by way of sign-in links.
    const ifOnlyTokens = [
      directory.delete(sessions).where(eq(sessions.userId, userId ?? "")),
      directory.delete(tickets).where(eq(tickets.memberId, caller.id)),
      directory.delete(connectedClients).where(eq(connectedClients.memberId, caller.id)),
      onlyIf(env, hasWayIn),
    ];
    const entry = auditEntry(actorOf(principal), "member_token.revoked", id, { name: token.name });
    const isDone = await changeOrganization(env, organizationId, entry, [
      directory.delete(memberTokens).where(isIt),
      ...(view.email === null ? ifOnlyTokens : []),
    ]);
    if (!isDone)
      refuse("wrong_state", "Without that token nobody could run the organization. Invite yourself as an owner first.");
    forget(caller.id);
    return { id };
  },
};

export const signInLinkHandlers: Handlers<"signInLinks"> = {
  create: async (_, { env, principal: { organizationId, caller } }) => {
    // A person's session is good for all their organizations, which is more than a token holds.
    if ((await findMember(env, organizationId, caller.id)).view.email !== null)
      refuse("wrong_state", `You have an account. Sign in at ${env.PUBLIC_URL}/sign-in.`);
    const { token, expiresAt } = await issueTicket(env, "link", { memberId: caller.id });
    return { url: `${env.PUBLIC_URL}/sign-in/link?token=${token}`, expiresAt: expiresAt.toISOString() };
  },
};
