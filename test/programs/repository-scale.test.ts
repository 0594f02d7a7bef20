// Asserts what a commit stores. The times are only reported: run with `--reporter=verbose` to see them.
import { afterAll, beforeAll, expect, test } from "vitest";
import { type RepositoryServer, startRepositoryServer } from "../support/repository-server.ts";

const FILES = 50_000;
const FILES_A_COMMIT = 10_000;
const SMALL_COMMITS = 100;

let server: RepositoryServer;
beforeAll(async () => {
  server = await startRepositoryServer();
});
afterAll(() => server.stop());

const pathOf = (index: number) => `packages/${index % 50}/${Math.floor(index / 50) % 20}/file-${index}.ts`;

async function timesOf(count: number, work: (index: number) => Promise<unknown>) {
  const times = [];
  for (let index = 0; index < count; index++) {
    const start = performance.now();
    await work(index);
    times.push(performance.now() - start);
  }
  times.sort((left, right) => left - right);
  return `median ${times[count >> 1]?.toFixed(1)} ms, slowest ${times.at(-1)?.toFixed(1)} ms`;
}

test("a one-file commit among 50,000 files stores under 4 KiB", async ({ annotate }) => {
  const repository = server.newRepository();
  const large = await timesOf(FILES / FILES_A_COMMIT, (batch) => {
    const indexes = Array.from({ length: FILES_A_COMMIT }, (_, index) => batch * FILES_A_COMMIT + index);
    return repository.commit(Object.fromEntries(indexes.map((index) => [pathOf(index), `export default ${index};\n`])));
  });
  const small = await timesOf(SMALL_COMMITS, (index) => repository.commit({ [pathOf(index * 499)]: `// ${index}\n` }));
  const archive = await timesOf(1, async () => {
    const tar = await (await repository.call("archive", "main")).arrayBuffer();
    expect(tar.byteLength).toBe(FILES * 1024 + 1024);
  });
  expect((await repository.stored("packs")).filter(({ length }) => length < 4096)).toHaveLength(SMALL_COMMITS);
  await annotate(`10,000 files: ${large}. One file: ${small}. Archive: ${archive}.`);
});
