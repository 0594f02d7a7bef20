// What a checkpoint descends from. A main that the agent has merged becomes a parent, or the conflicts that it resolved
// would come again. One that it has left again must stop being an ancestor, or a merge would undo that main's changes.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_BRANCH } from "../../core/operations/files.ts";
import { gitAt } from "./git.ts";

export interface Lineage {
  parentId: string | null;
  /** A second parent. */
  mainId?: string;
  /** The commits of main that have been taken in, oldest first, each with the checkpoint before. */
  merges: { mainId: string; before: string | null }[];
}

/** `plain` is the lineage if the agent has done neither. `fetch` gets a commit from the server. */
export async function lineageOf(
  folder: string,
  plain: Lineage,
  startSha: string | null,
  fetch: (sha: string) => Promise<void>,
): Promise<Lineage> {
  if (!existsSync(join(folder, ".git/FETCH_HEAD"))) return plain;
  const clone = gitAt(join(folder, ".git"), folder);
  const sharedWith = async (ref: string): Promise<string | undefined> =>
    /^[0-9a-f]{40}/.exec(await clone(["merge-base", "HEAD", ref]).catch(() => ""))?.[0];
  let { parentId } = plain;
  const merges = [...plain.merges];
  for (let last = merges.at(-1); last && (await sharedWith(last.mainId)) !== last.mainId; last = merges.at(-1)) {
    parentId = last.before;
    merges.pop();
  }
  const mainId = await sharedWith(`refs/remotes/origin/${DEFAULT_BRANCH}`);
  if (!mainId || [startSha, parentId, merges.at(-1)?.mainId].includes(mainId)) return { parentId, merges };
  // The server must have it, which it has not if the agent has moved that ref itself.
  return fetch(mainId).then(
    () => ({ parentId, mainId, merges: [...merges, { mainId, before: parentId }] }),
    () => ({ parentId, merges }),
  );
}
