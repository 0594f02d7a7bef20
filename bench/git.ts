// Stock git against Foldwork and against `git http-backend`, on one repository of about 200 MB and 200,000 objects.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { startGitBackend } from "../test/support/git-backend.ts";
import { measure, percentile, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";
import type { BenchStack } from "./stack.ts";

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

export async function git({ client }: BenchProject, stack: BenchStack): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "foldwork-bench-git-"));
  using _ = { [Symbol.dispose]: (): void => rmSync(root, { recursive: true }) };
  const env = { PATH: process.env.PATH, HOME: root, GIT_CONFIG_NOSYSTEM: "1" };
  async function run(folder: string, args: string[], input: Iterable<string> = []): Promise<string> {
    const running = promisify(execFile)("git", ["-C", join(root, folder), ...args], { env });
    assert.ok(running.child.stdin);
    await pipeline(input, running.child.stdin);
    return (await running).stdout.trim();
  }
  for (const [name, value] of [
    ["gc.auto", "0"],
    ["maintenance.auto", "false"],
    ["init.defaultBranch", "main"],
  ] as const)
    await run(".", ["config", "--global", name, value]);
  for (const name of ["source.git", "backend.git"]) await run(".", ["init", "--bare", name]);
  await run("source.git", ["fast-import", "--quiet"], history());
  await run("source.git", ["repack", "-adfq"]);
  const counts = await run("source.git", ["count-objects", "-v"]);
  report("Objects in the repository", Number(/in-pack: (\d+)/.exec(counts)?.[1]), "");
  report("Its pack", Number(/size-pack: (\d+)/.exec(counts)?.[1]) / 1024, "MiB");

  const { id: projectId, gitUrl } = await client.projects.create({ name: "git" });
  await client.settings.set({ projectId, deployOnPush: false });
  await using backend = await startGitBackend(root, env);
  const remotes = Object.entries({
    Foldwork: gitUrl.replace("://", `://bench:${stack.token}@`),
    "http-backend": `${backend.url}/backend.git`,
  });

  /** In turns, since the machine's speed drifts. */
  async function compare(
    label: string,
    rounds: number,
    work: (url: string, name: string) => Promise<unknown>,
    before?: (round: number) => Promise<unknown>,
  ): Promise<void> {
    const samples = remotes.map((): number[] => []);
    for (let round = 0; round < rounds; round++) {
      await before?.(round);
      for (const [index, [name, url]] of remotes.entries())
        samples[index]?.push((await measure({ count: 1 }, () => work(url, name))).p50Ms);
    }
    for (const [index, [name]] of remotes.entries())
      report(`${label}, ${name}`, percentile(samples[index] ?? [], 0.5), "ms");
  }

  const workerdMib = (): number =>
    Number(stack.processes().find(({ command }) => command.includes("workerd"))?.rssBytes) / 2 ** 20;
  const watched = { beforeMib: workerdMib(), peakMib: 0, slowestMs: 0, isOver: false };
  const watching = (async () => {
    for (; !watched.isOver; await setTimeout(500)) {
      const { p50Ms } = await measure({ count: 1 }, () => client.roles.list({ projectId }));
      watched.slowestMs = Math.max(watched.slowestMs, p50Ms);
      watched.peakMib = Math.max(watched.peakMib, workerdMib());
    }
  })();
  const clone =
    (...options: string[]) =>
    (url: string, name: string): Promise<string> =>
      run(".", ["clone", "--bare", "--quiet", ...options, url, name]);
  const clear = async (): Promise<void> => {
    for (const [name] of remotes) rmSync(join(root, name), { recursive: true, force: true });
  };
  await compare("First push", 1, (url) => run("source.git", ["push", "--quiet", url, "main"]));
  await compare("First clone of depth 1", 1, clone("--depth=1"), clear);
  await compare("First full clone", 1, clone(), clear);
  watched.isOver = true;
  await watching;
  report("Slowest read of the repository meanwhile", watched.slowestMs, "ms");
  report("Most that workerd's memory grew meanwhile", watched.peakMib - watched.beforeMib, "MiB");
  await compare("Repeated clone of depth 1", 3, clone("--depth=1"), clear);
  await compare("Repeated full clone", 3, clone(), clear);

  let edition = COMMITS;
  const change = (): Promise<string> =>
    run(
      "source.git",
      ["fast-import", "--quiet"],
      [commitOf(++edition, "from refs/heads/main^0\n"), fileOf(edition % FILES, edition)],
    );
  const push = (url: string): Promise<string> => run("source.git", ["push", "--quiet", url, "main"]);
  const fetch = (url: string, name: string): Promise<string> => run(name, ["fetch", "--quiet", url, "main:main"]);
  await compare("Push of one file, p50", 21, push, change);
  await compare("Fetch of one commit, p50", 21, fetch, async () => {
    await change();
    for (const [, url] of remotes) await push(url);
  });
  for (const [name] of remotes)
    assert.equal(await run(name, ["rev-parse", "main"]), await run("source.git", ["rev-parse", "main"]));
  const commit = await measure({ count: 100 }, (index) =>
    client.commits.create({
      projectId,
      message: "Change",
      files: { [`area${index % 30}/part${index}/file${index}.txt`]: String(index) },
    }),
  );
  report("Commit of one file through the API, p50", commit.p50Ms, "ms");
}
