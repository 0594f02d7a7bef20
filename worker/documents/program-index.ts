// The files of main are indexed by the first search after a commit, so a commit needs no database. Only files whose
// blob has changed are read, and what an interrupted search has done is kept.
import { and, eq, getTableColumns, type SQL, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import { query } from "../../core/database.ts";
import { SEARCHED_MAX_BYTES, searchedText, TERMS_FORMAT, termsOf } from "../../core/documents/terms.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { MIB } from "../../core/limits.ts";
import { documents, programIndexes } from "../../core/schema/region-documents.ts";
import type { ProgramFile } from "../../durable-objects/repository/documents.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { viewOfFile } from "./namespace.ts";
import { textArray } from "./rows.ts";
import { asInserted } from "./store.ts";

/** One statement holds the database for no more than this. */
const GROUP_MAX_FILES = 100;
const GROUP_MAX_BYTES = MIB / 2;
/** A search that has indexed so many groups answers 503, and the next one goes on. */
const GROUPS_MAX_COUNT = 40;

type Row = typeof documents.$inferInsert;

const EVERYTHING = { spans: [{ path: "", isTree: true }], after: "" };

const ALL_COLUMNS = sql.raw(
  Object.values(getTableColumns(documents))
    .map(({ name }) => name)
    .join(", "),
);

async function rowOf(project: ProjectHandle, commitSha: string, file: ProgramFile): Promise<Row> {
  const { path, version, isDeleted, size, contentType, digest } = viewOfFile(file);
  const chunks: Uint8Array[] = [];
  let readBytes = 0;
  for await (const chunk of unwrap(await project.repository().read({ ref: commitSha, path })).bytes) {
    chunks.push(chunk);
    readBytes += chunk.length;
    if (readBytes >= SEARCHED_MAX_BYTES) break;
  }
  const { projectId } = project;
  const text = searchedText(Buffer.concat(chunks), contentType);
  const searched = { searchedText: text, termsFormat: TERMS_FORMAT, ...termsOf(projectId, path, text) };
  return { projectId, path, version, isDeleted, size, contentType, digest, ...searched };
}

function* groupsOf(files: ProgramFile[]): Generator<ProgramFile[]> {
  let [from, bytes] = [0, 0];
  for (const [index, { size }] of files.entries()) {
    bytes += size;
    if (bytes < GROUP_MAX_BYTES && index + 1 - from < GROUP_MAX_FILES && index + 1 < files.length) continue;
    yield files.slice(from, index + 1);
    [from, bytes] = [index + 1, 0];
  }
}

function refuseUnfinished(): never {
  refuse("unavailable", "The files of main are still being indexed. Search again, and it goes on from here.");
}

async function bringUpToDate(project: ProjectHandle): Promise<void> {
  const { projectId } = project;
  const database = project.database();
  const { commitSha, files } = unwrap(await project.repository().documents({ ...EVERYTHING, limit: Infinity }));
  if (!commitSha) return;
  const isFile = sql`${documents.projectId} = ${projectId} AND ${documents.version} = 0`;
  const [[claim], indexed] = await query(
    database.batch([
      database
        .insert(programIndexes)
        .values({ projectId, commitSha, epoch: 0, isComplete: false })
        .onConflictDoUpdate({
          target: programIndexes.projectId,
          set: {
            commitSha,
            isComplete: false,
            epoch: sql`${programIndexes.epoch} + (${programIndexes.commitSha} <> ${commitSha})::int`,
          },
        })
        .returning({ epoch: programIndexes.epoch }),
      database.select({ path: documents.path, digest: documents.digest }).from(documents).where(isFile),
    ]),
  );
  const isOurs = and(eq(programIndexes.projectId, projectId), eq(programIndexes.epoch, claim?.epoch ?? -1));
  const lock = database.select({ epoch: programIndexes.epoch }).from(programIndexes).where(isOurs).for("update");
  const isStillOurs: SQL = sql`EXISTS ${lock}`;
  const commit = async (...changes: BatchItem<"pg">[]): Promise<boolean> =>
    (await query(database.batch([lock, ...changes])))[0].length > 0;

  const digests = new Map(indexed.map(({ path, digest }) => [path, digest]));
  const changed = files.filter(({ path, blobId }) => digests.get(path) !== blobId);
  let groupCount = 0;
  for (const group of groupsOf(changed)) {
    if (++groupCount > GROUPS_MAX_COUNT) refuseUnfinished();
    const rows = await Promise.all(group.map((file) => rowOf(project, commitSha, file)));
    const named = rows.map((row) =>
      Object.entries(row).map(([key, value]) => [documents[key as keyof Row].name, value]),
    );
    const upsert = database
      .insert(documents)
      .select(
        sql`SELECT ${ALL_COLUMNS} FROM json_populate_recordset(NULL::${documents}, ${JSON.stringify(named.map(Object.fromEntries))})
          WHERE ${isStillOurs}`,
      )
      .onConflictDoUpdate({ target: [documents.projectId, documents.path], set: asInserted(rows[0] ?? {}) });
    if (!(await commit(upsert))) refuseUnfinished();
  }
  for (const { path } of files) digests.delete(path);
  const isGone = sql`${documents.path} = ANY (${textArray([...digests.keys()])})`;
  const isDone = await commit(
    database.delete(documents).where(and(isFile, isGone, isStillOurs)),
    database.update(programIndexes).set({ isComplete: true }).where(isOurs),
  );
  if (!isDone) refuseUnfinished();
}

export async function indexProgram(project: ProjectHandle): Promise<void> {
  const [head, [state]] = await Promise.all([
    project.repository().documents({ spans: [], after: "", limit: 1 }),
    query(project.database().select().from(programIndexes).where(eq(programIndexes.projectId, project.projectId))),
  ]);
  const { commitSha } = unwrap(head);
  if (commitSha && !(state?.isComplete && state.commitSha === commitSha)) await bringUpToDate(project);
}
