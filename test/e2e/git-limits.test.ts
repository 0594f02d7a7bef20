// Small packs that stand for much more, and trees that only a push can make.
import { describe, expect, inject, test } from "vitest";
import { MIB } from "../../core/limits.ts";
import { commitOf, type Entry, packOf, treeOf, whole } from "../support/packs.ts";
import { newRemote } from "../support/remote.ts";
import { IMPORTS, oneStep } from "../support/stack.ts";

const stack = inject("stack");
const file = whole("blob", "content");
const numbered = (index: number, digits: number) => String(index).padStart(digits, "0");

/** Each tree holds the one before it under every name. The root comes first. */
function nested(bottom: Entry, levels: number, names: string[]) {
  const trees = [bottom];
  while (trees.length <= levels)
    trees.unshift(treeOf(...names.map((name): [string, string, string] => ["40000", name, String(trees[0]?.id)])));
  return trees;
}

function wide(count: number, idOf: (index: number) => string) {
  const entryOf = (index: number) =>
    `100644 ${numbered(index, 6)}\0${Buffer.from(idOf(index), "hex").toString("latin1")}`;
  return whole("tree", Buffer.from(Array.from({ length: count }, (_, index) => entryOf(index)).join(""), "latin1"));
}

async function pushed(entries: Entry[], author?: string) {
  const { project, push } = await newRemote(stack);
  const commit = commitOf(String(entries[0]?.id), author);
  return { ...project, report: await push(commit.id, packOf([commit, ...entries])) };
}

describe("a checkout without end", () => {
  const tooLarge = (text: string) => ({ code: "too_large", message: expect.stringContaining(text) });

  test("of empty directories is not listed", async () => {
    const { client, projectId } = await pushed(nested(treeOf(), 40, ["a", "b"]));
    await expect(client.files.list({ projectId })).rejects.toMatchObject(tooLarge("over 50000 directories"));
    await expect(client.history.diff({ projectId })).rejects.toMatchObject(tooLarge("over 50000 directories"));
  });

  test("of files is listed by the page, and neither searched nor built", async () => {
    const links = treeOf(
      ...Array.from({ length: 5000 }, (_, index): [string, string, string] => ["160000", numbered(index, 4), file.id]),
    );
    const { client, projectId } = await pushed(nested(links, 40, ["a", "b"]));
    expect((await client.files.list({ projectId, limit: 10 })).items).toHaveLength(10);
    await expect(client.deployments.create({ projectId })).rejects.toMatchObject(tooLarge("over 300000 files"));
    await expect(client.documents.search({ projectId, query: "x" })).rejects.toMatchObject(tooLarge("too many files"));
  });

  test("of long paths is not searched", async () => {
    const { client, projectId } = await pushed([
      ...nested(
        wide(5000, () => file.id),
        9,
        ["a".repeat(99), "b".repeat(99)],
      ),
      file,
    ]);
    await expect(client.documents.search({ projectId, query: "x" })).rejects.toMatchObject(tooLarge("too many files"));
  });

  test("of bytes is not built", async () => {
    const zeros = whole("blob", Buffer.alloc(4 * MIB));
    const { client, projectId } = await pushed([wide(1000, () => zeros.id), zeros]);
    await expect(client.deployments.create({ projectId })).rejects.toMatchObject(tooLarge("2048 MiB of files"));
  });

  test("of depth is not listed", async () => {
    const { client, projectId } = await pushed([...nested(treeOf(["100644", "a", file.id]), 3000, ["a"]), file]);
    await expect(client.files.list({ projectId })).rejects.toMatchObject(tooLarge("a path of over 4096 bytes"));
  });
});

test.each<[string, () => Entry[], string]>([
  ["a huge directory", () => [wide(130_000, () => file.id), file], "lists over 4 MiB"],
  [
    "more missing files than it could hold",
    () => [1, 2, 3].map((tree) => wide(101_000, (index) => tree + numbered(index, 39))),
    "more than the 300000 new objects",
  ],
  [
    "a commit of too many parents",
    () => {
      const person = "Test <test@example.com> 1 +0000";
      const parents = `parent ${"1".repeat(40)}\n`.repeat(1001);
      return [treeOf(), whole("commit", `tree ${treeOf().id}\n${parents}author ${person}\ncommitter ${person}\n\n`)];
    },
    "more than 1000 parents",
  ],
  ["a directory .gitattributes", () => nested(treeOf(), 1, [".gitattributes"]), "must be a file"],
])("a pack with %s is refused", async (_, entries, reason) => {
  const { report, client, projectId } = await pushed(entries());
  expect(report).toContain(reason);
  expect(await client.files.list({ projectId })).toMatchObject({ commitSha: null });
});

test.each(["a\\..\\b", "a".repeat(256)])("a build names a pushed file that it cannot unpack", async (name) => {
  const { client, projectId } = await pushed([treeOf(["100644", name, file.id]), file]);
  await expect(client.deployments.create({ projectId })).rejects.toMatchObject({
    code: "invalid_request",
    message: expect.stringContaining('The path "a'),
  });
});

test("a commit from the far future, with a link, a submodule and odd names, is read and built", async () => {
  const source = whole("blob", IMPORTS + oneStep("answer", "return 42;"));
  const workflows = treeOf(["100644", "main.ts", source.id]);
  const work = treeOf(["40000", "workflows", workflows.id]);
  const root = treeOf(
    ["40000", ".work", work.id],
    ["100644", "a\n\\b", file.id],
    ["120000", "link", file.id],
    ["160000", "module", file.id],
  );
  const { client, projectId, run } = await pushed(
    [root, work, workflows, source, file],
    "Test <test@example.com> 99999999999999999 +0000",
  );
  await expect(client.files.read({ projectId, path: "module" })).rejects.toThrow("is a submodule");
  const found = await client.history.search({ projectId, query: "content" });
  expect(found.items.map(({ path }) => path)).toEqual(["a\n\\b", "link"]);
  const { items } = await client.documents.list({ projectId });
  expect(items.map(({ path }) => path)).toEqual([".work/workflows/main.ts", "link"]);
  await client.deployments.create({ projectId });
  expect((await run("answer")).result).toBe(42);
});
