// The files of a commit, as documents.
import { covers, faultOfPath, isStored, type Span } from "../../core/documents/paths.ts";
import { refuse } from "../../core/errors.ts";
import type { FileEntry } from "../../core/operations/files.ts";
import { findEntry, walk } from "./files.ts";
import { fromByteString, SUBMODULE_MODE, toByteString } from "./format/tree.ts";
import { PROGRAM_LIST_MAX_BYTES } from "./limits.ts";
import type { ObjectStore, StoredCommit } from "./object-store.ts";
import { Pace } from "./pace.ts";

/** What a listed file takes besides its path. */
const FILE_BYTES = 80;

export interface ProgramFile {
  path: string;
  blobId: string;
  size: number;
}

export interface ProgramQuery {
  /** In order, and apart. */
  spans: Span[];
  after: string;
  limit: number;
}

async function* filesIn(
  objects: ObjectStore,
  commit: StoredCommit,
  span: Span,
  after: string,
): AsyncGenerator<FileEntry> {
  const start = toByteString(span.path);
  // A walk begins after the path that it is given.
  const own = start > after && span.path ? await findEntry(objects, commit, span.path) : undefined;
  if (own && !own.isDirectory) yield { path: start, sha: own.id, mode: own.mode };
  if (!span.isTree) return;
  for await (const file of walk(objects, commit.treeId, start > after ? start : after)) {
    if (!covers({ path: start, isTree: true }, { path: file.path, isTree: false })) return;
    yield file;
  }
}

/** Git allows names that no document may have. Those files are left out. */
export async function listProgram(
  objects: ObjectStore,
  commit: StoredCommit,
  { spans, after, limit }: ProgramQuery,
): Promise<ProgramFile[]> {
  const files: ProgramFile[] = [];
  const pace = new Pace();
  let bytes = 0;
  for (const span of spans) {
    for await (const file of filesIn(objects, commit, span, toByteString(after))) {
      const path = fromByteString(file.path);
      if (isStored(path) || faultOfPath(path) || toByteString(path) !== file.path) continue;
      const about = file.mode === SUBMODULE_MODE ? undefined : objects.about(file.sha);
      if (about && files.push({ path, blobId: file.sha, size: about.size }) === limit) return files;
      bytes += 2 * path.length + FILE_BYTES;
      if (bytes > PROGRAM_LIST_MAX_BYTES) refuse("too_large", "main has too many files to search as documents.");
      await pace.step();
    }
  }
  return files;
}
