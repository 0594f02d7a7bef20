// Which members of organizations a request comes from. The directory knows; this isolate remembers it briefly.
import { eq, type SQL } from "drizzle-orm";
import QuickLRU from "quick-lru";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { ACCESS_CACHE_MS } from "../../core/limits.ts";
import { directoryOf } from "../../core/placement.ts";
import { members, memberTokens, organizations } from "../../core/schema/directory.ts";
import type { Env } from "../../durable-objects/env.ts";

export interface Member {
  id: string;
  organizationId: string;
  isOwner: boolean;
  /** An owner of the operator's organization. */
  isOperator: boolean;
}

const known = new QuickLRU<string, Member[]>({ maxSize: 5000 });

export function bearerTokenOf(request: Request): string | undefined {
  return /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
}

export function refuseUnknownToken(): never {
  refuse("unauthenticated", "This server does not know that token. Check that it is whole, and is for this URL.");
}

async function remembered(env: Env, key: string, condition: () => SQL): Promise<Member[]> {
  const cached = known.get(key);
  if (cached) return cached;
  const askedAtMs = Date.now();
  const rows = await query(
    directoryOf(env)
      .selectDistinct({
        id: members.id,
        role: members.role,
        organizationId: organizations.id,
        isOperator: organizations.isOperator,
      })
      .from(members)
      .innerJoin(organizations, eq(organizations.id, members.organizationId))
      .leftJoin(memberTokens, eq(members.id, memberTokens.memberId))
      .where(condition()),
  );
  const found = rows.map(({ role, isOperator, ...row }) => ({
    ...row,
    isOwner: role === "owner",
    isOperator: isOperator && role === "owner",
  }));
  if (found.length > 0) known.set(key, found, { maxAge: ACCESS_CACHE_MS - (Date.now() - askedAtMs) });
  return found;
}

/** One for each organization that the credential is good for, the default first. It is called again while a stream is open. */
export async function membersOf(env: Env, request: Request): Promise<Member[]> {
  const token = bearerTokenOf(request);
  if (!token) refuse("unauthenticated", 'This request needs a token, in the header "Authorization: Bearer TOKEN".');
  const found = await remembered(env, `token ${token}`, () => eq(memberTokens.hash, sha256Hex(token)));
  return found.length > 0 ? found : refuseUnknownToken();
}

/** Undefined for one who has been removed, or whose access has ended. */
export async function memberById(env: Env, id: string): Promise<Member | undefined> {
  return (await remembered(env, `member ${id}`, () => eq(members.id, id)))[0];
}
