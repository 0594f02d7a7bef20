// Walks over commits. A parent's generation is below its child's, so going by generation meets children first.
import TinyQueue from "tinyqueue";
import { invariant } from "../../core/errors.ts";
import type { ObjectStore, StoredCommit } from "./object-store.ts";
import { Pace } from "./pace.ts";

const NONE: ReadonlySet<string> = new Set();

export interface Range {
  from: Iterable<string>;
  /** These and their ancestors are left out. */
  without: Iterable<string>;
  /** These are left out too, but say nothing of their ancestors, as a shallow clone's oldest commits do. */
  withoutOnly?: ReadonlySet<string>;
  /** The walk does not go on to the parents of these. */
  ends?: ReadonlySet<string>;
}

export class Graph {
  readonly #objects: ObjectStore;
  readonly #pace = new Pace();

  constructor(objects: ObjectStore) {
    this.#objects = objects;
  }

  /** For one that is known to be there. */
  commit(id: string): StoredCommit {
    const commit = this.#objects.linked(id);
    invariant(commit, `the graph lacks the commit ${id}`);
    return commit;
  }

  /** Children first. It reads no further than it must to tell. */
  async *between({ from, without, withoutOnly = NONE, ends = NONE }: Range): AsyncGenerator<StoredCommit> {
    const queue = new TinyQueue<StoredCommit>([], (a, b) => b.generation - a.generation);
    /** Of those in the queue. */
    const isWanted = new Map<string, boolean>();
    let wantedCount = 0;
    const meet = (id: string, wanted: boolean): void => {
      const before = isWanted.get(id);
      const now = wanted && before !== false && !withoutOnly.has(id);
      if (before === undefined) queue.push(this.commit(id));
      isWanted.set(id, now);
      wantedCount += Number(now) - Number(before ?? false);
    };
    for (const id of without) meet(id, false);
    for (const id of from) meet(id, true);
    while (wantedCount > 0) {
      const commit = queue.pop() as StoredCommit;
      const wanted = isWanted.get(commit.id) === true;
      isWanted.delete(commit.id);
      wantedCount -= Number(wanted);
      if (!(wanted ? ends : withoutOnly).has(commit.id))
        for (const parentId of commit.parentIds) meet(parentId, wanted);
      if (wanted) yield commit;
      await this.#pace.step();
    }
  }

  /** Whether each of `ids` is one of `tips`, or an ancestor of one. */
  async reaches(tips: Iterable<string>, ids: Iterable<string>): Promise<boolean> {
    return (await this.between({ from: ids, without: tips }).next()).done === true;
  }

  /** Nearest first, each once. `goesOn` says whether the walk goes on to a commit's parents. */
  async spread(from: Iterable<string>, goesOn: (commit: StoredCommit, depth: number) => boolean): Promise<void> {
    // The loop also meets those that are added on the way.
    const depths = new Map(Array.from(from, (id) => [id, 1]));
    for (const [id, depth] of depths) {
      const commit = this.commit(id);
      if (goesOn(commit, depth))
        for (const parentId of commit.parentIds) if (!depths.has(parentId)) depths.set(parentId, depth + 1);
      await this.#pace.step();
    }
  }
}
