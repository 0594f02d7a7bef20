// A folder with stock git's settings and `source.git`, a repository of over 200 MB and 200,000 objects.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { report } from "./measure.ts";

const FILES = 50_000;
const COMMITS = 30_000;

/** The same text each time, which hardly compresses. Editions differ in their last line. */
function fileOf(file: number, edition: number): string {
  const text = `${createHash("shake256", { outputLength: 3400 }).update(String(file)).digest("base64").replace(/.{76}/g, "$&\n")}\nedition ${edition}\n`;
  return `M 100644 inline area${file % 30}/part${file % 1000}/file${file}.txt\ndata ${text.length}\n${text}\n`;
}

const commitOf = (index: number, from = ""): string =>
  `commit refs/heads/main\ncommitter Bench <bench@example.com> ${1_700_000_000 + index} +0000\ndata 6\nChange\n${from}`;

function* history(): Generator<string> {
  yield commitOf(0);
  for (let file = 0; file < FILES; file++) yield fileOf(file, 0);
  for (let index = 1; index <= COMMITS; index++) yield commitOf(index) + fileOf((index * 7919) % FILES, index);
}

export class LargeRepository {
  readonly root = mkdtempSync(join(tmpdir(), "foldwork-bench-git-"));
  readonly env = { PATH: process.env.PATH, HOME: this.root, GIT_CONFIG_NOSYSTEM: "1" };
  #edition = COMMITS;

  async create(): Promise<void> {
    const settings = { "gc.auto": "0", "maintenance.auto": "false", "init.defaultBranch": "main" };
    for (const setting of Object.entries(settings)) await this.git(".", ["config", "--global", ...setting]);
    await this.git(".", ["init", "--bare", "source.git"]);
    await this.git("source.git", ["fast-import", "--quiet"], history());
    await this.git("source.git", ["repack", "-adfq"]);
    const counts = await this.git("source.git", ["count-objects", "-v"]);
    report("Objects in the repository", Number(/in-pack: (\d+)/.exec(counts)?.[1]), "");
    report("Its pack", Number(/size-pack: (\d+)/.exec(counts)?.[1]) / 1024, "MiB");
  }

  async git(folder: string, args: string[], input: Iterable<string> = []): Promise<string> {
    const running = promisify(execFile)("git", ["-C", join(this.root, folder), ...args], { env: this.env });
    assert.ok(running.child.stdin);
    await pipeline(input, running.child.stdin);
    return (await running).stdout.trim();
  }

  async changeOneFile(): Promise<void> {
    const edition = ++this.#edition;
    const commit = [commitOf(edition, "from refs/heads/main^0\n"), fileOf(edition % FILES, edition)];
    await this.git("source.git", ["fast-import", "--quiet"], commit);
  }

  [Symbol.dispose](): void {
    rmSync(this.root, { recursive: true });
  }
}
