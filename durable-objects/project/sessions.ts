// The list of a project's sessions. Each owns its own summary, and sends it here when it changes.
import type { SessionSummary } from "../../core/sessions/state.ts";

export interface SessionFilter {
  createdBy?: string;
  isArchived: boolean;
  /** The session to go on after. */
  cursor?: string;
  limit: number;
}

/** One that comes late changes nothing. */
export function listSession(sql: SqlStorage, summary: SessionSummary, sequence: number): void {
  sql.exec(
    `INSERT INTO sessions (id, created_by, is_archived, sequence, summary) VALUES (?, ?, ?, ?, ?)
     ON CONFLICT (id) DO UPDATE SET is_archived = excluded.is_archived, sequence = excluded.sequence, summary = excluded.summary
     WHERE excluded.sequence > sequence`,
    summary.id,
    summary.createdBy.id,
    Number(summary.isArchived),
    sequence,
    JSON.stringify(summary),
  );
}

/** Newest first. */
export function findSessions(
  sql: SqlStorage,
  { createdBy, isArchived, cursor, limit }: SessionFilter,
): SessionSummary[] {
  const conditions = [
    ["is_archived = ?", Number(isArchived)],
    ["created_by = ?", createdBy],
    ["position < (SELECT position FROM sessions WHERE id = ?)", cursor],
  ].filter(([, value]) => value !== undefined);
  const where = conditions.map(([condition]) => condition).join(" AND ");
  const query = `SELECT summary FROM sessions WHERE ${where} ORDER BY position DESC LIMIT ?`;
  const rows = sql.exec<{ summary: string }>(query, ...conditions.map(([, value]) => value), limit);
  return rows.toArray().map(({ summary }) => JSON.parse(summary));
}
