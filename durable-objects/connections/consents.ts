// For each member and agent, the one definition that may use that member's own connections.
import { auditEntry } from "../../core/audit.ts";
import { refuse } from "../../core/errors.ts";
import type { ConsentView } from "../../core/operations/connectors.ts";
import type { AuditOutbox } from "../shared/audit-outbox.ts";

export class Consents {
  readonly #sql: SqlStorage;
  readonly #audit: AuditOutbox;

  constructor(sql: SqlStorage, audit: AuditOutbox) {
    this.#sql = sql;
    this.#audit = audit;
  }

  has(memberId: string, agent: string, hash: string): boolean {
    const query = "SELECT 1 FROM consents WHERE member_id = ? AND agent = ? AND hash = ?";
    return this.#sql.exec(query, memberId, agent, hash).toArray().length > 0;
  }

  list(memberId: string, after: string, limit: number): ConsentView[] {
    const query =
      "SELECT agent, hash, agreed_at AS agreedAt FROM consents WHERE member_id = ? AND agent > ? ORDER BY agent LIMIT ?";
    return this.#sql.exec<ConsentView>(query, memberId, after, limit).toArray();
  }

  give(memberId: string, agent: string, hash: string): void {
    const now = new Date().toISOString();
    this.#sql.exec("INSERT OR REPLACE INTO consents VALUES (?, ?, ?, ?)", memberId, agent, hash, now);
    this.#audit.add(auditEntry({ id: memberId }, "consent.given", agent, { hash }));
  }

  withdraw(memberId: string, agent: string): void {
    const { rowsWritten } = this.#sql.exec("DELETE FROM consents WHERE member_id = ? AND agent = ?", memberId, agent);
    if (rowsWritten === 0) refuse("not_found", `You have given no consent to an agent "${agent}".`);
    this.#audit.add(auditEntry({ id: memberId }, "consent.withdrawn", agent));
  }

  forget(memberId: string): void {
    this.#sql.exec("DELETE FROM consents WHERE member_id = ?", memberId);
  }
}
