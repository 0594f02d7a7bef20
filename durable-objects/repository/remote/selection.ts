// Which objects a fetch needs. A commit's tree is compared with trees that the client has or gets, so the work grows
// with what changed and not with the size of the repository.
import { invariant } from "../../../core/errors.ts";
import { targetOfTag } from "../format/links.ts";
import { idOf, isDirectory, SUBMODULE_MODE, sortKey, type TreeEntry } from "../format/tree.ts";
import { newReading, type ObjectStore, type Reading } from "../object-store.ts";
import { Pace } from "../pace.ts";

/** Past this, the client's objects are no longer noted, and some deltas are sent whole. */
const HELD_MAX_COUNT = 50_000;

/** The entries of that name and kind, or undefined if one is the same. Trees are sorted, so `places` only move on. */
function counterpartsOf(entry: TreeEntry, trees: TreeEntry[][], places: number[]): TreeEntry[] | undefined {
  const counterparts: TreeEntry[] = [];
  for (const [index, tree] of trees.entries()) {
    let at = places[index] as number;
    while (at < tree.length && tree[at]?.name !== entry.name && sortKey(tree[at] as TreeEntry) < sortKey(entry)) at++;
    const other = tree[at];
    const isMatch =
      other?.name === entry.name && isDirectory(other) === isDirectory(entry) && other.mode !== SUBMODULE_MODE;
    places[index] = isMatch ? at + 1 : at;
    if (!isMatch) continue;
    if (other.rawId === entry.rawId) return undefined;
    counterparts.push(other);
  }
  return counterparts;
}

export class Selection {
  readonly ids = new Set<string>();
  /** Older versions of what is selected. The client has those that are not selected too, so a thin pack may use them. */
  readonly held = new Set<string>();
  readonly #reading: Reading = newReading();
  readonly #objects: ObjectStore;
  readonly #pace = new Pace();

  constructor(objects: ObjectStore) {
    this.#objects = objects;
  }

  /** Each of `knownTreeIds` must be the client's, or be selected already, with all that is in it. */
  async addTree(treeId: string, knownTreeIds: string[]): Promise<void> {
    // A stack, since trees can be nested deeper than calls.
    for (const stack = [{ treeId, knownTreeIds }]; stack.length > 0; ) {
      const next = stack.pop() as (typeof stack)[number];
      if (this.ids.has(next.treeId) || next.knownTreeIds.includes(next.treeId)) continue;
      this.ids.add(next.treeId);
      const known: TreeEntry[][] = [];
      for (const id of next.knownTreeIds) {
        this.#hold(id);
        known.push(await this.#objects.tree(id, this.#reading));
      }
      const entries = await this.#objects.tree(next.treeId, this.#reading);
      const places = known.map(() => 0);
      for (const entry of entries) {
        if (entry.mode === SUBMODULE_MODE) continue;
        const older = counterpartsOf(entry, known, places);
        if (!older) continue;
        const olderIds = older.map(idOf);
        if (isDirectory(entry)) stack.push({ treeId: idOf(entry), knownTreeIds: olderIds });
        else {
          this.ids.add(idOf(entry));
          for (const id of olderIds) this.#hold(id);
        }
      }
      await this.#pace.step(entries.length * 400);
    }
  }

  /** Selects a tag and the tags that it points to, or a tree or a file by itself. A commit is left to the caller. */
  async addUpToCommit(first: string): Promise<void> {
    for (let id = first; !this.ids.has(id); ) {
      const type = this.#objects.about(id)?.type;
      invariant(type, `the object ${id} is missing`);
      if (type === "commit") return;
      if (type === "tree") return this.addTree(id, []);
      this.ids.add(id);
      if (type === "tag") id = targetOfTag(id, await this.#objects.content(id)).id;
    }
  }

  #hold(id: string): void {
    if (this.held.size < HELD_MAX_COUNT && !this.ids.has(id)) this.held.add(id);
  }
}
