// Merges in a bare repository of its own, which has no hooks, no settings and no checkout. So nothing in a project's
// files, not even .gitattributes, can make git run a program.
import { execFile } from "node:child_process";
import { createReadStream, createWriteStream } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { MIB } from "../../core/limits.ts";
import { type Conflict, MergeJob, type MergeReport } from "../../core/protocol/merge.ts";
import { workspacePath } from "../workspace.ts";

const MERGE_TIMEOUT_MS = 120_000;
const OUTPUT_MAX_BYTES = 64 * MIB;

/** Its output is a byte string. */
type Git = (args: string[], input?: string) => Promise<{ output: string; isClean: boolean }>;

function gitIn(folder: string): Git {
  const env = { PATH: process.env.PATH, GIT_DIR: folder, GIT_CONFIG_NOSYSTEM: "1", GIT_ATTR_NOSYSTEM: "1" };
  const signal = AbortSignal.timeout(MERGE_TIMEOUT_MS);
  const options = { cwd: folder, env, signal, encoding: "latin1", maxBuffer: OUTPUT_MAX_BYTES } as const;
  return (args, input) =>
    new Promise((resolve, reject) => {
      const child = execFile("git", args, options, (error, output) => {
        const isConflict = args[0] === "merge-tree" && error?.code === 1 && output !== "";
        if (!error || isConflict) resolve({ output, isClean: !error });
        else reject(error.code === "ENOENT" ? new Error("It has no git. Install git 2.38 or later.") : error);
      });
      // A git that stops reading says why by its exit.
      child.stdin?.on("error", () => {}).end(input);
    });
}

async function receive(request: Readable, packPath: string): Promise<MergeJob> {
  const line: Buffer[] = [];
  async function* pack(): AsyncGenerator<Buffer> {
    let isInPack = false;
    for await (const chunk of request as AsyncIterable<Buffer>) {
      const start: number = isInPack ? 0 : chunk.indexOf("\n") + 1;
      if (!isInPack) line.push(chunk.subarray(0, start || chunk.length));
      isInPack ||= start > 0;
      if (isInPack) yield chunk.subarray(start);
    }
  }
  await pipeline(pack, createWriteStream(packPath));
  return MergeJob.parse(JSON.parse(Buffer.concat(line).toString()));
}

function conflictsOf(records: string[], { oursId, theirsId }: MergeJob): Conflict[] {
  const aside = new RegExp(`~(${oursId}|${theirsId})$`);
  const conflicts = new Map<string, Conflict>();
  for (const record of records) {
    const [, mode = "", id = "", stage, placed = ""] = /^(\d+) (\w+) (\d)\t(.*)$/s.exec(record) ?? [];
    const path = placed.replace(aside, "");
    const conflict = conflicts.get(path) ?? { path, asides: [] };
    conflicts.set(path, conflict);
    if (placed !== path) conflict.asides.push(placed);
    if (stage === "2") conflict.ours = { mode, id };
    if (stage === "3") conflict.theirs = { mode, id };
  }
  return [...conflicts.values()];
}

export async function merge(request: Readable, response: Writable): Promise<void> {
  const folder = await mkdtemp(workspacePath("merges", "merge-"));
  try {
    const git = gitIn(folder);
    await git(["init", "--bare", "--template="]);
    const given = join(folder, "objects/pack/given.pack");
    const job = await receive(request, given);
    await git(["index-pack", given]);
    for (const commit of job.commits) await git(["hash-object", "-t", "commit", "-w", "--stdin"], commit);
    const flags = ["--write-tree", "-z", "--no-messages", "--allow-unrelated-histories"];
    const { output, isClean } = await git(["merge-tree", ...flags, job.oursId, job.theirsId]);
    const [treeId = "", ...records] = output.split("\0").filter(Boolean);
    const report: MergeReport = { treeId, conflicts: isClean ? null : conflictsOf(records, job) };
    // What is the same on all sides is missing here, and --incremental leaves out what came in the pack.
    const listed = await git(["rev-list", "--objects", "--no-object-names", "--missing=allow-any", treeId]);
    const made = await git(["pack-objects", "--incremental", "--window=0", join(folder, "made")], listed.output);
    response.write(`${JSON.stringify(report)}\n`);
    await pipeline(createReadStream(join(folder, `made-${made.output.trim()}.pack`)), response);
  } finally {
    rm(folder, { recursive: true, force: true }).catch(console.error);
  }
}
