import { eq } from "drizzle-orm";
import QuickLRU from "quick-lru";
import type { Caller } from "../../core/caller.ts";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { directoryOf } from "../../core/placement.ts";
import { members, memberTokens, organizations } from "../../core/schema/directory.ts";
import type { Env } from "../../durable-objects/env.ts";

/** A revoked token is refused within this time. With the directory down, every token is after it. */
const TOKEN_CACHE_MS = 30_000;

export interface Principal {
  organizationId: string;
  isOperator: boolean;
  caller: Caller;
}

const principals = new QuickLRU<string, Principal>({ maxSize: 5000 });

export async function authenticate(env: Env, authorization: string | null): Promise<Principal> {
  const token = /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
  if (!token) refuse("unauthenticated", 'This request needs a token, in the header "Authorization: Bearer TOKEN".');
  const principal = principals.get(token) ?? (await lookUp(env, token));
  if (env.OPERATOR_ONLY && !principal.isOperator) refuseUnconfined();
  return principal;
}

export function refuseUnconfined(): never {
  refuse(
    "forbidden",
    "This server cannot confine users' code, so it serves only its owner. Install bubblewrap, or start it with --unconfined.",
  );
}

async function lookUp(env: Env, token: string): Promise<Principal> {
  const askedAtMs = Date.now();
  const [member] = await query(
    directoryOf(env)
      .select({
        id: members.id,
        role: members.role,
        organizationId: organizations.id,
        isOperator: organizations.isOperator,
      })
      .from(memberTokens)
      .innerJoin(members, eq(members.id, memberTokens.memberId))
      .innerJoin(organizations, eq(organizations.id, members.organizationId))
      .where(eq(memberTokens.hash, sha256Hex(token))),
  );
  if (!member)
    refuse("unauthenticated", "This server does not know that token. Check that it is whole, and is for this URL.");
  const { id, role, organizationId, isOperator } = member;
  const caller: Caller = { kind: "member", id, externalUserId: null, roles: [role], grants: {} };
  const principal = { organizationId, isOperator, caller };
  principals.set(token, principal, { maxAge: TOKEN_CACHE_MS - (Date.now() - askedAtMs) });
  return principal;
}
