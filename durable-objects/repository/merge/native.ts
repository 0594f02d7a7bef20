// A merge by native git, in the project's git sandbox. It gets no history: only stand-ins for the commits that the
// merge looks at, and the trees and files in which those differ.
import { invariant, messageOf, Refusal, refuse } from "../../../core/errors.ts";
import { objectId } from "../../../core/git-objects.ts";
import { type MergeJob, MergeReport } from "../../../core/protocol/merge.ts";
import { callDaemon } from "../../sandbox/call.ts";
import { treeOpener } from "../files.ts";
import { ByteReader } from "../format/byte-reader.ts";
import { encodeCommit } from "../format/commit.ts";
import { PackReader } from "../format/pack-reader.ts";
import { idOf, isDirectory, SUBMODULE_MODE, sortKey, type TreeEntry } from "../format/tree.ts";
import { MERGE_MAX_BASES, MERGE_REPORT_MAX_BYTES } from "../limits.ts";
import type { ObjectStore, StoredCommit } from "../object-store.ts";
import { packOf, planOf } from "../remote/pack-stream.ts";
import { Selection } from "../remote/selection.ts";
import { byteStream, inLargeChunks } from "../streams.ts";
import { mergeBases } from "./bases.ts";
import { refuseLargeMerge, type Workbench } from "./workbench.ts";

export type GitSandbox = () => Pick<Fetcher, "fetch">;

export interface Sides {
  ours: StoredCommit;
  theirs: StoredCommit;
  bases: StoredCommit[];
}

const NOBODY = { name: "git", email: "git" };
/** A commit may claim any time, and git refuses to write one that its clock cannot hold. */
const LATEST_SECONDS = 2 ** 40;

/** Git merges several bases into one, and for that needs their own bases. Each comes with its ancestors among them. */
async function ancestryOf(objects: ObjectStore, bases: StoredCommit[]): Promise<Map<StoredCommit, string[]>> {
  const found = [...bases];
  const ancestors = new Map(found.map((commit) => [commit, [] as string[]]));
  // The loop also meets those that are added on the way.
  for (const [index, one] of found.entries()) {
    if (found.length > MERGE_MAX_BASES)
      refuseLargeMerge(`over ${MERGE_MAX_BASES} merge bases, with those of its bases`);
    for (const other of found.slice(0, index)) {
      for (const base of await mergeBases(objects, one.id, other.id)) {
        if (base.id === one.id) ancestors.get(other)?.push(base.id);
        else if (base.id === other.id) ancestors.get(one)?.push(base.id);
        else if (!found.some(({ id }) => id === base.id)) {
          found.push(base);
          ancestors.set(base, []);
        }
      }
    }
  }
  return ancestors;
}

function jobOf({ ours, theirs, bases }: Sides, ancestry: Map<StoredCommit, string[]>): MergeJob {
  const commits: string[] = [];
  const standIns = new Map<string, string>();
  const standIn = ({ id, treeId, committedAtSeconds }: StoredCommit, ancestorIds: string[]): string => {
    const parentIds = ancestorIds.map((ancestorId) => standIns.get(ancestorId) as string);
    const links = { treeId, parentIds, committedAtSeconds: Math.min(committedAtSeconds, LATEST_SECONDS) };
    const content = encodeCommit(links, NOBODY, id);
    commits.push(content.toString());
    standIns.set(id, objectId("commit", content));
    return standIns.get(id) as string;
  };
  for (const [commit, ancestorIds] of [...ancestry].sort(([a], [b]) => a.generation - b.generation))
    standIn(commit, ancestorIds);
  const baseIds = bases.map(({ id }) => id);
  return { oursId: standIn(ours, baseIds), theirsId: standIn(theirs, baseIds), commits };
}

/** Git opens nothing that is the same in all of the trees. */
async function selectDiffering(objects: ObjectStore, rootIds: (string | undefined)[]): Promise<Selection> {
  const selection = new Selection(objects);
  const open = treeOpener(objects);
  // undefined stands for the trees that lack the directory.
  for (const stack = [{ prefix: "", ids: new Set(rootIds) }]; stack.length > 0; ) {
    const { prefix, ids } = stack.pop() as (typeof stack)[number];
    const entries: TreeEntry[][] = [];
    for (const id of ids) {
      if (!id) continue;
      selection.ids.add(id);
      entries.push(await open(id, prefix));
    }
    for (const [key, versions] of Map.groupBy(entries.flat(), sortKey)) {
      const [first] = versions as [TreeEntry];
      const isEverywhere = versions.length === ids.size;
      if (isEverywhere && versions.every(({ rawId, mode }) => rawId === first.rawId && mode === first.mode)) continue;
      if (isDirectory(first))
        stack.push({
          prefix: prefix + key,
          ids: new Set([...versions.map(idOf), ...(isEverywhere ? [] : [undefined])]),
        });
      else for (const file of versions) if (file.mode !== SUBMODULE_MODE) selection.ids.add(idOf(file));
    }
  }
  return selection;
}

async function readReport(reader: ByteReader): Promise<MergeReport> {
  for (let seen = 0; seen <= MERGE_REPORT_MAX_BYTES; ) {
    const held = await reader.peek(seen + 1);
    invariant(held.length > seen, "the git sandbox's answer is cut off");
    const end = held.indexOf("\n", seen);
    seen = held.length;
    if (end < 0) continue;
    reader.skip(end + 1);
    return MergeReport.parse(JSON.parse(held.toString("utf8", 0, end)));
  }
  refuseLargeMerge("too many conflicts to list");
}

/** What git has made is then on the bench. */
export async function mergeNatively(bench: Workbench, sandbox: GitSandbox, sides: Sides): Promise<MergeReport> {
  const { objects } = bench;
  const ancestry = await ancestryOf(objects, sides.bases);
  const rootIds = [sides.ours, sides.theirs, ...ancestry.keys()].map(({ treeId }) => treeId);
  // Where two histories have no common ancestor, git takes an empty tree for one.
  const rootCount = [...ancestry.values()].filter((ancestorIds) => ancestorIds.length === 0).length;
  const selection = await selectDiffering(objects, rootCount === 1 ? rootIds : [...rootIds, undefined]);
  const plan = await planOf(objects, selection, false);
  async function* request(): AsyncGenerator<Uint8Array> {
    yield Buffer.from(`${JSON.stringify(jobOf(sides, ancestry))}\n`);
    yield* packOf(objects, plan);
  }
  try {
    const { body } = await callDaemon(sandbox(), "/merges", { method: "POST", body: byteStream(request()) });
    invariant(body, "the git sandbox gave no answer");
    const reader = new ByteReader(inLargeChunks(body));
    const report = await readReport(reader);
    for await (const entry of new PackReader(reader.rest()).entries()) {
      if (entry.kind !== "whole") refuseLargeMerge("a file that is too large to merge here");
      bench.add(entry.type, entry.data);
    }
    return report;
  } catch (error) {
    if (error instanceof Refusal && error.code === "too_large") throw error;
    refuse("unavailable", `The merge could not run, and nothing has changed. ${messageOf(error)}`);
  }
}
