import { type SQL, sql } from "drizzle-orm";
import { OWNER_ROLE } from "../../core/access/role.ts";
import { type AuditEntry, auditIdAt, insertAudit } from "../../core/audit.ts";
import { standsForProject } from "../../core/caller.ts";
import type { Database } from "../../core/database.ts";
import { searchableText, stateOf } from "../../core/engine/rows.ts";
import { isHoldersCall, type LogEntry, type Run } from "../../core/engine/run.ts";
import { dayOf } from "../../core/engine/tally.ts";
import { isDraftRun } from "../../core/ids.ts";
import { KIB } from "../../core/limits.ts";
import { batchItemPages, runLogPages, runs } from "../../core/schema/region.ts";
import { callUsage } from "../../core/schema/region-usage.ts";
import { type DeliveryLine, writeDeliveries } from "./delivery-writer.ts";
import type { NewsLine } from "./journal.ts";
import { tableOf } from "./table-of.ts";

/** A page is closed past this, which bounds what a reader of logs holds. */
const PAGE_MAX_CHARACTERS = 32 * KIB;

/** One run's news, or one delivery's. It has no run once that has left the shard. */
export interface Parcel {
  runId: string;
  lines: NewsLine[];
  run: Run | undefined;
}

interface Page {
  runId: string;
  lastSequence: string;
  entries: string;
}

function pagesOf(runId: string, lines: Extract<NewsLine, ["log", ...string[]]>[]): Page[] {
  const pages: Page[] = [];
  let entries = "";
  for (const line of lines) {
    entries += `${entries ? "," : "["}${line[2]}`;
    if (entries.length < PAGE_MAX_CHARACTERS && line !== lines.at(-1)) continue;
    pages.push({ runId, lastSequence: line[1], entries: `${entries}]` });
    entries = "";
  }
  return pages;
}

/** Users' text cannot match, since its quotes are escaped. */
const APPROVAL_ANSWER = /"status":"(approved|rejected)"/;

/** With the same id each time, since history may be delivered twice. */
function auditOfAnswer(
  runId: string,
  { atMs, sequence, status, by = "", wait }: LogEntry & { type: "wait" },
): AuditEntry {
  const id = auditIdAt(atMs, `${runId}_${sequence}`);
  return { id, atMs, actor: { id: by }, action: `approval.${status}`, target: runId, details: { title: wait.title } };
}

/**
 * Counts the calls among the runs that `written` has inserted, which Postgres leaves with no `xmax`. So each counts once,
 * however often it is delivered. The order keeps two shards from locking each other out.
 */
function countingOf(projectId: string, calls: Run[]): SQL {
  const rows = tableOf(calls, [
    (run) => run.id,
    (run) => dayOf(run.createdAtMs),
    (run) => run.caller.id,
    (run) => run.workflowName,
    (run) => run.toolName ?? "",
    (run) => run.caller.externalUserId ?? "",
  ]);
  return sql`
    INSERT INTO ${callUsage} (project_id, day, holder_id, workflow_name, tool_name, external_user_id, count)
    SELECT ${projectId}, day, holder, workflow, coalesce(tool, ''), nullif(max(external), ''), count(*)
    FROM ${rows} AS call (id, day, holder, workflow, tool, external)
    WHERE id COLLATE "C" IN (SELECT id FROM written WHERE is_new)
    GROUP BY day, holder, workflow, tool ORDER BY day, holder, workflow, tool
    ON CONFLICT ON CONSTRAINT call_usage_key DO UPDATE SET count = ${callUsage}.count + excluded.count`;
}

/** One statement, so a run never shows without the log entries that came with it. Repeating it changes nothing. */
export async function writeHistory(database: Database, projectId: string, parcels: Parcel[]): Promise<void> {
  const pages: Page[] = [];
  const changed: { run: Run; log: string }[] = [];
  const items: string[][] = [];
  const answers: AuditEntry[] = [];
  const deliveries: DeliveryLine[] = [];
  for (const { runId, run, lines: news } of parcels) {
    const latest = news.at(-1);
    if (latest?.[0] === "delivery") deliveries.push(latest);
    const lines = news.filter((line) => line[0] === "log");
    for (const [kind, ...fields] of news) if (kind === "items") items.push([runId, ...fields]);
    for (const [, , json] of lines)
      if (APPROVAL_ANSWER.test(json)) answers.push(auditOfAnswer(runId, JSON.parse(json)));
    const own = pagesOf(runId, lines);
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
    ({ run }) => (run.correlationKey === undefined ? "" : JSON.stringify(run.correlationKey)),
    ({ run: { error } }) => (error ? searchableText(`${error.name}: ${error.message}`) : ""),
    ({ run }) => run.parent?.rootId ?? "",
    ({ run: { caller } }) => (standsForProject(caller) || caller.roles.includes(OWNER_ROLE) ? "" : caller.id),
  ]);
  const itemRows = tableOf(
    items,
    [0, 1, 2, 3, 4, 5].map((column) => (fields) => fields[column] ?? ""),
  );
  const calls = changed.map(({ run }) => run).filter((run) => isHoldersCall(run) && !isDraftRun(run.id));
  if (answers.length > 0) await insertAudit(database, projectId, answers);
  if (deliveries.length > 0) await writeDeliveries(database, projectId, deliveries);
  await database.execute(sql`
    WITH pages AS (
      INSERT INTO ${runLogPages} (project_id, run_id, last_sequence, entries)
      SELECT ${projectId}, id, last::integer, entries FROM ${pageRows} AS page (id, last, entries)
      ON CONFLICT DO NOTHING
    ), items AS (
      INSERT INTO ${batchItemPages} (project_id, run_id, step, last_ordinal, failed, skipped, items)
      SELECT ${projectId}, id, step::integer, last::bigint, failed::integer, skipped::integer, items
      FROM ${itemRows} AS page (id, step, last, failed, skipped, items)
      ON CONFLICT DO NOTHING
    ), written AS (
      INSERT INTO ${runs} (project_id, id, revision, workflow_name, status, ended_at_ms, input, value, state, log,
        correlation_key, error_text, root_id, caller_id)
      SELECT ${projectId}, id, revision::integer, workflow, status, nullif(ended, '')::bigint, input, value, state,
        nullif(log, ''), nullif(key, ''), nullif(error, ''), nullif(root, ''), nullif(caller, '')
      FROM ${runRows} AS run (id, revision, workflow, status, ended, input, value, state, log, key, error, root, caller)
      ON CONFLICT (project_id, id) DO UPDATE
      SET revision = excluded.revision, status = excluded.status, ended_at_ms = excluded.ended_at_ms,
        input = excluded.input, value = excluded.value, state = excluded.state, log = excluded.log,
        error_text = excluded.error_text, caller_id = excluded.caller_id
      WHERE ${runs}.revision < excluded.revision OR excluded.log IS NOT NULL
      RETURNING id, xmax = 0 AS is_new
    )
    ${countingOf(projectId, calls)}
  `);
}
