import { type SQL, sql } from "drizzle-orm";
import type { Database } from "../../core/database.ts";
import { stateOf } from "../../core/engine/rows.ts";
import type { Run } from "../../core/engine/run.ts";
import { KIB } from "../../core/limits.ts";
import { runLogPages, runs } from "../../core/schema/region.ts";
import type { LogLine } from "./journal.ts";

/** A page is closed past this, which bounds what a reader of logs holds. */
const PAGE_MAX_CHARACTERS = 32 * KIB;

/** One run's news. It has no run once that has left the shard. */
export interface Parcel {
  runId: string;
  lines: LogLine[];
  run: Run | undefined;
}

interface Page {
  runId: string;
  lastSequence: number;
  entries: string;
}

function pagesOf({ runId, lines }: Parcel): Page[] {
  const pages: Page[] = [];
  let entries = "";
  for (const line of lines) {
    entries += `${entries ? "," : "["}${line.json}`;
    if (entries.length < PAGE_MAX_CHARACTERS && line !== lines.at(-1)) continue;
    pages.push({ runId, lastSequence: line.sequence, entries: `${entries}]` });
    entries = "";
  }
  return pages;
}

/** A parameter a column, a line a row. JSON and names hold no line break, so nothing has to be escaped. */
function tableOf<Row>(rows: Row[], columns: ((row: Row) => string | number)[]): SQL {
  const arrays = columns.map((column) => sql`string_to_array(${rows.map(column).join("\n")}, chr(10))`);
  return sql`unnest(${sql.join(arrays, sql`, `)})`;
}

/** One statement, so a run never shows without the log entries that came with it. Repeating it changes nothing. */
export async function writeHistory(database: Database, projectId: string, parcels: Parcel[]): Promise<void> {
  const pages: Page[] = [];
  const changed: { run: Run; log: string }[] = [];
  for (const parcel of parcels) {
    const { run, lines } = parcel;
    const own = pagesOf(parcel);
    const isWhole = run?.endedAtMs !== undefined && lines.length === run.sequence && own.length === 1;
    if (run) changed.push({ run, log: (isWhole && own.pop()?.entries) || "" });
    pages.push(...own);
  }
  const pageRows = tableOf(pages, [(page) => page.runId, (page) => page.lastSequence, (page) => page.entries]);
  const runRows = tableOf(changed, [
    ({ run }) => run.id,
    ({ run }) => run.revision,
    ({ run }) => run.workflowName,
    ({ run }) => run.status,
    ({ run }) => run.endedAtMs ?? "",
    ({ run }) => run.input,
    ({ run }) => run.value,
    ({ run }) => stateOf(run),
    ({ log }) => log,
  ]);
  await database.execute(sql`
    WITH pages AS (
      INSERT INTO ${runLogPages} (project_id, run_id, last_sequence, entries)
      SELECT ${projectId}, id, last::integer, entries FROM ${pageRows} AS page (id, last, entries)
      ON CONFLICT DO NOTHING
    )
    INSERT INTO ${runs} (project_id, id, revision, workflow_name, status, ended_at_ms, input, value, state, log)
    SELECT ${projectId}, id, revision::integer, workflow, status, nullif(ended, '')::bigint, input, value, state,
      nullif(log, '')
    FROM ${runRows} AS run (id, revision, workflow, status, ended, input, value, state, log)
    ON CONFLICT (project_id, id) DO UPDATE
    SET revision = excluded.revision, status = excluded.status, ended_at_ms = excluded.ended_at_ms,
      value = excluded.value, state = excluded.state, log = excluded.log
    WHERE ${runs}.revision < excluded.revision OR excluded.log IS NOT NULL
  `);
}
