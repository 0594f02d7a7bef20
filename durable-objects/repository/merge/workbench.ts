// The objects that one merge makes, in memory. Only those that its commit leads to are stored in the end.
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { refuse } from "../../../core/errors.ts";
import { EMPTY_TREE_ID, type ObjectType, objectId } from "../../../core/git-objects.ts";
import { formatBytes } from "../../../core/limits.ts";
import { type OpenTree, treeOpener } from "../files.ts";
import { type Author, type CommitLinks, encodeCommit } from "../format/commit.ts";
import { entryHeader, packHeader, typeCodeOf } from "../format/pack.ts";
import {
  DIRECTORY_MODE,
  encodeTree,
  idOf,
  isDirectory,
  parseTree,
  SUBMODULE_MODE,
  type TreeEntry,
  treeEntry,
} from "../format/tree.ts";
import { COMMIT_MAX_BYTES } from "../limits.ts";
import type { ObjectStore } from "../object-store.ts";
import { Pace } from "../pace.ts";

/** `path` is a byte string. Without a `file`, a file that is there is deleted, and a directory stays. */
export interface Edit {
  path: string;
  file?: { mode: string; id: string };
}

export function refuseLargeMerge(excess: string): never {
  refuse("too_large", `This merge has ${excess}. Merge it with git, and push the result.`);
}

export class Workbench {
  readonly objects: ObjectStore;
  readonly #made = new Map<string, Buffer>();
  readonly #open: OpenTree;
  #bytes = 0;

  constructor(objects: ObjectStore) {
    this.objects = objects;
    this.#open = treeOpener(objects);
  }

  add(type: ObjectType, content: Buffer): string {
    const id = objectId(type, content);
    if (this.#made.has(id)) return id;
    this.#bytes += content.length;
    if (this.#bytes > COMMIT_MAX_BYTES)
      refuseLargeMerge(`over ${formatBytes(COMMIT_MAX_BYTES)} of files and directories that both sides changed`);
    this.#made.set(id, content);
    return id;
  }

  addTree(entries: TreeEntry[]): string {
    return this.add("tree", encodeTree(entries));
  }

  async tree(id: string | undefined, prefix: string): Promise<Map<string, TreeEntry>> {
    const made = id && this.#made.get(id);
    const entries = made ? parseTree(made) : id ? await this.#open(id, prefix) : [];
    return new Map(entries.map((entry) => [entry.name, entry]));
  }

  async edit(treeId: string | undefined, edits: Edit[], prefix = ""): Promise<string> {
    const entries = await this.tree(treeId, prefix);
    for (const [name, named] of Map.groupBy(edits, ({ path }) => path.slice(prefix.length).split("/")[0] as string)) {
      const own = named.find(({ path }) => path === prefix + name);
      const old = entries.get(name);
      const oldFolderId = old && isDirectory(old) ? idOf(old) : undefined;
      const inside = named.filter(({ path }) => path !== prefix + name);
      const folderId = inside.length > 0 ? await this.edit(oldFolderId, inside, `${prefix}${name}/`) : oldFolderId;
      if (own?.file) entries.set(name, treeEntry(own.file.mode, name, own.file.id));
      else if (folderId && folderId !== EMPTY_TREE_ID) entries.set(name, treeEntry(DIRECTORY_MODE, name, folderId));
      else if (own || oldFolderId) entries.delete(name);
    }
    return this.addTree([...entries.values()]);
  }

  /** A new commit, and a pack of it with all that `target` lacks of its tree, which may be a draft's. */
  async commit(
    links: CommitLinks,
    author: Author,
    message: string,
    target: ObjectStore,
  ): Promise<{ id: string; pack: AsyncIterable<Uint8Array> }> {
    const id = this.add("commit", encodeCommit(links, author, message));
    const lacking = new Map<string, ObjectType>([[id, "commit"]]);
    const pace = new Pace();
    if (!target.has(links.treeId)) lacking.set(links.treeId, "tree");
    // The loop also meets those that are added on the way.
    for (const [treeId, type] of lacking) {
      for (const entry of type === "tree" ? (await this.tree(treeId, "")).values() : []) {
        if (entry.mode !== SUBMODULE_MODE && !target.has(idOf(entry)))
          lacking.set(idOf(entry), isDirectory(entry) ? "tree" : "blob");
        await pace.step();
      }
    }
    return { id, pack: this.#packOf(lacking) };
  }

  async *#packOf(types: Map<string, ObjectType>): AsyncGenerator<Uint8Array> {
    const checksum = createHash("sha1").update(packHeader(types.size));
    const pace = new Pace();
    yield packHeader(types.size);
    for (const [id, type] of types) {
      const content = this.#made.get(id) ?? (await this.objects.content(id));
      for (const piece of [entryHeader(typeCodeOf(type), content.length), deflateSync(content)]) {
        checksum.update(piece);
        yield piece;
      }
      await pace.step(content.length * 10);
    }
    yield checksum.digest();
  }
}
