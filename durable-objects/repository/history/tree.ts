import { refuse } from "../../../core/errors.ts";
import { type Page, toPage } from "../../../core/operations/contract.ts";
import type { TreeItem } from "../../../core/operations/history.ts";
import { findEntry } from "../files.ts";
import { DIRECTORY_MODE, fromByteString, idOf, SUBMODULE_MODE, SYMLINK_MODE, sortKey } from "../format/tree.ts";
import { quote } from "../names.ts";
import type { View } from "../view.ts";
import { cursorOf, type Paged, positionOf } from "./cursors.ts";

const TYPES: Record<string, TreeItem["type"]> = {
  [DIRECTORY_MODE]: "folder",
  [SYMLINK_MODE]: "link",
  [SUBMODULE_MODE]: "submodule",
};

export async function listFolder(view: View, request: Paged & { path: string }): Promise<Page<TreeItem>> {
  const { objects } = view;
  const { commitIds, after } = positionOf(request);
  const commit = await view.commitAt(commitIds[0] ?? "");
  const folder = request.path
    ? await findEntry(objects, commit, request.path)
    : { id: commit.treeId, isDirectory: true };
  if (!folder?.isDirectory) refuse("not_found", `There is no folder ${quote(request.path)} in commit ${commit.id}.`);
  const rest = (await objects.tree(folder.id)).filter((entry) => sortKey(entry) > after);
  const { items, nextCursor } = toPage(rest, request.limit, (entry) =>
    cursorOf({ commitIds: [commit.id], after: sortKey(entry) }),
  );
  const views = items.map((entry): TreeItem => {
    const sha = idOf(entry);
    const type = TYPES[entry.mode] ?? "file";
    const size = type === "file" || type === "link" ? objects.about(sha)?.size : undefined;
    return { name: fromByteString(entry.name), type, mode: entry.mode, sha, size };
  });
  return { items: views, nextCursor };
}
