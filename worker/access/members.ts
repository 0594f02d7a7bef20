// Which members of organizations a request comes from. The directory knows; this isolate remembers it briefly.
import { waitUntil } from "cloudflare:workers";
import { eq, type SQL, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { directoryOf } from "../../core/placement.ts";
import { members, memberTokens, organizations } from "../../core/schema/directory.ts";
import { clientTokens, connectedClients } from "../../core/schema/directory-oauth.ts";
import { identities } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";
import { type Finding, learn, type Member, memberOf, recall } from "../members/memory.ts";
import { checkSameOrigin, sessionCookieOf } from "../sign-in/cookies.ts";
import { findSession } from "../sign-in/session.ts";
import { ProviderAway, vouchedUntil } from "../sign-in/vouching.ts";

export type { Member };

/** A token's last use is written no more often. */
const LAST_USE_PRECISION_MS = 9 * 60_000;

export function bearerTokenOf(request: Request): string | undefined {
  return /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
}

export function refuseUnknownToken(): never {
  refuse(
    "unauthenticated",
    "This server does not know that token, or no longer. Check that it is whole and is for this URL. A saved sign-in is renewed by `foldwork login`, and dropped by `foldwork logout`, which is all that a local server needs.",
  );
}

async function findMember(env: Env, by: { id: string } | { tokenHash: string }): Promise<Finding | undefined> {
  const directory = directoryOf(env);
  const isToken: SQL = "id" in by ? sql`false` : eq(memberTokens.hash, by.tokenHash);
  const [row] = await query(
    directory
      .select({ member: members, isOperators: organizations.isOperator, identity: identities, token: memberTokens })
      .from(members)
      .innerJoin(organizations, eq(organizations.id, members.organizationId))
      .leftJoin(identities, eq(identities.userId, members.userId))
      .leftJoin(memberTokens, isToken)
      .where("id" in by ? eq(members.id, by.id) : eq(members.id, memberTokens.memberId)),
  );
  const expiresAtMs = row?.token?.expiresAt?.getTime() ?? Infinity;
  if (!row || expiresAtMs <= Date.now()) return undefined;
  const { member, isOperators, identity, token } = row;
  const vouchedUntilMs = identity ? await vouchedUntil(env, identity) : Infinity;
  if (vouchedUntilMs === undefined) return undefined;
  if (token && Date.now() - (token.lastUsedAt?.getTime() ?? 0) >= LAST_USE_PRECISION_MS)
    waitUntil(query(directory.update(memberTokens).set({ lastUsedAt: new Date() }).where(isToken)).catch(() => {}));
  const goodUntilMs = Math.min(vouchedUntilMs, expiresAtMs);
  const signIn = token ? { tokenHash: token.hash } : undefined;
  return { members: [{ ...memberOf(member, isOperators), signIn }], userId: member.userId, goodUntilMs };
}

async function findByCookie(env: Env, cookie: string): Promise<Finding | undefined> {
  const session = await findSession(env, cookie);
  if (!session) return undefined;
  const { memberships, user, goodUntilMs } = session;
  if (memberships.length === 0) refuse("unauthenticated", "You are in no organization. Ask an owner to invite you.");
  const signIn = { sessionId: session.id };
  return { members: memberships.map(({ member }) => ({ ...member, signIn })), userId: user.id, goodUntilMs };
}

async function findByClient(env: Env, token: string, projectId: string | null): Promise<Finding | undefined> {
  const [row] = await query(
    directoryOf(env)
      .select({
        memberId: connectedClients.memberId,
        projectId: connectedClients.projectId,
        until: clientTokens.expiresAt,
      })
      .from(clientTokens)
      .innerJoin(connectedClients, eq(connectedClients.id, clientTokens.connectedId))
      .where(eq(clientTokens.accessHash, sha256Hex(token))),
  );
  if (!row || row.projectId !== projectId || row.until.getTime() <= Date.now()) return undefined;
  const finding = await findMember(env, { id: row.memberId });
  return finding && { ...finding, goodUntilMs: Math.min(finding.goodUntilMs, row.until.getTime()) };
}

/** For the access token of a connected client, at the MCP endpoint of that project, or with null at `/mcp`. */
export async function membersOfClient(env: Env, token: string, projectId: string | null): Promise<Member[]> {
  const key = `client ${token} ${projectId ?? ""}`;
  return (
    recall(key) ??
    (await learn(key, () => findByClient(env, token, projectId))) ??
    refuse("unauthenticated", "That token has expired, has been revoked, or is for another URL. Sign in again.")
  );
}

/** One for each organization that the credential is good for, the default first. It is called again while a stream is open. */
export async function membersOf(env: Env, request: Request): Promise<Member[]> {
  const token = bearerTokenOf(request);
  if (token) {
    const key = `token ${token}`;
    return (
      recall(key) ?? (await learn(key, () => findMember(env, { tokenHash: sha256Hex(token) }))) ?? refuseUnknownToken()
    );
  }
  const cookie = request.headers.has("authorization") ? undefined : sessionCookieOf(env, request);
  if (!cookie && request.headers.get("sec-fetch-site") === "same-origin") refuseEndedSession(env);
  if (!cookie) refuse("unauthenticated", 'This request needs a token, in the header "Authorization: Bearer TOKEN".');
  checkSameOrigin(env, request);
  const key = `cookie ${cookie}`;
  return recall(key) ?? (await learn(key, () => findByCookie(env, cookie))) ?? refuseEndedSession(env);
}

function refuseEndedSession(env: Env): never {
  refuse("unauthenticated", `Your session has ended. Sign in again at ${env.PUBLIC_URL}/sign-in.`);
}

/** Undefined for one who has been removed, or whose access has ended. Throws `ProviderAway` if that cannot be told. */
export async function confirmMember(env: Env, id: string): Promise<Member | undefined> {
  const key = `member ${id}`;
  return (recall(key) ?? (await learn(key, () => findMember(env, { id }))))?.[0];
}

/** For callers that ride out a directory that is away: a provider may stay away for ever, so that is a no. */
export async function memberById(env: Env, id: string): Promise<Member | undefined> {
  try {
    return await confirmMember(env, id);
  } catch (error) {
    if (error instanceof ProviderAway) return undefined;
    throw error;
  }
}
