// The merge of two sides that touch different paths. Git follows a rename only where the other side has changed the
// renamed file, or added to the renamed directory. Either way both sides have changed one entry, which ends this merge.
import { EMPTY_TREE_ID } from "../../../core/git-objects.ts";
import { DIRECTORY_MODE, idOf, isDirectory, type TreeEntry, treeEntry } from "../format/tree.ts";
import type { Workbench } from "./workbench.ts";

const isSame = (one: TreeEntry | undefined, other: TreeEntry | undefined): boolean =>
  one?.rawId === other?.rawId && one?.mode === other?.mode;

/** Gives the merged tree, or undefined where only native git can tell. */
export async function mergeDisjoint(
  bench: Workbench,
  treeIds: { base: string | undefined; ours: string; theirs: string },
  prefix = "",
): Promise<string | undefined> {
  const bases = await bench.tree(treeIds.base, prefix);
  const ourEntries = await bench.tree(treeIds.ours, prefix);
  const theirEntries = await bench.tree(treeIds.theirs, prefix);
  const merged: TreeEntry[] = [];
  for (const name of new Set([...bases.keys(), ...ourEntries.keys(), ...theirEntries.keys()])) {
    const [base, ours, theirs] = [bases.get(name), ourEntries.get(name), theirEntries.get(name)];
    const folderCount = [base, ours, theirs].filter((entry) => entry && isDirectory(entry)).length;
    if (folderCount > 0 && [base, ours, theirs].some((entry) => entry && !isDirectory(entry))) return undefined;
    if (isSame(base, ours) || isSame(base, theirs)) {
      const changed = isSame(base, ours) ? theirs : ours;
      if (changed) merged.push(changed);
      continue;
    }
    if (!ours || !theirs || folderCount === 0) return undefined;
    const inside = { base: base && idOf(base), ours: idOf(ours), theirs: idOf(theirs) };
    if (inside.ours === EMPTY_TREE_ID || inside.theirs === EMPTY_TREE_ID) return undefined;
    const id = await mergeDisjoint(bench, inside, `${prefix}${name}/`);
    if (!id) return undefined;
    if (id !== EMPTY_TREE_ID) merged.push(treeEntry(DIRECTORY_MODE, name, id));
  }
  return bench.addTree(merged);
}
