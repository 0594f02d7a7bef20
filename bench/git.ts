// Stock git against Foldwork and against `git http-backend`, on one large repository.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { startGitBackend } from "../test/support/git-backend.ts";
import { LargeRepository } from "./large-repository.ts";
import { measure, percentile, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";
import type { BenchStack } from "./stack.ts";

export async function git({ client }: BenchProject, stack: BenchStack): Promise<void> {
  using repository = new LargeRepository();
  await repository.create();
  const { root, env } = repository;
  const run = repository.git.bind(repository);
  await run(".", ["init", "--bare", "backend.git"]);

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
  await compare("Repeated clone of depth 1, p50", 5, clone("--depth=1"), clear);
  await compare("Repeated full clone, p50", 5, clone(), clear);

  const change = (): Promise<void> => repository.changeOneFile();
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
