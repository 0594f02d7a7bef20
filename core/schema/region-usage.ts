import { bigint, index, pgTable, primaryKey, text } from "drizzle-orm/pg-core";
import { identifier } from "./columns.ts";

/** A run adds one here in the statement that first puts it in history. It is never purged, since it may be billed. */
export const callUsage = pgTable(
  "call_usage",
  {
    projectId: identifier("project_id").notNull(),
    /** As 2027-01-31, in UTC. */
    day: identifier("day").notNull(),
    holderId: identifier("holder_id").notNull(),
    workflowName: identifier("workflow_name").notNull(),
    /** Empty for starts that were no tool calls. */
    toolName: identifier("tool_name").notNull(),
    /** Kept here since a token may be gone by the time of its bill. */
    externalUserId: text("external_user_id"),
    count: bigint("count", { mode: "number" }).notNull(),
  },
  (table) => [
    primaryKey({
      name: "call_usage_key",
      columns: [table.projectId, table.day, table.holderId, table.workflowName, table.toolName],
    }),
    index("call_usage_by_holder").on(table.projectId, table.holderId, table.day),
  ],
);
