// How people prove who they are. `sessions`, `accounts` and `verifications` have the columns that better-auth expects.
import { boolean, index, integer, jsonb, text, timestamp, uniqueIndex } from "drizzle-orm/pg-core";
import type { InvitedProject } from "../operations/members.ts";
import { directory, members, organizations, users } from "./directory.ts";

const ZONED = { withTimezone: true } as const;
const createdAt = timestamp("created_at", ZONED).notNull().defaultNow();
const updatedAt = timestamp("updated_at", ZONED).notNull().defaultNow();
const expiresAt = timestamp("expires_at", ZONED).notNull();

export const sessions = directory.table(
  "sessions",
  {
    id: text("id").primaryKey(),
    /** Of no use without the cookie's signature, whose key is not in the database. */
    token: text("token").notNull().unique(),
    userId: text("user_id")
      .notNull()
      .references(() => users.id, { onDelete: "cascade" }),
    /** The one that requests which name no project are about. */
    organizationId: text("organization_id"),
    ipAddress: text("ip_address"),
    userAgent: text("user_agent"),
    expiresAt,
    createdAt,
    updatedAt,
  },
  (table) => [index("sessions_by_user").on(table.userId), index("sessions_by_expiry").on(table.expiresAt)],
);

/** Only passwords are kept here. */
export const accounts = directory.table(
  "accounts",
  {
    id: text("id").primaryKey(),
    userId: text("user_id")
      .notNull()
      .references(() => users.id, { onDelete: "cascade" }),
    accountId: text("account_id").notNull(),
    providerId: text("provider_id").notNull(),
    password: text("password"),
    accessToken: text("access_token"),
    refreshToken: text("refresh_token"),
    idToken: text("id_token"),
    accessTokenExpiresAt: timestamp("access_token_expires_at", ZONED),
    refreshTokenExpiresAt: timestamp("refresh_token_expires_at", ZONED),
    scope: text("scope"),
    createdAt,
    updatedAt,
  },
  (table) => [index("accounts_by_user").on(table.userId)],
);

/** Links that reset a password, by their hash. `value` is the person's id. */
export const verifications = directory.table(
  "verifications",
  {
    id: text("id").primaryKey(),
    identifier: text("identifier").notNull(),
    value: text("value").notNull(),
    expiresAt,
    createdAt,
    updatedAt,
  },
  (table) => [index("verifications_by_identifier").on(table.identifier)],
);

/** Values that work once. */
export const tickets = directory.table(
  "tickets",
  {
    hash: text("hash").primaryKey(),
    kind: text("kind").notNull(),
    memberId: text("member_id").references(() => members.id, { onDelete: "cascade" }),
    content: jsonb("content").notNull(),
    expiresAt,
  },
  (table) => [index("tickets_by_expiry").on(table.expiresAt)],
);

/** The counters of the rate limits. */
export const attempts = directory.table(
  "attempts",
  { key: text("key").primaryKey(), count: integer("count").notNull(), expiresAt },
  (table) => [index("attempts_by_expiry").on(table.expiresAt)],
);

export const invitations = directory.table(
  "invitations",
  {
    id: text("id").primaryKey(),
    hash: text("hash").notNull().unique(),
    organizationId: text("organization_id")
      .notNull()
      .references(() => organizations.id, { onDelete: "cascade" }),
    email: text("email").notNull(),
    role: text("role", { enum: ["owner", "member"] }).notNull(),
    projects: jsonb("projects").$type<InvitedProject[]>().notNull(),
    /** The id that the member will have, so that accepting can be begun again after a crash. */
    memberId: text("member_id").notNull(),
    invitedBy: text("invited_by")
      .notNull()
      .references(() => members.id, { onDelete: "cascade" }),
    expiresAt,
    createdAt,
  },
  (table) => [uniqueIndex("invitations_by_email").on(table.organizationId, table.email)],
);

export const providers = directory.table(
  "sign_in_providers",
  {
    /** ORGANIZATION.NAME */
    id: text("id").primaryKey(),
    organizationId: text("organization_id")
      .notNull()
      .references(() => organizations.id, { onDelete: "cascade" }),
    name: text("name").notNull(),
    label: text("label").notNull(),
    issuer: text("issuer").notNull(),
    clientId: text("client_id").notNull(),
    sealedSecret: text("sealed_secret").notNull(),
    /** Its discovery document, as JSON. */
    metadata: text("metadata").notNull(),
    isRequired: boolean("is_required").notNull(),
    isForEveryone: boolean("is_for_everyone").notNull(),
    createdAt,
  },
  (table) => [index("sign_in_providers_by_organization").on(table.organizationId)],
);

/** A person who has one has access only while the provider vouches for them. */
export const identities = directory.table(
  "identities",
  {
    userId: text("user_id")
      .primaryKey()
      .references(() => users.id, { onDelete: "cascade" }),
    providerId: text("provider_id")
      .notNull()
      .references(() => providers.id),
    subject: text("subject").notNull(),
    /** New with each sign-in, so that the verdict on older tokens changes nothing. */
    grantId: text("grant_id").notNull(),
    /** Null once the provider has stopped vouching. */
    sealedTokens: text("sealed_tokens"),
    vouchedAt: timestamp("vouched_at", ZONED).notNull(),
    /** Nobody asks the provider before this. */
    askAfter: timestamp("ask_after", ZONED).notNull(),
    isAsking: boolean("is_asking").notNull().default(false),
  },
  (table) => [uniqueIndex("identities_by_subject").on(table.providerId, table.subject)],
);
