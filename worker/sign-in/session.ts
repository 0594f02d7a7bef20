import { and, desc, eq, gt, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { directoryOf } from "../../core/placement.ts";
import { members, organizations, users } from "../../core/schema/directory.ts";
import { identities, sessions } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";
import { type Member, memberOf } from "../members/memory.ts";
import { sessionTokenOf } from "./cookies.ts";
import { vouchedUntil } from "./vouching.ts";

export interface Session {
  id: string;
  user: typeof users.$inferSelect;
  hasProvider: boolean;
  /** The default first. */
  memberships: { member: Member; organizationName: string; email: string | null }[];
  goodUntilMs: number;
}

/** Undefined for a cookie that is forged, has expired or was signed out, or whose person is no longer vouched for. */
export async function findSession(env: Env, cookie: string): Promise<Session | undefined> {
  const token = sessionTokenOf(env, cookie);
  if (!token) return undefined;
  const rows = await query(
    directoryOf(env)
      .select({ session: sessions, user: users, identity: identities, member: members, organization: organizations })
      .from(sessions)
      .innerJoin(users, eq(users.id, sessions.userId))
      .leftJoin(identities, eq(identities.userId, users.id))
      .leftJoin(members, eq(members.userId, users.id))
      .leftJoin(organizations, eq(organizations.id, members.organizationId))
      .where(and(eq(sessions.token, token), gt(sessions.expiresAt, new Date())))
      .orderBy(desc(sql`${members.organizationId} is not distinct from ${sessions.organizationId}`), members.createdAt),
  );
  if (!rows[0]) return undefined;
  const { session, user, identity } = rows[0];
  const vouchedUntilMs = identity ? await vouchedUntil(env, identity) : Infinity;
  if (vouchedUntilMs === undefined) return undefined;
  return {
    id: session.id,
    user,
    hasProvider: identity !== null,
    memberships: rows.flatMap(({ member, organization }) =>
      member && organization
        ? {
            member: memberOf(member, organization.isOperator),
            organizationName: organization.name,
            email: member.email,
          }
        : [],
    ),
    goodUntilMs: Math.min(vouchedUntilMs, session.expiresAt.getTime()),
  };
}
