// A region's history. The tables name no schema, so that one local Postgres can hold several regions side by side.
// Users' values are JSON in `text` columns, escapes intact: `jsonb` refuses NUL and half a surrogate pair.

import { sql } from "drizzle-orm";
import { bigint, index, integer, pgTable, primaryKey, text } from "drizzle-orm/pg-core";
import { auditColumns } from "./audit.ts";
import { identifier } from "./columns.ts";

export const runs = pgTable(
  "runs",
  {
    projectId: identifier("project_id").notNull(),
    id: identifier("id").notNull(),
    revision: integer("revision").notNull(),
    workflowName: identifier("workflow_name").notNull(),
    status: identifier("status").notNull(),
    endedAtMs: bigint("ended_at_ms", { mode: "number" }),
    input: text("input").notNull(),
    /** The current step's input, or the result. */
    value: text("value").notNull(),
    /** The rest of the run, as JSON. */
    state: text("state").notNull(),
    /** Its whole log, for a run that was short enough to arrive at once. That spares most runs a second row. */
    log: text("log"),
    /** As JSON. */
    correlationKey: identifier("correlation_key"),
    /** Its error's name and message, as `searchableText` gives them. */
    errorText: text("error_text"),
    /** For a child: the run that its family began with. */
    rootId: identifier("root_id"),
    /** Null for owners and webhooks, who never list only their own. */
    callerId: identifier("caller_id"),
  },
  (table) => [
    primaryKey({ columns: [table.projectId, table.id] }),
    index("runs_by_workflow").on(table.projectId, table.workflowName, table.id),
    index("runs_by_status").on(table.projectId, table.status, table.id),
    // The rest are partial, so a run that has no key or parent and completes at once pays for none of them.
    index("runs_not_completed")
      .on(table.projectId, table.workflowName, table.status, table.id)
      .where(sql`status <> 'completed'`),
    index("runs_live").on(table.projectId, table.id).where(sql`ended_at_ms IS NULL`),
    index("runs_with_error").on(table.projectId, table.id).where(sql`error_text IS NOT NULL`),
    // By a hash, since an escaped key can be longer than an entry of an index may be.
    index("runs_by_key")
      .on(table.projectId, sql`md5(correlation_key)`, table.id)
      .where(sql`correlation_key IS NOT NULL`),
    index("runs_by_caller").on(table.projectId, table.callerId, table.id).where(sql`caller_id IS NOT NULL`),
    index("runs_by_root").on(table.projectId, table.rootId, table.id).where(sql`root_id IS NOT NULL`),
  ],
);

/** A run's log entries, as many to a row as were delivered together. Pages that were delivered twice may overlap. */
export const runLogPages = pgTable(
  "run_log_pages",
  {
    projectId: identifier("project_id").notNull(),
    runId: identifier("run_id").notNull(),
    lastSequence: integer("last_sequence").notNull(),
    entries: text("entries").notNull(),
  },
  (table) => [primaryKey({ columns: [table.projectId, table.runId, table.lastSequence] })],
);

/** The outcomes of a batch's items, a page a row, in the batch driver's own format. */
export const batchItemPages = pgTable(
  "batch_item_pages",
  {
    projectId: identifier("project_id").notNull(),
    runId: identifier("run_id").notNull(),
    step: integer("step").notNull(),
    lastOrdinal: bigint("last_ordinal", { mode: "number" }).notNull(),
    failed: integer("failed").notNull(),
    skipped: integer("skipped").notNull(),
    items: text("items").notNull(),
  },
  (table) => [primaryKey({ columns: [table.projectId, table.runId, table.step, table.lastOrdinal] })],
);

export const projectAudit = pgTable("audit", auditColumns, (table) => [
  primaryKey({ columns: [table.scopeId, table.id] }),
]);
