// Reading the files of one commit's tree.
import { Pack as Tar, WriteEntry } from "tar/core";
import { refuse } from "../../core/errors.ts";
import { formatBytes } from "../../core/limits.ts";
import { type Page, toPage } from "../../core/operations/contract.ts";
import type { FileEntry } from "../../core/operations/files.ts";
import {
  DIRECTORY_MODE,
  fromByteString,
  idOf,
  isDirectory,
  SUBMODULE_MODE,
  SYMLINK_MODE,
  sortKey,
  type TreeEntry,
  toByteString,
} from "./format/tree.ts";
import {
  CHECKOUT_MAX_BYTES,
  CHECKOUT_MAX_DIRECTORIES,
  CHECKOUT_MAX_ENTRIES,
  CHECKOUT_PATH_MAX_BYTES,
} from "./limits.ts";
import { checkPath, quote } from "./names.ts";
import { newReading, type ObjectStore, type Reading, type StoredCommit } from "./object-store.ts";
import { Pace } from "./pace.ts";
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

function refuseCheckout(excess: string): never {
  refuse("too_large", `The commit has ${excess}, which is too much to list or build. Remove those files with git.`);
}

export type OpenTree = (id: string, prefix: string) => Promise<TreeEntry[]>;

/** Opens the trees of one walk, and refuses a checkout without end. */
export function treeOpener(objects: ObjectStore, reading?: Reading): OpenTree {
  const pace = new Pace();
  let [entryCount, directoryCount] = [0, 0];
  return async (id, prefix) => {
    checkPathLength(prefix);
    const entries = await objects.tree(id, reading);
    entryCount += entries.length;
    if (entryCount > CHECKOUT_MAX_ENTRIES) refuseCheckout(`over ${CHECKOUT_MAX_ENTRIES} files and directories`);
    if (++directoryCount > CHECKOUT_MAX_DIRECTORIES) refuseCheckout(`over ${CHECKOUT_MAX_DIRECTORIES} directories`);
    await pace.step(entries.length * 400);
    return entries;
  };
}

function checkPathLength(path: string): void {
  if (path.length > CHECKOUT_PATH_MAX_BYTES) refuseCheckout(`a path of over ${CHECKOUT_PATH_MAX_BYTES} bytes`);
}

/** In git's order, with paths as byte strings. Directories that lie wholly before `after` are not opened. */
export async function* walk(objects: ObjectStore, treeId: string, after = ""): AsyncGenerator<FileEntry> {
  const open = treeOpener(objects);
  const stack: { prefix: string; rest: Iterator<TreeEntry> }[] = [];
  const enter = async (id: string, prefix: string): Promise<void> => {
    stack.push({ prefix, rest: (await open(id, prefix)).values() });
  };
  await enter(treeId, "");
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const { done, value: entry } = top.rest.next();
    if (done) {
      stack.pop();
      continue;
    }
    const path = top.prefix + sortKey(entry);
    checkPathLength(path);
    if (!isDirectory(entry)) {
      if (path > after) yield { path, sha: idOf(entry), mode: entry.mode };
    } else if (path > after || after.startsWith(path)) await enter(idOf(entry), path);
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
  objects: Pick<ObjectStore, "tree">,
  commit: StoredCommit,
  path: string,
  reading?: Reading,
): Promise<{ id: string; mode: string; isDirectory: boolean } | undefined> {
  let found = { id: commit.treeId, mode: DIRECTORY_MODE, isDirectory: true };
  for (const name of toByteString(path).split("/")) {
    const entry = (found.isDirectory ? await objects.tree(found.id, reading) : []).find((entry) => entry.name === name);
    if (!entry) return undefined;
    found = { id: idOf(entry), mode: entry.mode, isDirectory: isDirectory(entry) };
  }
  return found;
}

/** Gives the id of the file's blob. */
export async function findFile(objects: ObjectStore, commit: StoredCommit, path: string): Promise<string> {
  const found = await findEntry(objects, commit, path);
  if (!found) refuse("not_found", `There is no file ${quote(path)} in commit ${commit.id}.`);
  if (found.isDirectory) refuse("not_found", `${quote(path)} is a directory. List the files to see what it holds.`);
  if (found.mode === SUBMODULE_MODE) refuse("not_found", `${quote(path)} is a submodule, whose files are not here.`);
  return found.id;
}

/** tar strips what Windows would take for a root, as in "c:x", unless "./" comes first. */
const tarPath = (path: string): string => fromByteString(path).replace(/^(?=[a-z]:|\\)/i, "./");

/** A build gets plain files only: a link could lead out of its folder. */
const isBuilt = (mode: string): boolean => mode !== SUBMODULE_MODE && mode !== SYMLINK_MODE;

/** A commit may claim any time, and this is the last that a tar header holds. */
const TAR_MAX_SECONDS = 0o77777777777;

async function* tarEntries(objects: ObjectStore, commit: StoredCommit): AsyncGenerator<WriteEntry> {
  const reading = newReading();
  const mtime = new Date(Math.min(commit.committedAtSeconds, TAR_MAX_SECONDS) * 1000);
  for await (const { path, sha, mode } of walk(objects, commit.treeId)) {
    if (!isBuilt(mode)) continue;
    const { size, chunks } = await objects.open(sha, reading);
    yield new WriteEntry({ path: tarPath(path), mode: Number.parseInt(mode, 8) & 0o777, size, mtime }, chunks);
  }
}

export async function archiveFiles(objects: ObjectStore, commit: StoredCommit): Promise<ReadableStream<Uint8Array>> {
  // Checked first, since a stream that breaks cannot say why.
  const pace = new Pace();
  let bytes = 0;
  for await (const { path, sha, mode } of walk(objects, commit.treeId)) {
    if (!isBuilt(mode)) continue;
    checkPath(fromByteString(path));
    bytes += objects.about(sha)?.size ?? 0;
    if (bytes > CHECKOUT_MAX_BYTES) refuseCheckout(`over ${formatBytes(CHECKOUT_MAX_BYTES)} of files`);
    await pace.step();
  }
  return byteStream(new Tar({}).add(tarEntries(objects, commit)).end());
}
