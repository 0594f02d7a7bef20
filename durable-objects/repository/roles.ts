// The role files of a commit.
import { parseRoleFile, ROLE_MAX_BYTES, ROLES_FOLDER, ROLES_MAX_COUNT, type RoleFile } from "../../core/access/role.ts";
import { formatBytes } from "../../core/limits.ts";
import { findEntry } from "./files.ts";
import { fromByteString, idOf, isDirectory } from "./format/tree.ts";
import type { ObjectStore, StoredCommit } from "./object-store.ts";

export class RoleFiles {
  readonly #objects: ObjectStore;
  #last: { treeId: string; files: RoleFile[] } | undefined;

  constructor(objects: ObjectStore) {
    this.#objects = objects;
  }

  async of(commit: StoredCommit): Promise<RoleFile[]> {
    const folder = await findEntry(this.#objects, commit, ROLES_FOLDER);
    if (!folder?.isDirectory) return [];
    if (this.#last?.treeId === folder.id) return this.#last.files;
    const files: RoleFile[] = [];
    for (const entry of await this.#objects.tree(folder.id)) {
      const name = fromByteString(entry.name);
      if (isDirectory(entry) || !/\.json$/i.test(name)) continue;
      files.push(await this.#read(name, idOf(entry), files.length));
    }
    this.#last = { treeId: folder.id, files };
    return files;
  }

  async #read(name: string, blobId: string, position: number): Promise<RoleFile> {
    const slug = name.replace(/\.json$/, "");
    if (position >= ROLES_MAX_COUNT) return { slug, problem: `A project has at most ${ROLES_MAX_COUNT} roles.` };
    const { size, chunks } = await this.#objects.open(blobId);
    if (size > ROLE_MAX_BYTES) return { slug, problem: `It is larger than ${formatBytes(ROLE_MAX_BYTES)}.` };
    return parseRoleFile(name, Buffer.concat(await Array.fromAsync(chunks)));
  }
}
