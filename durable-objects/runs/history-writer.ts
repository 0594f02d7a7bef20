import { sql } from "drizzle-orm";
import type { Database } from "../../core/database.ts";
import type { RunRow } from "../../core/engine/rows.ts";
import type { LogEntry, Run } from "../../core/engine/run.ts";
import { KIB } from "../../core/limits.ts";
import { runLogPages, runs } from "../../core/schema/region.ts";

/** A page is closed past this, which bounds what a reader of logs holds. */
const PAGE_MAX_CHARACTERS = 32 * KIB;

/** One run's news. It has no row once the run has left the shard. */
export interface Parcel {
  runId: string;
  entries: LogEntry[];
  current?: { run: Run; row: RunRow };
}

function* pagesOf({ runId, entries }: Parcel): Generator<object> {
  let page = "";
  for (const [index, entry] of entries.entries()) {
    page += `${page ? "," : "["}${JSON.stringify(entry)}`;
    if (page.length < PAGE_MAX_CHARACTERS && index < entries.length - 1) continue;
    yield { id: runId, last: entry.sequence, entries: `${page}]` };
    page = "";
  }
}

/** One statement, so a run never shows without the log entries that came with it. Repeating it changes nothing. */
export async function writeHistory(database: Database, projectId: string, parcels: Parcel[]): Promise<void> {
  const pages = parcels.flatMap((parcel) => [...pagesOf(parcel)]);
  const rows = parcels.flatMap(({ current }) => {
    if (!current) return [];
    const { id, revision, workflowName, status, endedAtMs } = current.run;
    return { id, revision, workflow: workflowName, status, ended: endedAtMs, ...current.row };
  });
  await database.execute(sql`
    WITH pages AS (
      INSERT INTO ${runLogPages} (project_id, run_id, last_sequence, entries)
      SELECT ${projectId}, id, last, entries
      FROM json_to_recordset(${JSON.stringify(pages)}) AS page (id text, last integer, entries text)
      ON CONFLICT DO NOTHING
    )
    INSERT INTO ${runs} (project_id, id, revision, workflow_name, status, ended_at_ms, input, value, state)
    SELECT ${projectId}, id, revision, workflow, status, ended, input, value, state
    FROM json_to_recordset(${JSON.stringify(rows)})
      AS run (id text, revision integer, workflow text, status text, ended bigint, input text, value text, state text)
    ON CONFLICT (project_id, id) DO UPDATE
    SET revision = excluded.revision, status = excluded.status, ended_at_ms = excluded.ended_at_ms,
      value = excluded.value, state = excluded.state
    WHERE ${runs}.revision < excluded.revision
  `);
}
