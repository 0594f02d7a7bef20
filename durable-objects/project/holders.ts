// Who holds roles in a project: members of its organization, and its own tokens.

import { DEFAULT_HOLDER, type Limits, limitsFrom, type OwnLimits } from "../../core/access/limits.ts";
import type { Holding } from "../../core/access/role.ts";
import { type Actor, auditEntry } from "../../core/audit.ts";
import { refuse } from "../../core/errors.ts";
import type { MembershipView, TokenView } from "../../core/operations/access.ts";
import type { AuditOutbox } from "../shared/audit-outbox.ts";

/** One more takes the place of those that have expired, or is refused. */
export const TOKENS_MAX_COUNT = 100_000;
/** A token's last use is written no more often. */
const LAST_USE_PRECISION_MS = 60_000;

export type NewToken = Omit<TokenView, "lastUsedAt">;
type TokenRow = { token: string; last_used_at: number | null };
type MembershipRow = { member_id: string; holding: string };

function tokenOf({ token, last_used_at }: TokenRow): TokenView {
  return { ...JSON.parse(token), lastUsedAt: last_used_at === null ? null : new Date(last_used_at).toISOString() };
}

function membershipOf({ member_id, holding }: MembershipRow): MembershipView {
  return { memberId: member_id, ...JSON.parse(holding) };
}

export class Holders {
  readonly #sql: SqlStorage;
  readonly #kv: SyncKvStorage;
  readonly #audit: AuditOutbox;
  #tokenCount: number | undefined;

  constructor({ sql, kv }: DurableObjectStorage, audit: AuditOutbox) {
    this.#kv = kv;
    this.#audit = audit;
    this.#sql = sql;
  }

  membership(memberId: string): MembershipView | undefined {
    const [row] = this.#sql.exec<MembershipRow>("SELECT * FROM memberships WHERE member_id = ?", memberId).toArray();
    return row && membershipOf(row);
  }

  memberships(after: string, limit: number): MembershipView[] {
    const query = "SELECT * FROM memberships WHERE member_id > ? ORDER BY member_id LIMIT ?";
    return this.#sql.exec<MembershipRow>(query, after, limit).toArray().map(membershipOf);
  }

  /** Limits stay unless new ones are given, so that a change of roles lifts none. */
  setMembership(memberId: string, { limits, ...held }: Holding, actor: Actor): MembershipView {
    const holding = { ...held, limits: limits ?? this.membership(memberId)?.limits };
    this.#sql.exec("INSERT OR REPLACE INTO memberships VALUES (?, ?)", memberId, JSON.stringify(holding));
    this.#audit.add(auditEntry(actor, "membership.set", memberId, holding));
    return { memberId, ...holding };
  }

  deleteMembership(memberId: string, actor: Actor): boolean {
    const wasThere = this.#sql.exec("DELETE FROM memberships WHERE member_id = ?", memberId).rowsWritten > 0;
    if (wasThere) this.#audit.add(auditEntry(actor, "membership.deleted", memberId));
    return wasThere;
  }

  token(id: string): TokenView | undefined {
    const [row] = this.#sql.exec<TokenRow>("SELECT token, last_used_at FROM tokens WHERE id = ?", id).toArray();
    return row && tokenOf(row);
  }

  useToken(hash: string, nowMs: number): TokenView | undefined {
    const [row] = this.#sql.exec<TokenRow>("SELECT token, last_used_at FROM tokens WHERE hash = ?", hash).toArray();
    const token = row && tokenOf(row);
    const hasExpired = Date.parse(token?.expiresAt ?? "") <= nowMs;
    if (row && !hasExpired && nowMs - (row.last_used_at ?? 0) >= LAST_USE_PRECISION_MS)
      this.#sql.exec("UPDATE tokens SET last_used_at = ? WHERE hash = ?", nowMs, hash);
    return token;
  }

  tokens(after: string, limit: number): TokenView[] {
    const query = "SELECT token, last_used_at FROM tokens WHERE id > ? ORDER BY id LIMIT ?";
    return this.#sql.exec<TokenRow>(query, after, limit).toArray().map(tokenOf);
  }

  addToken(token: NewToken, hash: string, actor: Actor): void {
    this.#tokenCount ??= this.#sql.exec<{ count: number }>("SELECT count(*) AS count FROM tokens").one().count;
    if (this.#tokenCount >= TOKENS_MAX_COUNT) {
      const query = "DELETE FROM tokens WHERE token ->> 'expiresAt' <= ? RETURNING 1";
      this.#tokenCount -= this.#sql.exec(query, token.createdAt).toArray().length;
    }
    if (this.#tokenCount >= TOKENS_MAX_COUNT)
      refuse("too_large", `A project holds at most ${TOKENS_MAX_COUNT} tokens. Revoke some first.`);
    this.#sql.exec("INSERT INTO tokens (id, hash, token) VALUES (?, ?, ?)", token.id, hash, JSON.stringify(token));
    this.#tokenCount++;
    const { id, createdBy, createdAt, ...details } = token;
    this.#audit.add(auditEntry(actor, "token.created", id, details));
  }

  defaultLimits(): OwnLimits {
    return this.#kv.get<OwnLimits>("limits") ?? {};
  }

  /** Undefined for one who has no part in the project. */
  limitsOf(holderId: string): Limits | undefined {
    const holder = this.token(holderId) ?? this.membership(holderId);
    return holder && limitsFrom(holderId, this.defaultLimits(), holder.limits);
  }

  setLimits(holderId: string, limits: OwnLimits, actor: Actor): void {
    const query = holderId.startsWith("tok_")
      ? "UPDATE tokens SET token = json_set(token, '$.limits', json(?)) WHERE id = ?"
      : "UPDATE memberships SET holding = json_set(holding, '$.limits', json(?)) WHERE member_id = ?";
    if (holderId === DEFAULT_HOLDER) this.#kv.put("limits", limits);
    else if (this.#sql.exec(query, JSON.stringify(limits), holderId).rowsWritten === 0) return;
    this.#audit.add(auditEntry(actor, "limits.set", holderId, limits));
  }

  deleteToken(id: string, actor: Actor): boolean {
    const token = this.token(id);
    if (!token) return false;
    this.#sql.exec("DELETE FROM tokens WHERE id = ?", id);
    if (this.#tokenCount) this.#tokenCount--;
    this.#audit.add(auditEntry(actor, "token.revoked", id, { name: token.name }));
    return true;
  }
}
