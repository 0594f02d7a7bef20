// Statements about a person, in whichever organizations they are.
import { eq, inArray } from "drizzle-orm";
import { auditEntry, insertAudit } from "../../core/audit.ts";
import { query } from "../../core/database.ts";
import { directoryOf } from "../../core/placement.ts";
import { members, memberTokens, users } from "../../core/schema/directory.ts";
import { connectedClients } from "../../core/schema/directory-oauth.ts";
import { sessions, verifications } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Statement } from "./change.ts";

/** `email` must have been proven to be theirs. */
export function insertPerson(env: Env, id: string, name: string, email: string): Statement {
  return directoryOf(env).insert(users).values({ id, name, email, emailVerified: true });
}

/** Nothing that one organization says of an address may claim it in the installation, so they get a stand-in. */
export function insertBoundPerson(env: Env, id: string, name: string, organizationId: string): Statement {
  return directoryOf(env)
    .insert(users)
    .values({ id, name, email: `${id}@foldwork.invalid`, boundTo: organizationId });
}

/** Ends every session, token, connected client and reset link of a person, and says why in the log of each of their organizations. */
export async function signOutEverywhere(env: Env, userId: string, action: string): Promise<Statement[]> {
  const directory = directoryOf(env);
  const isTheirs = eq(members.userId, userId);
  const theirs = await query(directory.select().from(members).where(isTheirs));
  const theirIds = directory.select({ id: members.id }).from(members).where(isTheirs);
  return [
    directory.delete(sessions).where(eq(sessions.userId, userId)),
    directory.delete(verifications).where(eq(verifications.value, userId)),
    directory.delete(memberTokens).where(inArray(memberTokens.memberId, theirIds)),
    directory.delete(connectedClients).where(inArray(connectedClients.memberId, theirIds)),
    ...theirs.map(({ id, organizationId }) => insertAudit(directory, organizationId, [auditEntry({ id }, action, id)])),
  ];
}
