// Reading the files of one commit's tree.
import { Pack as Tar, WriteEntry } from "tar/core";
import { refuse } from "../../core/errors.ts";
import { type Page, toPage } from "../../core/operations/contract.ts";
import type { FileEntry } from "../../core/operations/files.ts";
import {
  fromByteString,
  idOf,
  isDirectory,
  SUBMODULE_MODE,
  SYMLINK_MODE,
  sortKey,
  toByteString,
} from "./format/tree.ts";
import { quote } from "./names.ts";
import { newReading, type ObjectStore, type Reading, type StoredCommit } from "./object-store.ts";
import { byteStream } from "./streams.ts";

export interface Cursor {
  commitId: string;
  /** The last path given, as a byte string. */
  after: string;
}

function formatCursor({ commitId, after }: Cursor): string {
  return `${commitId}.${Buffer.from(after, "latin1").toString("base64url")}`;
}

export function parseCursor(cursor: string): Cursor {
  const [, commitId, after] = /^([0-9a-f]{40})\.([\w-]+)$/.exec(cursor) ?? [];
  if (!commitId || !after) refuse("invalid_request", "This cursor is not from a list of files. Start without one.");
  return { commitId, after: Buffer.from(after, "base64url").toString("latin1") };
}

/** In git's order, with paths as byte strings. Directories that lie wholly before `after` are not opened. */
export async function* walk(objects: ObjectStore, treeId: string, after = "", prefix = ""): AsyncGenerator<FileEntry> {
  for (const entry of await objects.tree(treeId)) {
    const path = prefix + sortKey(entry);
    if (!isDirectory(entry)) {
      if (path > after) yield { path, sha: idOf(entry), mode: entry.mode };
    } else if (path > after || after.startsWith(path)) {
      yield* walk(objects, idOf(entry), after, path);
    }
  }
}

export async function listFiles(
  objects: ObjectStore,
  commit: StoredCommit,
  after: string,
  limit: number,
): Promise<Page<FileEntry>> {
  const files: FileEntry[] = [];
  for await (const file of walk(objects, commit.treeId, after)) {
    if (files.push(file) > limit) break;
  }
  const { items, nextCursor } = toPage(files, limit, ({ path }) => formatCursor({ commitId: commit.id, after: path }));
  return { items: items.map((file) => ({ ...file, path: fromByteString(file.path) })), nextCursor };
}

export async function findEntry(
  objects: ObjectStore,
  commit: StoredCommit,
  path: string,
  reading?: Reading,
): Promise<{ id: string; isDirectory: boolean } | undefined> {
  let found = { id: commit.treeId, isDirectory: true };
  for (const name of toByteString(path).split("/")) {
    const entry = (found.isDirectory ? await objects.tree(found.id, reading) : []).find((entry) => entry.name === name);
    if (!entry) return undefined;
    found = { id: idOf(entry), isDirectory: isDirectory(entry) };
  }
  return found;
}

/** Gives the id of the file's blob. */
export async function findFile(objects: ObjectStore, commit: StoredCommit, path: string): Promise<string> {
  const found = await findEntry(objects, commit, path);
  if (!found) refuse("not_found", `There is no file ${quote(path)} in commit ${commit.id}.`);
  if (found.isDirectory) refuse("not_found", `${quote(path)} is a directory. List the files to see what it holds.`);
  return found.id;
}

/** tar strips what Windows would take for a root, as in "c:x", unless "./" comes first. */
const tarPath = (path: string): string => fromByteString(path).replace(/^(?=[a-z]:|\\)/i, "./");

async function* tarEntries(objects: ObjectStore, commit: StoredCommit): AsyncGenerator<WriteEntry> {
  const reading = newReading();
  const mtime = new Date(commit.committedAtSeconds * 1000);
  for await (const { path, sha, mode } of walk(objects, commit.treeId)) {
    // A build gets plain files only: a link could lead out of its folder.
    if (mode === SUBMODULE_MODE || mode === SYMLINK_MODE) continue;
    const { size, chunks } = await objects.open(sha, reading);
    yield new WriteEntry({ path: tarPath(path), mode: Number.parseInt(mode, 8) & 0o777, size, mtime }, chunks);
  }
}

export function archiveFiles(objects: ObjectStore, commit: StoredCommit): ReadableStream<Uint8Array> {
  return byteStream(new Tar({}).add(tarEntries(objects, commit)).end());
}
