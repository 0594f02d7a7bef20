// The files of a commit, as documents.
import { covers, faultOfPath, isStored, type Span } from "../../core/documents/paths.ts";
import { findEntry, walk } from "./files.ts";
import { fromByteString, toByteString } from "./format/tree.ts";
import type { ObjectStore, StoredCommit } from "./object-store.ts";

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
): AsyncGenerator<{ path: string; sha: string }> {
  const start = toByteString(span.path);
  // A walk begins after the path that it is given.
  const own = start > after && span.path ? await findEntry(objects, commit, span.path) : undefined;
  if (own && !own.isDirectory) yield { path: start, sha: own.id };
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
  for (const span of spans) {
    for await (const file of filesIn(objects, commit, span, toByteString(after))) {
      const path = fromByteString(file.path);
      if (isStored(path) || faultOfPath(path) || toByteString(path) !== file.path) continue;
      const about = objects.about(file.sha);
      // A submodule is listed like a file.
      if (about?.type === "blob" && files.push({ path, blobId: file.sha, size: about.size }) === limit) return files;
    }
  }
  return files;
}
