// Builds the objects of one commit in memory. Only the directories on the way to a change are read and rewritten.
import { refuse } from "../../core/errors.ts";
import { type ObjectType, objectId } from "../../core/git-objects.ts";
import { formatBytes } from "../../core/limits.ts";
import { type Change, type Changes, type NewFile, refuseLargeCommit } from "./changes.ts";
import { type Author, encodeCommit } from "./format/commit.ts";
import { type Pack, PackWriter } from "./format/pack.ts";
import {
  DIRECTORY_MODE,
  EXECUTABLE_MODE,
  encodeTree,
  FILE_MODE,
  fromByteString,
  idOf,
  isDirectory,
  type TreeEntry,
  treeEntry,
} from "./format/tree.ts";
import { COMMIT_MAX_BYTES } from "./limits.ts";
import { quote } from "./names.ts";
import type { ObjectStore } from "./object-store.ts";

export interface CommitPlan {
  parentId: string | undefined;
  changes: Changes;
  author: Author;
  message: string;
}

/** With nothing changed, `id` is the parent's. `pack` holds what the store lacks, if it lacks anything. */
export interface BuiltCommit {
  id: string;
  pack?: Pack;
}

export class CommitBuilder {
  readonly #objects: ObjectStore;
  readonly #pack = new PackWriter();
  #bytes = 0;

  constructor(objects: ObjectStore) {
    this.#objects = objects;
  }

  async build({ parentId, changes, author, message }: CommitPlan, nowMs: number): Promise<BuiltCommit> {
    const parentTreeId = parentId && this.#objects.commit(parentId)?.treeId;
    const entries = await this.#editTree(parentTreeId, changes, "");
    if (!parentId && entries.length === 0) refuse("invalid_request", "The first commit needs at least one file.");
    const treeId = this.#add("tree", encodeTree(entries));
    if (parentId && treeId === parentTreeId) return { id: parentId };
    const links = { treeId, parentIds: parentId ? [parentId] : [], committedAtSeconds: Math.floor(nowMs / 1000) };
    const id = this.#add("commit", encodeCommit(links, author, message));
    return this.#pack.has(id) ? { id, pack: this.#pack.finish() } : { id };
  }

  async #editTree(treeId: string | undefined, changes: Changes, prefix: string): Promise<TreeEntry[]> {
    const entries: TreeEntry[] = [];
    const replaced = new Map<string, TreeEntry>();
    for (const entry of treeId ? await this.#objects.tree(treeId) : []) {
      if (changes.has(entry.name)) replaced.set(entry.name, entry);
      else entries.push(entry);
    }
    for (const [name, change] of changes) {
      const entry = await this.#editEntry(name, replaced.get(name), change, prefix + name);
      if (entry) entries.push(entry);
    }
    return entries;
  }

  async #editEntry(
    name: string,
    old: TreeEntry | undefined,
    change: Change,
    path: string,
  ): Promise<TreeEntry | undefined> {
    let directory = old && isDirectory(old) ? old : undefined;
    let file = directory ? undefined : old;
    if (change.inside) {
      const entries = await this.#editTree(directory && idOf(directory), change.inside, `${path}/`);
      directory =
        entries.length > 0 ? treeEntry(DIRECTORY_MODE, name, this.#add("tree", encodeTree(entries))) : undefined;
    } else if (directory && change.file === null) {
      refuse("invalid_request", `${quote(fromByteString(path))} is a directory. To delete it, delete each file in it.`);
    }
    if (change.file !== undefined) file = change.file ? this.#addFile(name, change.file, file) : undefined;
    if (file && directory) {
      refuse(
        "invalid_request",
        `${quote(fromByteString(path))} would be both a file and a directory. Rename one, or delete it in this commit.`,
      );
    }
    return file ?? directory;
  }

  #addFile(name: string, { content, executable }: NewFile, old: TreeEntry | undefined): TreeEntry {
    const mode = (executable ?? old?.mode === EXECUTABLE_MODE) ? EXECUTABLE_MODE : FILE_MODE;
    return treeEntry(mode, name, this.#add("blob", content));
  }

  #add(type: ObjectType, content: Uint8Array): string {
    const id = objectId(type, content);
    if (this.#pack.has(id) || this.#objects.has(id)) return id;
    this.#bytes += content.length;
    if (this.#bytes > COMMIT_MAX_BYTES) refuseLargeCommit(formatBytes(COMMIT_MAX_BYTES));
    this.#pack.add(id, type, content);
    return id;
  }
}
