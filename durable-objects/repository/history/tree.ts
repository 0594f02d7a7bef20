import { refuse } from "../../../core/errors.ts";
import { type Page, toPage } from "../../../core/operations/contract.ts";
import type { Found, TreeItem } from "../../../core/operations/history.ts";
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

function itemOf({ objects }: View, name: string, mode: string, sha: string): TreeItem {
  const type = TYPES[mode] ?? "file";
  return { name, type, mode, sha, size: type === "file" || type === "link" ? objects.about(sha)?.size : undefined };
}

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
  const views = items.map((entry) => itemOf(view, fromByteString(entry.name), entry.mode, idOf(entry)));
  return { items: views, nextCursor };
}

export async function findItem(view: View, { ref, path }: { ref: string; path: string }): Promise<Found> {
  if (view.isUnborn(ref)) return { commitSha: null, item: null };
  const commit = await view.commitAt(ref);
  const entry = path ? await findEntry(view.objects, commit, path) : { id: commit.treeId, mode: DIRECTORY_MODE };
  const name = path.slice(path.lastIndexOf("/") + 1);
  return { commitSha: commit.id, item: entry ? itemOf(view, name, entry.mode, entry.id) : null };
}
