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

/** better-auth's table of people. Each signs in one way: by password, through one provider, or by a one-time link. */
export const users = directory.table("users", {
  id: text("id").primaryKey(),
  name: text("name").notNull(),
  /** Proven to be theirs. One who is bound to an organization has a stand-in that no mail reaches. */
  email: text("email").notNull().unique(),
  emailVerified: boolean("email_verified").notNull().default(false),
  image: text("image"),
  /** Set for one whom only this organization vouches for. They can never be a member of another. */
  boundTo: text("bound_to").references(() => organizations.id, { onDelete: "cascade" }),
  createdAt,
  updatedAt: timestamp("updated_at", { withTimezone: true }).notNull().defaultNow(),
});

export const members = directory.table(
  "members",
  {
    id: text("id").primaryKey(),
    organizationId,
    role: text("role", { enum: ["owner", "member"] }).notNull(),
    userId: text("user_id").references(() => users.id),
    /** Null for the owner that an organization was created with, who has only a token. */
    email: text("email"),
    createdAt,
  },
  (table) => [
    index("members_by_organization").on(table.organizationId),
    uniqueIndex("members_by_user").on(table.userId, table.organizationId),
    uniqueIndex("members_by_email").on(table.organizationId, table.email),
  ],
);

export const memberTokens = directory.table(
  "member_tokens",
  {
    /** SHA-256 of the token, in hex. */
    hash: text("hash").primaryKey(),
    id: text("id").notNull().default(sql`'mtk_' || left(md5(gen_random_uuid()::text), 24)`),
    memberId: text("member_id")
      .notNull()
      .references(() => members.id, { onDelete: "cascade" }),
    name: text("name").notNull().default("Owner's token"),
    createdAt,
    expiresAt: timestamp("expires_at", { withTimezone: true }),
    lastUsedAt: timestamp("last_used_at", { withTimezone: true }),
  },
  (table) => [index("member_tokens_by_member").on(table.memberId)],
);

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

/** Where to look for a member's projects. Each project's object owns its memberships, and a row here outlasts one. */
export const joinedProjects = directory.table(
  "joined_projects",
  {
    memberId: text("member_id")
      .notNull()
      .references(() => members.id, { onDelete: "cascade" }),
    projectId: text("project_id")
      .notNull()
      .references(() => projects.id, { onDelete: "cascade" }),
  },
  (table) => [primaryKey({ columns: [table.memberId, table.projectId] })],
);

export const organizationAudit = directory.table("audit", auditColumns, (table) => [
  primaryKey({ columns: [table.scopeId, table.id] }),
]);
