// The MCP clients that people have let act for them. Of each secret only its SHA-256 is kept.
import { index, jsonb, text, timestamp } from "drizzle-orm/pg-core";
import { directory, members, projects } from "./directory.ts";

const ZONED = { withTimezone: true } as const;
const createdAt = timestamp("created_at", ZONED).notNull().defaultNow();
const expiresAt = timestamp("expires_at", ZONED).notNull();

/** Keyed by a hash of what they say, so all copies of one program share a row. */
export const registrations = directory.table(
  "client_registrations",
  {
    digest: text("digest").primaryKey(),
    name: text("name").notNull(),
    redirectUris: jsonb("redirect_uris").$type<string[]>().notNull(),
    expiresAt,
  },
  (table) => [index("client_registrations_by_expiry").on(table.expiresAt)],
);

/** One approval: a client, a member and one MCP endpoint. */
export const connectedClients = directory.table(
  "connected_clients",
  {
    id: text("id").primaryKey(),
    memberId: text("member_id")
      .notNull()
      .references(() => members.id, { onDelete: "cascade" }),
    /** Null for `/mcp`. */
    projectId: text("project_id").references(() => projects.id, { onDelete: "cascade" }),
    clientId: text("client_id").notNull(),
    name: text("name").notNull(),
    redirectUri: text("redirect_uri").notNull(),
    /** Of the part that all its refresh tokens share, by which one is known long after its own row has gone. */
    familyHash: text("family_hash").notNull().unique(),
    /** Of the refresh token that was last presented. */
    presentedHash: text("presented_hash").notNull(),
    refreshedAt: timestamp("refreshed_at", ZONED).notNull(),
    createdAt,
  },
  (table) => [index("connected_clients_by_member").on(table.memberId)],
);

/** One answer of the token endpoint. */
export const clientTokens = directory.table(
  "client_tokens",
  {
    accessHash: text("access_hash").primaryKey(),
    refreshHash: text("refresh_hash").notNull(),
    /** Of the refresh token that it was given for. */
    parentHash: text("parent_hash").notNull(),
    connectedId: text("connected_id")
      .notNull()
      .references(() => connectedClients.id, { onDelete: "cascade" }),
    /** The access token's. */
    expiresAt,
  },
  (table) => [index("client_tokens_by_client").on(table.connectedId, table.expiresAt)],
);
