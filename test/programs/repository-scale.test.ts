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

test("a one-file commit among 50,000 files stores under 4 KiB", async () => {
  const repository = server.newRepository();
  for (let first = 0; first < FILES; first += FILES_A_COMMIT) {
    const indexes = Array.from({ length: FILES_A_COMMIT }, (_, index) => first + index);
    await repository.commit(Object.fromEntries(indexes.map((index) => [pathOf(index), `export default ${index};\n`])));
  }
  for (let index = 0; index < SMALL_COMMITS; index++)
    await repository.commit({ [pathOf(index * 499)]: `// ${index}\n` });
  const tar = await (await repository.call("archive", "main")).arrayBuffer();
  expect(tar.byteLength).toBe(FILES * 1024 + 1024);
  expect((await repository.stored("packs")).filter(({ length }) => length < 4096)).toHaveLength(SMALL_COMMITS);
});
