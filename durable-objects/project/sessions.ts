// The list of a project's sessions. Each owns its own summary, and sends it here when it changes.
import { refuse } from "../../core/errors.ts";
import type { SessionSummary } from "../../core/sessions/state.ts";

/** Each has a sandbox. Past either, a session's turn waits for its place. */
export const WORKING_MAX_COUNT = 64;
export const WORKING_MAX_PER_STARTER = 16;

const PLACES = "SELECT id, position FROM sessions UNION ALL SELECT id, position FROM deleted_sessions";

/** As its index spells it. */
const PARENT = "coalesce(summary ->> 'parentId', 'none')";

export interface SessionFilter {
  createdBy?: string;
  /** Or "none". */
  parentId?: string;
  isArchived: boolean;
  /** The session to go on after. */
  cursor?: string;
  limit: number;
}

/** One that comes late changes nothing. */
export function listSession(sql: SqlStorage, summary: SessionSummary, sequence: number, originId: string): void {
  const { rowsWritten } = sql.exec(
    `INSERT INTO sessions (id, created_by, is_archived, sequence, summary) VALUES (?, ?, ?, ?, ?)
     ON CONFLICT (id) DO UPDATE SET is_archived = excluded.is_archived, sequence = excluded.sequence, summary = excluded.summary
     WHERE excluded.sequence > sequence`,
    summary.id,
    summary.createdBy.id,
    Number(summary.isArchived),
    sequence,
    JSON.stringify(summary),
  );
  if (rowsWritten === 0) return;
  sql.exec(
    `UPDATE sessions SET origin_id = ?, archived_at_ms = iif(is_archived, ?, NULL)
     WHERE id = ? AND (origin_id IS NULL OR is_archived = (archived_at_ms IS NULL))`,
    ...[originId, Date.now(), summary.id],
  );
  if (summary.activity !== "working") sql.exec("DELETE FROM working_sessions WHERE id = ?", summary.id);
  else
    sql.exec("INSERT OR IGNORE INTO working_sessions (id, created_by) VALUES (?, ?)", summary.id, summary.createdBy.id);
}

/** Its relatives are the other sessions that share its files. */
export function unlistSession(sql: SqlStorage, id: string, originId: string): { hasRelatives: boolean } {
  sql.exec("INSERT OR REPLACE INTO deleted_sessions SELECT id, position FROM sessions WHERE id = ?", id);
  for (const table of ["sessions", "working_sessions"]) sql.exec(`DELETE FROM ${table} WHERE id = ?`, id);
  return {
    hasRelatives: sql.exec("SELECT 1 FROM sessions WHERE origin_id = ? LIMIT 1", originId).toArray().length > 0,
  };
}

export function sessionsArchivedBefore(sql: SqlStorage, beforeMs: number, limit: number): string[] {
  const rows = sql.exec<{ id: string }>("SELECT id FROM sessions WHERE archived_at_ms < ? LIMIT ?", beforeMs, limit);
  return rows.toArray().map(({ id }) => id);
}

/** The parent that is at work, of a session that is the first of its subagents at work. */
function lenderOf(sql: SqlStorage, id: string): string | undefined {
  const [first] = sql.exec<{ id: string; parentId: string }>(
    `SELECT id, ${PARENT} AS parentId FROM sessions JOIN working_sessions working USING (id)
     WHERE parentId = (SELECT ${PARENT} FROM sessions WHERE id = ?) AND parentId IN (SELECT id FROM working_sessions)
     ORDER BY working.position LIMIT 1`,
    id,
  );
  return first?.id === id ? first.parentId : undefined;
}

/**
 * Sessions get their sandboxes in the order in which they began to work. One subagent at a time shares its parent's
 * place, or parents that wait for theirs could take every place for good.
 */
export function admitSession(sql: SqlStorage, id: string): void {
  const problem = problemOf(sql, id);
  if (problem) refuse("over_limit", problem);
}

function problemOf(sql: SqlStorage, id: string): string | undefined {
  const lenderId = lenderOf(sql, id);
  if (lenderId && !problemOf(sql, lenderId)) return undefined;
  const ahead = sql
    .exec<{ count: number; isOwn: number }>(
      `SELECT count(*) AS count, other.created_by = own.created_by AS isOwn FROM working_sessions own
       JOIN working_sessions other ON other.position < own.position WHERE own.id = ? GROUP BY other.created_by`,
      id,
    )
    .toArray();
  if (ahead.some(({ count, isOwn }) => isOwn && count >= WORKING_MAX_PER_STARTER))
    return `This session's starter has ${WORKING_MAX_PER_STARTER} others at work. Retry once one rests.`;
  if (ahead.reduce((sum, { count }) => sum + Math.min(count, WORKING_MAX_PER_STARTER), 0) >= WORKING_MAX_COUNT)
    return `This project has ${WORKING_MAX_COUNT} other sessions at work. Retry once one rests.`;
  return undefined;
}

/** Newest first. */
export function findSessions(
  sql: SqlStorage,
  { createdBy, parentId, isArchived, cursor, limit }: SessionFilter,
): SessionSummary[] {
  const conditions = [
    ["is_archived = ?", Number(isArchived)],
    ["created_by = ?", createdBy],
    [`${PARENT} = ?`, parentId],
    [`position < (SELECT position FROM (${PLACES}) WHERE id = ?)`, cursor],
  ].filter(([, value]) => value !== undefined);
  const where = conditions.map(([condition]) => condition).join(" AND ");
  const query = `SELECT summary FROM sessions WHERE ${where} ORDER BY position DESC LIMIT ?`;
  const rows = sql.exec<{ summary: string }>(query, ...conditions.map(([, value]) => value), limit);
  return rows.toArray().map(({ summary }) => JSON.parse(summary));
}
