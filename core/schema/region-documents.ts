// The document store, its search index, and publications.
import { sql } from "drizzle-orm";
import { bigint, boolean, customType, index, integer, pgTable, primaryKey, text } from "drizzle-orm/pg-core";
import { identifier } from "./columns.ts";

const bytea = customType<{ data: Uint8Array }>({ dataType: () => "bytea" });
const tsvector = customType<{ data: string }>({ dataType: () => "tsvector" });

/** In kB. Every search reads the entries that have not been merged into the index yet. */
const SHORT_PENDING_LIST = { gin_pending_list_limit: 256 };

const versionColumns = {
  projectId: identifier("project_id").notNull(),
  path: identifier("path").notNull(),
  version: integer("version").notNull(),
  isDeleted: boolean("is_deleted").notNull(),
  size: integer("size").notNull(),
  contentType: text("content_type").notNull(),
  /** The SHA-256 of a stored document, and the blob's id of a file in git. */
  digest: text("digest").notNull(),
  /** An `Actor`, as JSON. */
  author: text("author"),
  writtenAtMs: bigint("written_at_ms", { mode: "number" }),
};

/** The latest version of each stored document. The files of main have rows too, of version 0, for search alone. */
export const documents = pgTable(
  "documents",
  {
    ...versionColumns,
    termsFormat: integer("terms_format").notNull(),
    words: tsvector("words"),
    grams: tsvector("grams"),
    searchedText: text("searched_text"),
  },
  (table) => [
    primaryKey({ columns: [table.projectId, table.path] }),
    index("documents_present").on(table.projectId, table.path).where(sql`NOT is_deleted`),
    index("documents_of_program").on(table.projectId).where(sql`version = 0`),
    index("documents_by_word").using("gin", table.words).with(SHORT_PENDING_LIST),
    index("documents_by_gram").using("gin", table.grams).with(SHORT_PENDING_LIST),
  ],
);

/** A row never changes. Its bytes are in it, or in the R2 object that it names. */
export const documentVersions = pgTable(
  "document_versions",
  { ...versionColumns, bytes: bytea("bytes"), objectName: text("object_name") },
  (table) => [primaryKey({ columns: [table.projectId, table.path, table.version] })],
);

/** Which commit the rows of version 0 are being brought to. Only a writer of the present epoch may change them. */
export const programIndexes = pgTable("program_indexes", {
  projectId: identifier("project_id").primaryKey(),
  commitSha: text("commit_sha").notNull(),
  epoch: integer("epoch").notNull(),
  isComplete: boolean("is_complete").notNull(),
});

export const publications = pgTable(
  "publications",
  {
    projectId: identifier("project_id").notNull(),
    id: identifier("id").notNull(),
    /** A folder's ends in "/". */
    path: identifier("path").notNull(),
    audience: text("audience", { enum: ["members", "guests", "anyone"] }).notNull(),
    /** A `Caller`, as JSON. */
    publisher: text("publisher").notNull(),
    /** Signs members' passes. */
    passKey: text("pass_key").notNull(),
    createdAtMs: bigint("created_at_ms", { mode: "number" }).notNull(),
    expiresAtMs: bigint("expires_at_ms", { mode: "number" }),
  },
  (table) => [primaryKey({ columns: [table.projectId, table.id] })],
);

/** A guest's link, or with no name the one link of a publication for anyone. */
export const publicationLinks = pgTable(
  "publication_links",
  {
    projectId: identifier("project_id").notNull(),
    publicationId: identifier("publication_id").notNull(),
    id: identifier("id").notNull(),
    secretHash: identifier("secret_hash").notNull().unique(),
    guestName: text("guest_name"),
  },
  (table) => [primaryKey({ columns: [table.projectId, table.publicationId, table.id] })],
);
