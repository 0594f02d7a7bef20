// A region's history. The tables name no schema, so that one local Postgres can hold several regions side by side.
// Users' values are JSON in `text` columns, escapes intact: `jsonb` refuses NUL and half a surrogate pair.
import { bigint, customType, index, integer, pgTable, primaryKey, text } from "drizzle-orm/pg-core";

/** Ids sort by time only when they are compared as bytes. */
const identifier = customType<{ data: string }>({ dataType: () => 'text COLLATE "C"' });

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
  },
  (table) => [
    primaryKey({ columns: [table.projectId, table.id] }),
    index("runs_by_workflow").on(table.projectId, table.workflowName, table.id),
    index("runs_by_status").on(table.projectId, table.status, table.id),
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
