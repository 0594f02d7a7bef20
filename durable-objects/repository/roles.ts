// The role files of a commit.
import { parseRoleFile, ROLE_MAX_BYTES, ROLES_FOLDER, ROLES_MAX_COUNT, type RoleFile } from "../../core/access/role.ts";
import { formatBytes } from "../../core/limits.ts";
import { findEntry } from "./files.ts";
import { fromByteString, idOf, isDirectory, SUBMODULE_MODE } from "./format/tree.ts";
import type { ObjectStore, Reading, StoredCommit } from "./object-store.ts";

export async function readRoleFiles(
  objects: ObjectStore,
  commit: StoredCommit,
  reading?: Reading,
): Promise<RoleFile[]> {
  const folder = await findEntry(objects, commit, ROLES_FOLDER, reading);
  const files: RoleFile[] = [];
  for (const entry of folder?.isDirectory ? await objects.tree(folder.id, reading) : []) {
    const name = fromByteString(entry.name);
    if (isDirectory(entry) || entry.mode === SUBMODULE_MODE || !/\.json$/i.test(name)) continue;
    const slug = name.replace(/\.json$/, "");
    if (files.length >= ROLES_MAX_COUNT)
      files.push({ slug, problem: `A project has at most ${ROLES_MAX_COUNT} roles.` });
    else if (Number(objects.about(idOf(entry), reading?.staged)?.size) > ROLE_MAX_BYTES)
      files.push({ slug, problem: `It is larger than ${formatBytes(ROLE_MAX_BYTES)}.` });
    else files.push(parseRoleFile(name, await objects.content(idOf(entry), reading)));
  }
  return files;
}
