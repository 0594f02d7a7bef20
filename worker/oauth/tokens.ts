// A connected client's tokens. Each refresh gives a new refresh token, and the one that was presented stays good until
// one that was given for it is presented in turn. So a lost reply, or several refreshes at once, cost nothing. Any older
// token shows that two parties hold the family, and disconnects both.
import { randomBytes } from "node:crypto";
import { and, desc, eq, exists, inArray, lt, ne, notInArray, or } from "drizzle-orm";
import { auditEntry } from "../../core/audit.ts";
import { query } from "../../core/database.ts";
import { newId, sha256Hex } from "../../core/ids.ts";
import { directoryOf } from "../../core/placement.ts";
import { clientTokens, connectedClients } from "../../core/schema/directory-oauth.ts";
import { sessions } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";
import { changeOrganization, commit, onlyIf, type Statement } from "../members/change.ts";
import type { Member } from "../members/memory.ts";
import { type Connected, idleSince } from "./connected.ts";
import { keepRegistration } from "./registration.ts";
import { ACCESS_TOKEN_PREFIX } from "./resource.ts";

const ACCESS_TOKEN_SECONDS = 3600;
/** Past these, a new one takes the place of the one that was refreshed longest ago. */
const CLIENTS_MAX_PER_MEMBER = 100;
const TOKENS_MAX_PER_CLIENT = 50;

export interface TokenAnswer {
  access_token: string;
  refresh_token: string;
  token_type: "Bearer";
  expires_in: number;
}

export type Approved = Pick<Connected, "projectId" | "clientId" | "name" | "redirectUri">;

const randomHex = (): string => randomBytes(32).toString("hex");

const familyOf = (refreshToken: string): string => /^fwr_([0-9a-f]{64})_[0-9a-f]{64}$/.exec(refreshToken)?.[1] ?? "";

function newTokens(env: Env, connectedId: string, family: string, parentHash: string): [TokenAnswer, Statement] {
  const [access, refresh] = [ACCESS_TOKEN_PREFIX + randomHex(), `fwr_${family}_${randomHex()}`];
  const expiresAt = new Date(Date.now() + ACCESS_TOKEN_SECONDS * 1000);
  return [
    { access_token: access, refresh_token: refresh, token_type: "Bearer", expires_in: ACCESS_TOKEN_SECONDS },
    directoryOf(env)
      .insert(clientTokens)
      .values({ accessHash: sha256Hex(access), refreshHash: sha256Hex(refresh), parentHash, connectedId, expiresAt }),
  ];
}

/** Undefined if the session that approved it has ended since, as by a reset. */
export async function connect(
  env: Env,
  { id: memberId, organizationId }: Member,
  sessionId: string,
  approved: Approved,
): Promise<TokenAnswer | undefined> {
  const directory = directoryOf(env);
  const [id, family] = [newId("mcl"), randomHex()];
  const [answer, insertTokens] = newTokens(env, id, family, "");
  const isTheirs = eq(connectedClients.memberId, memberId);
  const recent = directory
    .select({ id: connectedClients.id })
    .from(connectedClients)
    .where(isTheirs)
    .orderBy(desc(connectedClients.refreshedAt))
    .limit(CLIENTS_MAX_PER_MEMBER - 1);
  const isStale = or(lt(connectedClients.refreshedAt, idleSince()), notInArray(connectedClients.id, recent));
  const entry = auditEntry({ id: memberId }, "client.connected", id, approved);
  const isDone = await changeOrganization(env, organizationId, entry, [
    // The lock makes a reset either come first, or wait and then find this client.
    onlyIf(env, exists(directory.select().from(sessions).where(eq(sessions.id, sessionId)).for("share"))),
    directory.delete(connectedClients).where(and(isTheirs, isStale)),
    directory
      .insert(connectedClients)
      .values({ id, memberId, ...approved, familyHash: sha256Hex(family), presentedHash: "", refreshedAt: new Date() }),
    insertTokens,
    keepRegistration(env, approved.clientId),
  ]);
  return isDone ? answer : undefined;
}

/** By any refresh token that it ever had, or by one of its access tokens. */
export async function holderOf(env: Env, token: string): Promise<Connected | undefined> {
  const directory = directoryOf(env);
  const byAccess = directory
    .select({ id: clientTokens.connectedId })
    .from(clientTokens)
    .where(eq(clientTokens.accessHash, sha256Hex(token)));
  const family = familyOf(token);
  const isIt = family ? eq(connectedClients.familyHash, sha256Hex(family)) : inArray(connectedClients.id, byAccess);
  const [connected] = await query(directory.select().from(connectedClients).where(isIt));
  return connected;
}

export const isRefreshToken = (token: string): boolean => familyOf(token) !== "";

/** Undefined for a refresh token that has been superseded. */
export async function rotate(
  env: Env,
  { id, clientId }: Connected,
  refreshToken: string,
): Promise<TokenAnswer | undefined> {
  const directory = directoryOf(env);
  const presentedHash = sha256Hex(refreshToken);
  const [answer, insertTokens] = newTokens(env, id, familyOf(refreshToken), presentedHash);
  const [isIt, isIts] = [eq(connectedClients.id, id), eq(clientTokens.connectedId, id)];
  const isRepeat = eq(connectedClients.presentedHash, presentedHash);
  const asSuccessor = directory
    .select()
    .from(clientTokens)
    .where(
      and(
        isIts,
        eq(clientTokens.refreshHash, presentedHash),
        eq(clientTokens.parentHash, connectedClients.presentedHash),
      ),
    );
  const newest = directory
    .select({ hash: clientTokens.accessHash })
    .from(clientTokens)
    .where(isIts)
    .orderBy(desc(clientTokens.expiresAt))
    .limit(TOKENS_MAX_PER_CLIENT - 1);
  const isSpent = and(lt(clientTokens.expiresAt, new Date()), ne(clientTokens.parentHash, presentedHash));
  const isDone = await commit(env, [
    directory
      .update(connectedClients)
      .set({ presentedHash, refreshedAt: new Date() })
      .where(and(isIt, or(isRepeat, exists(asSuccessor)))),
    onlyIf(env, exists(directory.select().from(connectedClients).where(and(isIt, isRepeat)))),
    directory.delete(clientTokens).where(and(isIts, or(isSpent, notInArray(clientTokens.accessHash, newest)))),
    insertTokens,
    keepRegistration(env, clientId),
  ]);
  return isDone ? answer : undefined;
}
