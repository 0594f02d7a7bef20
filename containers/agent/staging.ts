// Brings an index up to the files of a workspace, as far as one checkpoint can hold them.
import { accessSync, constants, lstatSync, type Stats } from "node:fs";
import { formatBytes, MIB } from "../../core/limits.ts";
import { type Git, joinRecords, splitRecords, statusesOf } from "./git.ts";

/** A larger file is left out. The repository takes no delta of one above 24 MiB. */
const FILE_MAX_BYTES = 20 * MIB;
/** What is past these waits for the next checkpoint. Cloudflare takes 100 MB in one request. */
const CHECKPOINT_MAX_BYTES = 80 * MIB;
const CHECKPOINT_MAX_FILES = 20_000;

const EMPTY_BLOB_ID = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

export interface LeftOut {
  /** A byte string. */
  path: string;
  reason: string;
}

const remove = (git: Git, paths: string[]): Promise<string> | undefined =>
  paths.length > 0 ? git(["update-index", "-z", "--force-remove", "--stdin"], joinRecords(paths)) : undefined;

/** Git lists a repository inside the workspace as one entry, unless the index has a file in it. */
async function untrackedFiles(git: Git): Promise<string[]> {
  const placeholders = new Set<string>();
  for (;;) {
    const paths = splitRecords(await git(["ls-files", "-z", "--others", "--exclude-standard"]));
    const fresh = paths.flatMap((path) => (path.endsWith("/") ? `${path}.placeholder-of-a-checkpoint` : []));
    if (fresh.every((path) => placeholders.has(path))) {
      await remove(git, [...placeholders]);
      return paths.filter((path) => !path.endsWith("/"));
    }
    for (const path of fresh) placeholders.add(path);
    const entries = fresh.map((path) => `100644 ${EMPTY_BLOB_ID}\t${path}`);
    await git(["update-index", "-z", "--index-info"], joinRecords(entries));
  }
}

/** Undefined for what is gone or cannot be read. */
function statsOf(folder: string, path: string): Stats | undefined {
  const name = Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, "latin1")]);
  try {
    const stats = lstatSync(name);
    if (stats.isFile()) accessSync(name, constants.R_OK);
    return stats;
  } catch {
    return undefined;
  }
}

const isStorable = (stats: Stats): boolean => stats.isFile() || stats.isSymbolicLink();

/** Undefined if nothing differs from the index. */
export async function stageFiles(git: Git, folder: string): Promise<LeftOut[] | undefined> {
  const tracked = statusesOf(await git(["diff-files", "-z", "--name-status", "--ignore-submodules"]));
  const isGone = ({ status, path }: (typeof tracked)[number]): boolean => {
    const stats = statsOf(folder, path);
    return status === "D" || (stats !== undefined && !isStorable(stats));
  };
  const { gone = [], changed = [] } = Object.groupBy(tracked, (entry) => (isGone(entry) ? "gone" : "changed"));
  await remove(
    git,
    gone.map(({ path }) => path),
  );
  // What a tool generates in bulk lies deep, so that is what has to wait.
  const untracked = (await untrackedFiles(git))
    .map((path) => ({ path, depth: path.split("/").length }))
    .sort((a, b) => a.depth - b.depth);
  if (tracked.length + untracked.length === 0) return undefined;

  const taken: string[] = [];
  const leftOut: LeftOut[] = [];
  let bytes = 0;
  for (const { path } of [...changed, ...untracked]) {
    const size = statsOf(folder, path)?.size;
    if (size === undefined) leftOut.push({ path, reason: "It cannot be read." });
    else if (size > FILE_MAX_BYTES) leftOut.push({ path, reason: `It is larger than ${formatBytes(FILE_MAX_BYTES)}.` });
    else if (bytes + size > CHECKPOINT_MAX_BYTES || taken.length === CHECKPOINT_MAX_FILES) {
      const limits = `${CHECKPOINT_MAX_FILES} files or ${formatBytes(CHECKPOINT_MAX_BYTES)}`;
      leftOut.push({ path, reason: `One checkpoint adds at most ${limits}. The next goes on from there.` });
    } else {
      taken.push(path);
      bytes += size;
    }
  }
  await git(["update-index", "-z", "--add", "--remove", "--replace", "--stdin"], joinRecords(taken));
  return leftOut;
}
