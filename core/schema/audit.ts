// The columns that the audit tables of the directory and of a region share.
import { text } from "drizzle-orm/pg-core";
import { identifier } from "./columns.ts";

export const auditColumns = {
  scopeId: identifier("scope_id").notNull(),
  id: identifier("id").notNull(),
  action: identifier("action").notNull(),
  /** The whole entry, as JSON. */
  entry: text("entry").notNull(),
};
