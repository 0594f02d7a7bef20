// Web Push: the installation's key, and members' devices.
import { index, text, timestamp, uniqueIndex } from "drizzle-orm/pg-core";
import { directory, members, memberTokens } from "./directory.ts";
import { sessions } from "./directory-sign-in.ts";

/** One row. Browsers bind their subscriptions to it, so it is random and sealed, and not derived from the master key. */
export const pushKeys = directory.table("push_keys", {
  id: text("id").primaryKey(),
  publicKey: text("public_key").notNull(),
  sealedPrivateKey: text("sealed_private_key").notNull(),
});

/** Each goes with its member, and with the session or the token that added it. */
export const pushSubscriptions = directory.table(
  "push_subscriptions",
  {
    id: text("id").primaryKey(),
    memberId: text("member_id")
      .notNull()
      .references(() => members.id, { onDelete: "cascade" }),
    sessionId: text("session_id").references(() => sessions.id, { onDelete: "cascade" }),
    tokenHash: text("token_hash").references(() => memberTokens.hash, { onDelete: "cascade" }),
    name: text("name").notNull(),
    host: text("host").notNull(),
    endpointSha256: text("endpoint_sha256").notNull(),
    /** Its endpoint and its keys, as JSON. */
    sealedTarget: text("sealed_target").notNull(),
    createdAt: timestamp("created_at", { withTimezone: true }).notNull().defaultNow(),
  },
  (table) => [
    uniqueIndex("push_subscriptions_by_member").on(table.memberId, table.endpointSha256),
    index("push_subscriptions_by_session").on(table.sessionId),
    index("push_subscriptions_by_token").on(table.tokenHash),
  ],
);
