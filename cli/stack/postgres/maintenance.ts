// What a server's checkpointer and autovacuum do, and PGlite leaves undone. Without it the log would fill the disk,
// recovery would replay all of it, and the planner would never learn how large a table is.
import type { Session } from "./backend.ts";

/** Bounds the work of recovery, and with it the time of a restart after a crash. */
export const LOG_BETWEEN_CHECKPOINTS_MAX_BYTES = 32 * 1024 * 1024;
/** A table is tidied once this many rows, and this share of it, have changed. */
const CHANGED_ROWS_MIN = 1000;
const CHANGED_SHARE_MIN = 0.2;

const DUE_COMMANDS = `
  SELECT CASE WHEN n_dead_tup > due THEN 'VACUUM (ANALYZE) ' ELSE 'ANALYZE ' END || format('%I.%I', schemaname, tables.relname)
  FROM pg_stat_user_tables tables
  JOIN pg_class ON pg_class.oid = relid,
  LATERAL (SELECT ${CHANGED_ROWS_MIN} + ${CHANGED_SHARE_MIN} * reltuples AS due) threshold
  WHERE greatest(n_dead_tup, n_mod_since_analyze) > due AND schemaname NOT LIKE 'pg\\_%'
  UNION ALL
  SELECT 'CHECKPOINT' FROM pg_control_checkpoint()
  WHERE pg_current_wal_lsn() - redo_lsn > ${LOG_BETWEEN_CHECKPOINTS_MAX_BYTES}`;

export async function maintain(session: Session): Promise<void> {
  const { rows } = await session.execute({ query: DUE_COMMANDS, params: [] });
  for (const [command] of rows) await session.script(String(command));
}
