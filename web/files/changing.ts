// Changes to whole files of the draft. Each is one save, which is refused if the draft has moved since it was read.
import { formatBytes, MIB, PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { FileChange } from "../../core/operations/files.ts";
import type { TreeItem } from "../../core/operations/history.ts";
import { paginate } from "../../sdk/client/client.ts";
import { formatCount } from "../../sdk/react/kit/index.ts";
import type { Call, Input } from "../../sdk/react/operations.ts";
import { DRAFT, isWithin, joined, readBytes } from "./reading.ts";

/** More is refused: as base64 it has to fit in one request. */
export const SENT_MAX_BYTES = 10 * MIB;
/** A folder with more is not renamed or deleted. */
const FOLDER_MAX_FILES = 1000;

type Change = [path: string, change: FileChange];
type Placed = [path: string, item: TreeItem];

async function save(call: Call, head: string | null, changes: Change[]): Promise<void> {
  await call("drafts.save", { files: Object.fromEntries(changes), expectedHead: head ?? undefined });
}

function checkSize(sizes: (number | undefined)[]): void {
  if (sizes.reduce((total: number, size = 0) => total + size, 0) > SENT_MAX_BYTES)
    throw new Error(`That is more than ${formatBytes(SENT_MAX_BYTES)} at once. Use git for it.`);
}

/** Gives the draft's head. */
async function checkFree(call: Call, path: string): Promise<string | null> {
  if (!path) throw new Error("Give it a name.");
  const { commitSha, item } = await call("history.find", { ref: DRAFT, path });
  if (item) throw new Error(`${path} exists already. Choose another name.`);
  return commitSha;
}

async function filesAt(call: Call, ref: string, path: string): Promise<Placed[]> {
  const { item } = await call("history.find", { ref, path });
  const [pending, files]: [Placed[], Placed[]] = [item ? [[path, item]] : [], []];
  const list = (input: Input<"history.tree">): Promise<{ items: TreeItem[]; nextCursor: string | null }> =>
    call("history.tree", input);
  for (const [at, one] of pending) {
    if (one.type !== "folder") files.push([at, one]);
    else
      for await (const inner of paginate(list, { ref, path: at, limit: PAGE_MAX_ITEMS })) {
        if (pending.push([joined(at, inner.name), inner]) > FOLDER_MAX_FILES + 1)
          throw new Error(`${path} holds over ${formatCount(FOLDER_MAX_FILES)} files and folders. Use git for it.`);
      }
  }
  return files;
}

async function copiesOf(call: Call, ref: string, files: Placed[], to: (path: string) => string): Promise<Change[]> {
  checkSize(files.map(([, { size }]) => size));
  const copies: Change[] = [];
  for (const [path, { type, mode }] of files) {
    if (type !== "file") throw new Error(`${path} is a ${type}, which only git can make.`);
    copies.push([to(path), { base64: (await readBytes(call, path, ref)).toBase64(), executable: mode === "100755" }]);
  }
  return copies;
}

export async function create(call: Call, path: string, text: string): Promise<void> {
  await save(call, await checkFree(call, path), [[path, text]]);
}

export async function upload(call: Call, folder: string, files: File[], replaces: boolean): Promise<void> {
  checkSize(files.map(({ size }) => size));
  const { commitSha } = await call("history.find", { ref: DRAFT });
  const changes: Change[] = [];
  for (const file of files) {
    const path = joined(folder, file.name);
    if (!replaces && (await call("history.find", { ref: DRAFT, path })).item)
      throw new Error(`${path} exists already. Choose to replace it, or another folder.`);
    changes.push([path, { base64: (await file.bytes()).toBase64() }]);
  }
  await save(call, commitSha, changes);
}

export async function rename(call: Call, from: string, to: string): Promise<void> {
  if (to && isWithin(to, from)) throw new Error(`Choose a place outside ${from}.`);
  const head = String(await checkFree(call, to));
  const files = await filesAt(call, head, from);
  if (files.length === 0) throw new Error(`${from} is no longer there.`);
  const copies = await copiesOf(call, head, files, (path) => to + path.slice(from.length));
  await save(call, head, [...files.map(([path]): Change => [path, null]), ...copies]);
}

export async function remove(call: Call, path: string): Promise<void> {
  const head = String((await call("history.find", { ref: DRAFT })).commitSha);
  const deletes = (await filesAt(call, head, path)).map(([one]): Change => [one, null]);
  await save(call, head, deletes);
}

/** Puts one file back as it is at `from`. With null it had not been there. */
export async function restore(call: Call, head: string, path: string, from: string | null): Promise<void> {
  const copies = from && (await copiesOf(call, from, await filesAt(call, from, path), (same) => same));
  await save(call, head, copies || [[path, null]]);
}
