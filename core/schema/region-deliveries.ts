import { sql } from "drizzle-orm";
import { index, integer, pgTable, primaryKey, text } from "drizzle-orm/pg-core";
import { identifier } from "./columns.ts";

export const deliveries = pgTable(
  "deliveries",
  {
    projectId: identifier("project_id").notNull(),
    id: identifier("id").notNull(),
    webhook: identifier("webhook").notNull(),
    /** For a member's own webhook. Nobody else is shown the row. */
    memberId: identifier("member_id"),
    outcome: identifier("outcome").notNull(),
    /** A hash of the sender's id, which may be longer than an entry of an index. */
    senderHash: identifier("sender_hash"),
    /** Only ever rises, so that history can take its deliveries in any order. */
    count: integer("count").notNull(),
    /** As JSON. */
    entry: text("entry").notNull(),
    /** Null where a run or an earlier delivery holds it, and for a request that was never let in. */
    input: text("input"),
  },
  (table) => [
    primaryKey({ columns: [table.projectId, table.id] }),
    index("deliveries_by_webhook").on(table.projectId, table.webhook, table.id),
    index("deliveries_by_sender").on(table.projectId, table.senderHash).where(sql`sender_hash IS NOT NULL`),
    index("deliveries_by_outcome").on(table.projectId, table.outcome, table.id).where(sql`outcome <> 'accepted'`),
    index("deliveries_by_member").on(table.projectId, table.memberId, table.id).where(sql`member_id IS NOT NULL`),
  ],
);
