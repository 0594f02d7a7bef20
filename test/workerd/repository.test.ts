import { runInDurableObject } from "cloudflare:test";
import { entries } from "tar/core";
import { describe, expect, test, vi } from "vitest";
import { unwrap } from "../../core/errors.ts";
import { KIB, MIB } from "../../core/limits.ts";
import { commits } from "../../core/operations/files.ts";
import { ObjectStore } from "../../durable-objects/repository/object-store.ts";
import { newRepository, noise, refusal } from "../support/repository.ts";

const numbered = (count: number, pathOf: (index: number) => string) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [pathOf(index), `${index}\n`]));

describe("commit", () => {
  test("adds, rewrites and deletes files, and leaves earlier commits as they were", async () => {
    const repository = newRepository();
    const first = await repository.commit({ "a.txt": "\ufeffone\r\n", "docs/deep/b.md": "b", empty: "" });
    const second = await repository.commit({ "a.txt": "two", "docs/deep/b.md": null, "never/there": null });
    expect(await repository.head()).toBe(second);
    expect(await repository.paths()).toEqual(["a.txt", "empty"]);
    expect(await repository.text("a.txt")).toBe("two");
    expect(await repository.text("empty")).toBe("");
    expect(await repository.text("a.txt", first.toUpperCase())).toBe("\ufeffone\r\n");
    await repository.commit({ "a.txt": null, empty: null });
    expect(await repository.paths()).toEqual([]);
  });

  test("with nothing changed gives the head and writes nothing", async () => {
    const repository = newRepository();
    expect(await repository.tryCommit({})).toMatchObject(refusal("invalid_request", "at least one file"));
    const head = await repository.commit({ "a/b": "same" });
    expect(await repository.commit({ "a/b": "same", "a/b/c": null })).toBe(head);
    expect(await repository.commit({})).toBe(head);
    expect(await repository.keys("packs")).toHaveLength(1);
    expect(await repository.keys("log")).toHaveLength(1);
  });

  test("starts a new branch from main", async () => {
    const repository = newRepository();
    const main = await repository.commit({ a: "1" });
    await repository.commit({ b: "2" }, { branch: "work/é" });
    expect(await repository.paths("work/é")).toEqual(["a", "b"]);
    await repository.commit({}, { branch: "copy" });
    expect([await repository.head(), await repository.head("copy")]).toEqual([main, main]);
  });

  test("checks expectedHead", async () => {
    const repository = newRepository();
    const first = await repository.commit({ a: "1" }, { expectedHead: null });
    const second = await repository.commit({ a: "2" }, { expectedHead: first });
    for (const expectedHead of [first, null, ""]) {
      expect(await repository.tryCommit({ a: "3" }, { expectedHead })).toMatchObject(refusal("ref_moved", second));
    }
    expect(await repository.tryCommit({ a: "3" }, { branch: "new", expectedHead: second })).toMatchObject(
      refusal("ref_moved", "does not exist"),
    );
  });

  test("keeps the executable bit until it is set again", async () => {
    const repository = newRepository();
    const modeAfter = async (change: Parameters<typeof repository.commit>[0][string]) => {
      await repository.commit({ run: change });
      return unwrap(await repository.stub().list({ ref: "main", limit: 1 })).items[0]?.mode;
    };
    expect(await modeAfter({ base64: "YQ==", executable: true })).toBe("100755");
    expect(await modeAfter("text")).toBe("100755");
    expect(await modeAfter({ base64: "Yg==" })).toBe("100755");
    expect(await modeAfter({ base64: "Yg==", executable: false })).toBe("100644");
  });

  test("swaps a file and a directory only when the other is deleted", async () => {
    const repository = newRepository();
    const both = refusal("invalid_request", "both a file and a directory");
    expect(await repository.tryCommit({ a: "1", "a/b": "2" })).toMatchObject(both);
    await repository.commit({ a: "1" });
    expect(await repository.tryCommit({ "a/b": "2" })).toMatchObject(both);
    const swapped = await repository.commit({ a: null, "a/b": "2" });
    expect(await repository.commit({ a: null, "a/b": "2" })).toBe(swapped);
    expect(await repository.tryCommit({ a: "1" })).toMatchObject(both);
    expect(await repository.tryCommit({ a: null })).toMatchObject(refusal("invalid_request", "is a directory"));
    await repository.commit({ a: "1", "a/b": null });
    expect(await repository.paths()).toEqual(["a"]);
  });

  test("takes a file named __proto__, from the contract on", async () => {
    const parse = (files: string) =>
      commits.create.input.safeParse(JSON.parse(`{"projectId": "p", "message": "m", "files": ${files}}`));
    const repository = newRepository();
    await repository.commit(parse('{"__proto__": "a", "constructor/__proto__": "b"}').data?.files ?? {});
    expect(await repository.paths()).toEqual(["__proto__", "constructor/__proto__"]);
    expect(parse('{"__proto__": 1}').error?.issues).toMatchObject([{ path: ["files", "__proto__"] }]);
    expect(["[]", "null", '"a"'].map((files) => parse(files).success)).toEqual([false, false, false]);
    expect(commits.create.input.safeParse({ projectId: "p", message: "m" }).success).toBe(false);
  });

  test.each([
    [{ "../a": "" }, '".."'],
    [{ "a/./b": "" }, '"."'],
    [{ "a\\..\\b": "" }, '".."'],
    [{ "": "" }, "empty part"],
    [{ "/a": "" }, "empty part"],
    [{ "a//b": "" }, "empty part"],
    [{ "a/": "" }, "empty part"],
    [{ "a/.GIT/config": "" }, '".git"'],
    [{ "a\0b": "" }, "NUL"],
    [{ "a\ud800": "" }, "surrogate"],
    [{ a: "\udc00" }, "surrogate"],
    [{ ["é".repeat(128)]: "" }, "255 bytes"],
    [{ [`${"directory/".repeat(100)}a`]: "" }, "1000 bytes"],
    [{ [`${"d/".repeat(100)}a`]: "" }, "100 levels"],
    [{ a: { base64: "not base64!" } }, "not base64"],
    [{ a: { base64: "Y" } }, "not base64"],
    [{ ".gitmodules/a": "" }, "needs to be a file"],
    [{ ".gitmodules": '[submodule "a"]\nurl = -x\n' }, "Line 2"],
    [{ ".gitattributes": `# fine\n${"a".repeat(2048)}` }, "Line 2"],
  ])("refuses bad files, case %#", async (files, words) => {
    const repository = newRepository();
    expect(await repository.tryCommit({ fine: "", ...files })).toMatchObject(refusal("invalid_request", words));
    expect(await repository.keys("packs")).toEqual([]);
  });

  test("refuses bad messages and branches", async () => {
    const repository = newRepository();
    for (const message of ["a\0", "\ud800"]) {
      expect(await repository.tryCommit({ a: "" }, { message })).toMatchObject(refusal("invalid_request", "message"));
    }
    for (const branch of ["a b", "HEAD", "refs/heads/a", "main/a", "a".repeat(40), "é".repeat(126), "\ud800", "a\0"]) {
      expect(await repository.tryCommit({ a: "" }, { branch })).toMatchObject(refusal("invalid_request", "branch"));
    }
    for (const branch of ["a/b", "a/b-c", "a/b0", "a/c"]) await repository.commit({ a: "" }, { branch });
    for (const branch of ["a", "a/b/c/d"]) {
      expect(await repository.tryCommit({ a: "" }, { branch })).toMatchObject(refusal("invalid_request", '"a/b"'));
    }
  });

  test("refuses a commit past its limits", async () => {
    const repository = newRepository();
    expect(await repository.tryCommit(numbered(20_001, String))).toMatchObject(refusal("too_large", "20000 files"));
    expect(await repository.tryCommit(numbered(300, (index) => `${index}/${"d/".repeat(90)}f`))).toMatchObject(
      refusal("too_large", "20000 directories"),
    );
    expect(await repository.tryCommit({ a: "a".repeat(24 * MIB + 1) })).toMatchObject(refusal("too_large", "24 MiB"));
  });

  test("takes 10,000 files, and then a small change reads and stores only its own path", async () => {
    const repository = newRepository();
    await repository.commit(numbered(10_000, (index) => `src/${index % 100}/${index}.ts`));
    using trees = vi.spyOn(ObjectStore.prototype, "tree");
    using adds = vi.spyOn(ObjectStore.prototype, "add");
    await repository.commit({ "src/7/7.ts": "changed" });
    expect(trees).toHaveBeenCalledTimes(3);
    expect(adds.mock.calls.map(([, { type }]) => type)).toEqual(["blob", "tree", "tree", "tree", "commit"]);
    expect(await repository.text("src/99/9999.ts")).toBe("9999\n");
  });
});

describe("racing commits", () => {
  const racers = Array.from({ length: 16 }, (_, index) => `file-${index}`);

  test("all land without expectedHead, in one line of history", async () => {
    const repository = newRepository();
    const shas = await Promise.all(racers.map((name) => repository.commit({ [name]: name })));
    expect(await repository.paths()).toEqual(racers.toSorted());
    const graph = await runInDurableObject(repository.stub(), (_, { storage }) =>
      storage.sql.exec("SELECT id, generation FROM commits ORDER BY generation").toArray(),
    );
    expect(graph.map(({ generation }) => generation)).toEqual(racers.map((_, index) => index + 1));
    expect(graph.map(({ id }) => id).toSorted()).toEqual(shas.toSorted());
  });

  test("have one winner with expectedHead", async () => {
    const repository = newRepository();
    const expectedHead = await repository.commit({ a: "" });
    const answers = await Promise.all(racers.map((name) => repository.tryCommit({ [name]: "" }, { expectedHead })));
    expect(answers.filter(({ refusal }) => refusal?.code === "ref_moved")).toHaveLength(15);
    expect(answers).toContainEqual({ value: { sha: await repository.head() } });
  });

  test("cannot create both a and a/b", async () => {
    const repository = newRepository();
    const answers = await Promise.all(["a", "a/b"].map((branch) => repository.tryCommit({ branch }, { branch })));
    expect(answers.map(({ refusal }) => refusal?.code).toSorted()).toEqual(["invalid_request", undefined]);
  });
});

describe("reading", () => {
  test("says what is missing", async () => {
    const repository = newRepository();
    const stub = repository.stub();
    expect(await stub.resolve("main")).toMatchObject(refusal("not_found", "Commit some files first"));
    expect(unwrap(await stub.list({ ref: "main", limit: 5 }))).toEqual({
      items: [],
      nextCursor: null,
      commitSha: null,
    });
    await repository.commit({ "docs/a": "" });
    expect(await stub.resolve("other")).toMatchObject(refusal("not_found", 'no branch "other"'));
    expect(await stub.archive("0".repeat(40))).toMatchObject(refusal("not_found", "no commit"));
    expect(await stub.read({ ref: "main", path: "docs" })).toMatchObject(refusal("not_found", "is a directory"));
    for (const path of ["b", "docs/b", "docs/a/b", "docs/../docs/a", ""]) {
      expect(await stub.read({ ref: "main", path })).toMatchObject(refusal("not_found", "no file"));
    }
    expect(await stub.list({ ref: "main", limit: 5, cursor: "x" })).toMatchObject(refusal("invalid_request", "cursor"));
  });

  test("gives large files back whole, and keeps the incompressible ones out of SQLite", async () => {
    const repository = newRepository();
    const contents = [noise(255 * KIB), noise(257 * KIB), noise(3 * MIB), Buffer.alloc(5 * MIB)];
    await repository.commit(
      Object.fromEntries(contents.map((content, index) => [index, { base64: content.toString("base64") }])),
    );
    for (const [index, content] of contents.entries()) {
      const { size, bytes } = unwrap(await repository.stub().read({ ref: "main", path: String(index) }));
      expect(size).toBe(content.length);
      expect(content.equals(await new Response(bytes).bytes())).toBe(true);
    }
    const inR2 = await runInDurableObject(repository.stub(), (_, { storage }) =>
      storage.sql.exec("SELECT size FROM objects WHERE compressed IS NULL ORDER BY size").toArray(),
    );
    expect(inR2).toEqual([{ size: 257 * KIB }, { size: 3 * MIB }]);
  });

  test.each([1, 2, 3, 8])("pages of %i stay on their commit", async (limit) => {
    const repository = newRepository();
    const paths = ["a-b", "a.b", "a/b/c", "a/b0", "a/c", "a0", "\uff5e/a", "😀"];
    const commitSha = await repository.commit(Object.fromEntries(paths.map((path) => [path, path])));
    const listed = [];
    let cursor: string | undefined;
    do {
      const page = unwrap(await repository.stub().list({ ref: "main", limit, cursor }));
      expect(page.commitSha).toBe(commitSha);
      listed.push(...page.items.map(({ path }) => path));
      cursor = page.nextCursor ?? undefined;
      await repository.commit({ [`z${listed.length}`]: "", "😀": null });
    } while (cursor);
    expect(listed).toEqual(paths);
  });

  test("a later page does not open the directories before it", async () => {
    const repository = newRepository();
    await repository.commit(numbered(100, (index) => `${index}/file`));
    const { nextCursor } = unwrap(await repository.stub().list({ ref: "main", limit: 90 }));
    using trees = vi.spyOn(ObjectStore.prototype, "tree");
    await repository.stub().list({ ref: "main", limit: 1, cursor: nextCursor ?? "" });
    expect(trees).toHaveBeenCalledTimes(4);
  });

  test("an archive crosses RPC with every file", async () => {
    const repository = newRepository();
    const files = { ...numbered(300, (index) => `d${index % 7}/${index}`), big: noise(MIB).toString("hex") };
    const archive = unwrap(await repository.stub().archive(await repository.commit(files)));
    const unpacked: Record<string, string> = {};
    for await (const entry of entries(archive)) unpacked[entry.path] = await entry.text();
    expect(unpacked).toEqual(files);
  });

  test("an archive opens files only as it is read", async () => {
    const repository = newRepository();
    const content = "x".repeat(100 * KIB);
    const sha = await repository.commit(
      Object.fromEntries(Array.from({ length: 100 }, (_, index) => [index, content])),
    );
    using opens = vi.spyOn(ObjectStore.prototype, "open");
    const reader = unwrap(await repository.stub().archive(sha)).getReader();
    await reader.read();
    await repository.commit({ "meanwhile, the repository answers": "" });
    expect(opens.mock.calls.length).toBeGreaterThan(0);
    expect(opens.mock.calls.length).toBeLessThan(10);
    await reader.cancel();
  });
});
