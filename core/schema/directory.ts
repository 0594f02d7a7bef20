// The directory holds identity and routing for a whole installation, and nothing of a project's content.

import { sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  index,
  integer,
  jsonb,
  pgSchema,
  primaryKey,
  text,
  timestamp,
  uniqueIndex,
} from "drizzle-orm/pg-core";
import type { TenantPolicy } from "../policy.ts";
import { auditColumns } from "./audit.ts";

export const directory = pgSchema("foldwork_directory");

const createdAt = timestamp("created_at", { withTimezone: true }).notNull().defaultNow();

export const organizations = directory.table(
  "organizations",
  {
    id: text("id").primaryKey(),
    name: text("name").notNull(),
    isOperator: boolean("is_operator").notNull().default(false),
    policy: jsonb("policy").$type<TenantPolicy>().notNull().default({}),
    /** Rises with each change, so that of two that cross on their way to a region the later one stays. */
    policyVersion: integer("policy_version").notNull().default(0),
    createdAt,
  },
  (table) => [uniqueIndex("organizations_one_operator").on(table.isOperator).where(sql`is_operator`)],
);

const organizationId = text("organization_id")
  .notNull()
  .references(() => organizations.id, { onDelete: "cascade" });

export const members = directory.table(
  "members",
  {
    id: text("id").primaryKey(),
    organizationId,
    role: text("role", { enum: ["owner", "member"] }).notNull(),
    createdAt,
  },
  (table) => [index("members_by_organization").on(table.organizationId)],
);

export const memberTokens = directory.table("member_tokens", {
  /** SHA-256 of the token, in hex. */
  hash: text("hash").primaryKey(),
  memberId: text("member_id")
    .notNull()
    .references(() => members.id, { onDelete: "cascade" }),
  createdAt,
});

export const projects = directory.table(
  "projects",
  {
    id: text("id").primaryKey(),
    organizationId,
    name: text("name").notNull(),
    region: text("region").notNull(),
    /** False until its object exists. The row comes first, since objects cannot be listed. */
    isReady: boolean("is_ready").notNull().default(false),
    position: bigint("position", { mode: "number" }).notNull().generatedAlwaysAsIdentity(),
    createdAt,
  },
  (table) => [index("projects_by_organization").on(table.organizationId, table.position)],
);

export const organizationAudit = directory.table("audit", auditColumns, (table) => [
  primaryKey({ columns: [table.scopeId, table.id] }),
]);
