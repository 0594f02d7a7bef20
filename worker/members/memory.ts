// What this isolate remembers of which members a credential stands for.
import QuickLRU from "quick-lru";
import { ACCESS_CACHE_MS } from "../../core/limits.ts";

export interface Member {
  id: string;
  organizationId: string;
  isOwner: boolean;
  /** An owner of the operator's organization. */
  isOperator: boolean;
  /** What the request came with, if that is a sign-in or a member's own token. */
  signIn?: { sessionId?: string; tokenHash?: string };
}

export function memberOf(row: { id: string; organizationId: string; role: string }, isOperators: boolean): Member {
  const isOwner = row.role === "owner";
  return { id: row.id, organizationId: row.organizationId, isOwner, isOperator: isOwner && isOperators };
}

export interface Finding {
  members: Member[];
  userId: string | null;
  goodUntilMs: number;
}

const findings = new QuickLRU<string, Finding>({ maxSize: 5000 });

/** A look-up that a change overtook may have read what was there before. */
let changeCount = 0;

export function recall(key: string): Member[] | undefined {
  const finding = findings.get(key);
  return finding && finding.goodUntilMs > Date.now() ? finding.members : undefined;
}

export async function learn(key: string, find: () => Promise<Finding | undefined>): Promise<Member[] | undefined> {
  const changeCountBefore = changeCount;
  const forgetAtMs = Date.now() + ACCESS_CACHE_MS;
  const finding = await find();
  if (finding && changeCount === changeCountBefore)
    findings.set(key, { ...finding, goodUntilMs: Math.min(finding.goodUntilMs, forgetAtMs) });
  return finding?.members;
}

/** Makes a change to a member or a person count at once in this isolate. Others learn of it when their memory expires. */
export function forget(memberOrUserId: string): void {
  changeCount++;
  for (const [key, { members, userId }] of [...findings]) {
    if (userId === memberOrUserId || members.some(({ id }) => id === memberOrUserId)) findings.delete(key);
  }
}
