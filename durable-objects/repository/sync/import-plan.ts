// Which of a source's refs an import takes, and under which names.
import { Refusal, refuse } from "../../../core/errors.ts";
import { cut } from "../../../core/json.ts";
import { DEFAULT_BRANCH } from "../../../core/operations/files.ts";
import type { ImportView } from "../../../core/operations/remotes.ts";
import { checkRefName } from "../names.ts";
import type { RefUpdate } from "../origin.ts";
import { branchRef } from "../refs.ts";
import { IMPORTED_REFS_MAX_BYTES, NAMED_MAX_COUNT } from "./limits.ts";
import { BRANCHES, type Listing, TAGS } from "./listing.ts";

const MAIN = branchRef(DEFAULT_BRANCH);
/** What an update takes in the ref log beside its name, with a peeled id. */
const UPDATE_BYTES = 130;

export interface ImportPlan {
  defaultBranch: string;
  updates: (RefUpdate & { newId: string })[];
  result: NonNullable<ImportView["result"]>;
}

function faultOf(ref: string, taken: Set<string>): string | undefined {
  if (!/^refs\/(heads|tags|notes)\//.test(ref)) return "Only branches, tags and notes are imported.";
  if (ref.includes("\ufffd")) return "Its name is not UTF-8.";
  try {
    checkRefName(ref);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return error.message.replace(" Choose another name.", "");
  }
  const above = [...ref.matchAll(/\//g)].map(({ index }) => ref.slice(0, index)).find((name) => taken.has(name));
  return above && `Git cannot keep it beside ${above}.`;
}

export function planImport(listing: Listing): ImportPlan {
  const defaultBranch = listing.defaultBranch() ?? DEFAULT_BRANCH;
  const defaultRef = branchRef(defaultBranch);
  const sha =
    listing.refs.get(defaultRef) ??
    listing.headId ??
    refuse("invalid_request", "There is nothing to import: the repository has no branch.");
  const names = new Map<string, string>();
  if (defaultRef !== MAIN) {
    names.set(defaultRef, MAIN);
    // The source's own main has to make way.
    let free = MAIN;
    while (listing.refs.has(free)) free += "-imported";
    if (free !== MAIN) names.set(MAIN, free);
  }

  const updates: ImportPlan["updates"] = [{ ref: MAIN, oldId: null, newId: sha }];
  const taken = new Set([MAIN]);
  const leftOut: ImportPlan["result"]["leftOut"] = [];
  // Sorted, `a` comes before `a/b`.
  for (const [given, newId] of [...listing.refs].sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (given === defaultRef) continue;
    const ref = names.get(given) ?? given;
    const reason = faultOf(ref, taken);
    if (reason) leftOut.push({ ref: cut(given, 300), reason });
    else {
      updates.push({ ref, oldId: null, newId });
      taken.add(ref);
    }
  }
  if (listing.headId && !updates.some(({ newId }) => newId === listing.headId))
    leftOut.unshift({ ref: "HEAD", reason: "It is detached. Make a branch there, to import its commits." });
  if (updates.reduce((bytes, { ref }) => bytes + Buffer.byteLength(ref) + UPDATE_BYTES, 0) > IMPORTED_REFS_MAX_BYTES)
    refuse("too_large", `An import takes about 10,000 refs, and this has ${updates.length}. Import a bundle of fewer.`);

  const countOf = (prefix: string): number => updates.filter(({ ref }) => ref.startsWith(prefix)).length;
  const result = {
    sha,
    branches: countOf(BRANCHES),
    tags: countOf(TAGS),
    renamed: [...names].map(([from, to]) => ({ from: from.slice(BRANCHES.length), to: to.slice(BRANCHES.length) })),
    leftOut: leftOut.slice(0, NAMED_MAX_COUNT),
    leftOutCount: leftOut.length,
  };
  return { defaultBranch, updates, result };
}
