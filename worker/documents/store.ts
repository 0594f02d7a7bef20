// The versioned store. One statement moves a document's latest version, its search terms and its history together,
// and compares the version under the row's lock, so two writers with one `ifVersion` give one winner.
import { and, desc, eq, lt, type SQL, sql } from "drizzle-orm";
import type { Actor } from "../../core/audit.ts";
import { query } from "../../core/database.ts";
import type { Span } from "../../core/documents/paths.ts";
import { searchedText, TERMS_FORMAT, termsOf } from "../../core/documents/terms.ts";
import { invariant, refuse } from "../../core/errors.ts";
import type { DocumentView } from "../../core/operations/documents.ts";
import { documents, documentVersions } from "../../core/schema/region-documents.ts";
import { refuseUnknownDocument } from "../access/authorize.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { type Body, type Chunks, storeBody } from "./bodies.ts";
import { isDocument, nextInScope, type ViewRow, viewColumns, viewOf } from "./rows.ts";

export interface Change {
  path: string;
  ifVersion?: number;
  author: Actor;
}

export interface OpenDocument {
  view: DocumentView;
  bytes: ReadableStream<Uint8Array>;
}

/** `move` changes the row of the latest version, if it may. Undefined when it did not. */
async function addVersion(project: ProjectHandle, move: SQL, body?: Body): Promise<DocumentView | undefined> {
  const columns = sql`project_id, path, version, is_deleted, size, content_type, digest, author, written_at_ms`;
  const inline = body && !body.objectName ? body.head.toString("base64") : null;
  const { rows } = await query(
    project.database().execute<{ view: ViewRow }>(sql`
      WITH moved AS (${move} RETURNING ${columns})
      INSERT INTO ${documentVersions} (${columns}, bytes, object_name)
      SELECT ${columns}, decode(${inline}, 'base64'), ${body?.objectName ?? null} FROM moved
      RETURNING ${viewColumns(documentVersions)} AS view`),
  );
  return rows[0] && viewOf(rows[0].view);
}

async function refuseChange(project: ProjectHandle, { path, ifVersion }: Change, isDelete: boolean): Promise<never> {
  const [latest] = await versionsOf(project, path, 1);
  const { version = 0, isDeleted = false } = latest ?? {};
  const isAbsent = !latest || isDeleted;
  if (isDelete && (ifVersion === undefined || (isAbsent && (ifVersion === 0 || ifVersion === version))))
    refuseUnknownDocument(path);
  const state = !latest ? "does not exist, so it is at" : isDeleted ? "was deleted, and is at" : "is at";
  refuse(
    "version_moved",
    `${JSON.stringify(path)} ${state} version ${version}, not ${ifVersion}. Read it and apply your change again.`,
    { currentVersion: version, isDeleted },
  );
}

function stampOf({ author }: Change): { author: string; writtenAtMs: number; termsFormat: number } {
  return { author: JSON.stringify(author), writtenAtMs: Date.now(), termsFormat: TERMS_FORMAT };
}

const NEXT_VERSION = { version: sql`${documents.version} + 1` };

/** For an upsert, so that large values are sent once. */
export function asInserted(row: Partial<typeof documents.$inferInsert>): Record<string, SQL> {
  const names = Object.keys(row) as (keyof typeof row)[];
  return Object.fromEntries(names.map((name) => [name, sql`excluded.${sql.identifier(documents[name].name)}`]));
}

export async function writeDocument(
  project: ProjectHandle,
  change: Change,
  contentType: string,
  chunks: Chunks,
): Promise<DocumentView> {
  const { projectId } = project;
  const { path, ifVersion } = change;
  const body = await storeBody(project, chunks);
  const text = searchedText(body.head, contentType);
  const content = { isDeleted: false, size: body.size, digest: body.digest, contentType, searchedText: text };
  const row = { ...content, ...stampOf(change), ...termsOf(projectId, path, text) };
  const move = ifVersion
    ? project
        .database()
        .update(documents)
        .set({ ...row, ...NEXT_VERSION })
        .where(and(isDocument(documents, projectId, path), eq(documents.version, ifVersion)))
    : project
        .database()
        .insert(documents)
        .values({ ...row, projectId, path, version: 1 })
        .onConflictDoUpdate({
          target: [documents.projectId, documents.path],
          set: { ...asInserted(row), ...NEXT_VERSION },
          setWhere: ifVersion === 0 ? eq(documents.isDeleted, true) : undefined,
        });
  // When this throws, the version may have been committed, so its object stays.
  const written = await addVersion(project, move.getSQL(), body);
  if (written) return written;
  if (body.objectName) await project.bucket().delete(project.key("documents", body.objectName));
  return refuseChange(project, change, false);
}

export async function deleteDocument(project: ProjectHandle, change: Change): Promise<DocumentView> {
  const { path, ifVersion } = change;
  const emptied = { isDeleted: true, size: 0, digest: "", searchedText: null, words: null, grams: null };
  const isExpected = ifVersion === undefined ? undefined : eq(documents.version, ifVersion);
  const move = project
    .database()
    .update(documents)
    .set({ ...emptied, ...stampOf(change), ...NEXT_VERSION })
    .where(and(isDocument(documents, project.projectId, path), eq(documents.isDeleted, false), isExpected));
  return (await addVersion(project, move.getSQL())) ?? refuseChange(project, change, true);
}

export async function openStored(project: ProjectHandle, path: string, version?: number): Promise<OpenDocument> {
  const table = documentVersions;
  const [row] = await query(
    project
      .database()
      .select({
        view: viewColumns(table),
        base64: sql<string>`encode(${table.bytes}, 'base64')`,
        objectName: table.objectName,
      })
      .from(table)
      .where(
        and(isDocument(table, project.projectId, path), version === undefined ? undefined : eq(table.version, version)),
      )
      .orderBy(desc(table.version))
      .limit(1),
  );
  if (!row && version !== undefined) refuse("not_found", `${JSON.stringify(path)} has no version ${version}.`);
  if (!row) refuseUnknownDocument(path);
  const view = viewOf(row.view);
  if (view.isDeleted) refuse("not_found", `${JSON.stringify(path)} was deleted, in version ${view.version}.`);
  if (!row.objectName) return { view, bytes: new Blob([Buffer.from(row.base64, "base64")]).stream() };
  const object = await project.bucket().get(project.key("documents", row.objectName));
  invariant(object, `the bytes of a document, ${row.objectName}, are not in the bucket`);
  return { view, bytes: object.body };
}

/** Newest first. */
export async function versionsOf(
  project: ProjectHandle,
  path: string,
  limit: number,
  before?: number,
): Promise<DocumentView[]> {
  const table = documentVersions;
  const rows = await query(
    project
      .database()
      .select({ view: viewColumns(table) })
      .from(table)
      .where(and(isDocument(table, project.projectId, path), before ? lt(table.version, before) : undefined))
      .orderBy(desc(table.version))
      .limit(limit),
  );
  return rows.map(({ view }) => viewOf(view));
}

export async function listStored(
  project: ProjectHandle,
  spans: Span[],
  after: string,
  limit: number,
): Promise<DocumentView[]> {
  if (spans.length === 0) return [];
  const next = nextInScope(project.projectId, { store: spans, program: [] }, after, limit);
  const { rows } = await query(
    project.database().execute<{ view: ViewRow }>(sql`SELECT ${viewColumns(documents)} AS view FROM ${next}`),
  );
  return rows.map(({ view }) => viewOf(view));
}
