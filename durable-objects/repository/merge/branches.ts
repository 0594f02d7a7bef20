// Merging, creating and deleting branches through the API, under the rules of a push.
import { refuse } from "../../../core/errors.ts";
import type { MergeOutcome } from "../../../core/operations/merges.ts";
import { checkMessage } from "../changes.ts";
import type { Author } from "../format/commit.ts";
import { quote } from "../names.ts";
import type { ObjectStore } from "../object-store.ts";
import { branchRef } from "../refs.ts";
import type { Parts, Pusher } from "../remote/receive-pack.ts";
import { land, refuseConflict, untilNotOvertaken } from "./landing.ts";
import { Merger } from "./merger.ts";
import type { GitSandbox } from "./native.ts";

export interface BranchMerge {
  from: string;
  into: string;
  message?: string;
  expectedHead?: string;
  squash: boolean;
  dryRun: boolean;
  author: Author;
}

function headOf({ refs }: Parts, branch: string, expectedHead: string | undefined): string {
  const head = refs.target(branchRef(branch)) ?? refuse("not_found", `There is no branch ${quote(branch)}.`);
  refs.expect(branchRef(branch), expectedHead ?? head);
  return head;
}

export function mergeBranch(
  parts: Parts,
  sandbox: GitSandbox,
  pusher: Pusher,
  theirsId: string,
  { from, into, message = `Merge ${from} into ${into}`, expectedHead, squash, dryRun, author }: BranchMerge,
  /** Where `theirsId` is, if it is private. That needs `squash`. */
  source?: ObjectStore,
): Promise<MergeOutcome> {
  checkMessage(message);
  const attempt = async (): Promise<MergeOutcome> => {
    const oursId = headOf(parts, into, expectedHead);
    const merge = await new Merger(parts, sandbox, source).merge({ oursId, theirsId, author, message, squash });
    if (merge.status === "conflict")
      return dryRun
        ? { ...merge, sha: oursId }
        : refuseConflict(merge.paths, "Merge it with git, and push the result.");
    const { status, commitId, pack } = merge;
    const update = { ref: branchRef(into), oldId: oursId, newId: commitId };
    if (status !== "up_to_date") await land(parts, pusher, { update, pack, isDryRun: dryRun });
    return { status, sha: dryRun ? oursId : commitId };
  };
  return expectedHead === undefined ? untilNotOvertaken(attempt) : attempt();
}

/** Can be repeated. */
export async function createBranch(parts: Parts, pusher: Pusher, name: string, sha: string): Promise<{ sha: string }> {
  const ref = branchRef(name);
  const head = parts.refs.target(ref);
  if (head && head !== sha) refuse("ref_moved", `The branch ${quote(name)} exists already, at ${head}.`, { head });
  if (!head) await land(parts, pusher, { update: { ref, oldId: null, newId: sha } });
  return { sha };
}

export async function deleteBranch(
  parts: Parts,
  pusher: Pusher,
  { name, expectedHead }: { name: string; expectedHead?: string },
): Promise<{ sha: string }> {
  const sha = headOf(parts, name, expectedHead);
  await land(parts, pusher, { update: { ref: branchRef(name), oldId: sha, newId: null } });
  return { sha };
}
