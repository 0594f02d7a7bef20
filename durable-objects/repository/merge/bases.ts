import TinyQueue from "tinyqueue";
import { Graph } from "../graph.ts";
import type { ObjectStore, StoredCommit } from "../object-store.ts";
import { Pace } from "../pace.ts";

const [OURS, THEIRS, BELOW_A_BASE] = [1, 2, 4];

/** The common ancestors that no other one descends from, as `git merge-base --all` gives them. */
export async function mergeBases(objects: ObjectStore, oursId: string, theirsId: string): Promise<StoredCommit[]> {
  const graph = new Graph(objects);
  const pace = new Pace();
  // By generation, so a commit has all of its marks when its turn comes.
  const queue = new TinyQueue<StoredCommit>([], (a, b) => b.generation - a.generation);
  const marks = new Map<string, number>();
  let openCount = 0;
  const meet = (id: string, mark: number): void => {
    const before = marks.get(id);
    if (before === undefined) queue.push(graph.commit(id));
    const now = (before ?? 0) | mark;
    marks.set(id, now);
    openCount += Number(now < BELOW_A_BASE) - Number(before !== undefined && before < BELOW_A_BASE);
  };
  meet(oursId, OURS);
  meet(theirsId, THEIRS);
  const bases: StoredCommit[] = [];
  while (openCount > 0) {
    const commit = queue.pop() as StoredCommit;
    const mark = marks.get(commit.id) as number;
    marks.delete(commit.id);
    openCount -= Number(mark < BELOW_A_BASE);
    const isBase = mark === (OURS | THEIRS);
    if (isBase) bases.push(commit);
    for (const parentId of commit.parentIds) meet(parentId, isBase ? mark | BELOW_A_BASE : mark);
    await pace.step();
  }
  return bases;
}
