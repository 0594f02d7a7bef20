import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ALL_ACCESS } from "../../core/access/access.ts";
import { unwrap } from "../../core/errors.ts";
import { KIB } from "../../core/limits.ts";
import { SCHEMA } from "../../durable-objects/repository/schema.ts";
import { migrate } from "../../durable-objects/shared/migrate.ts";
import { newRepository, noise, refusal, type TestRepository } from "../support/repository.ts";

const bucket: R2Bucket = Object.getPrototypeOf(newRepository().placement.bucket());

beforeEach(() => void vi.spyOn(console, "error").mockImplementation(() => {}));
afterEach(() => void vi.restoreAllMocks());

/** Until it is disposed of, R2 fails for keys that hold `part`: before it acts, or after, as when a reply is lost. */
function outage(method: "put" | "get", part: string, when: "before" | "after" = "before") {
  const real = bucket[method];
  return vi.spyOn(bucket, method).mockImplementation(async function (this: R2Bucket, ...call: [string, ...unknown[]]) {
    if (!call[0].includes(part)) return Reflect.apply(real, this, call);
    if (when === "after") await Reflect.apply(real, this, call);
    throw new Error("R2 is down");
  });
}

async function loseStorage(repository: TestRepository) {
  await runInDurableObject(repository.stub(), (_, { storage }) => storage.deleteAll());
  await evictDurableObject(repository.stub());
}

const tables = (repository: TestRepository) =>
  runInDurableObject(repository.stub(), (_, { storage: { sql } }) => ({
    refs: sql.exec("SELECT * FROM refs").toArray(),
    commits: sql.exec("SELECT * FROM commits").toArray(),
    objects: sql.exec("SELECT *, hex(compressed) AS compressed FROM objects ORDER BY id").toArray(),
  }));

test("an object that lost its storage rebuilds the same rows from R2, and goes on", async () => {
  const repository = newRepository();
  const large = noise(300 * KIB);
  await repository.commit({ large: { base64: large.toString("base64") }, "a/b": "1", empty: "" });
  await repository.commit({}, { branch: "copy" });
  await Promise.all(["main", "x", "y", "x"].map((branch, n) => repository.commit({ same: "2", [n]: "" }, { branch })));
  const before = await tables(repository);
  expect(before.refs).toHaveLength(4);

  await loseStorage(repository);
  expect((await tables(repository)).refs).toEqual([]);
  const [read] = await Promise.all([repository.bytes("large"), repository.head("x"), repository.head("y")]);
  expect(large.equals(read)).toBe(true);
  expect(await tables(repository)).toEqual(before);

  const head = await repository.commit({ later: "3" });
  await loseStorage(repository);
  expect(await repository.head()).toBe(head);
});

test("a rebuild that R2 cuts off serves nothing old, and resumes", async () => {
  const repository = newRepository();
  await repository.commit({ a: "1" });
  const head = await repository.commit({ a: "2" });
  await loseStorage(repository);
  {
    using _ = outage("get", "2.json");
    expect(await repository.stub().resolve("main")).toMatchObject(refusal("unavailable", "Try again"));
    await evictDurableObject(repository.stub());
    expect(await repository.tryCommit({ b: "" })).toMatchObject(refusal("unavailable", "Try again"));
  }
  using _ = outage("get", "1.json");
  expect(await repository.head()).toBe(head);
});

test("an object whose tables are of the first version keeps all that it had", async () => {
  const repository = newRepository();
  await repository.commit({ a: "1" });
  await repository.commit({ "b/c": "2" });
  await runInDurableObject(repository.stub(), (_, { storage }) => {
    const rowsOf = (query: string) => Array.from(storage.sql.exec(query).raw());
    const old = {
      objects: rowsOf(
        "SELECT objects.id, type, size, packs.id, pack_offset, compressed_size, compressed FROM objects JOIN packs ON number = pack",
      ),
      commits: rowsOf("SELECT * FROM commits"),
      refs: rowsOf("SELECT name, target_id FROM refs"),
    };
    for (const table of [...Object.keys(old), "packs", "unsaved_log"]) storage.sql.exec(`DROP TABLE ${table}`);
    storage.kv.delete("schema_version");
    migrate(storage, SCHEMA.slice(0, 1));
    for (const [table, rows] of Object.entries(old))
      for (const row of rows) storage.sql.exec(`INSERT INTO ${table} VALUES (${row.map(() => "?")})`, ...row);
  });
  await evictDurableObject(repository.stub());
  await repository.commit({ "b/d": "3" });
  expect(await Promise.all(["a", "b/c", "b/d"].map((path) => repository.text(path)))).toEqual(["1", "2", "3"]);
});

test.each([
  ["log", null, "R2 has lost"],
  ["log", '{"version": 4}', "newer Foldwork"],
  ["packs", null, "R2 has lost"],
  ["packs", "damaged", "is damaged"],
] as const)("a rebuild stops when one of the %s is replaced by %s", async (folder, content, words) => {
  const repository = newRepository();
  await repository.commit({ a: "1" });
  await repository.commit({ a: "2" });
  const [key = ""] = await repository.keys(folder);
  await (content ? repository.placement.bucket().put(key, content) : repository.placement.bucket().delete(key));
  await loseStorage(repository);
  await runInDurableObject(repository.stub(), (object) => expect(object.resolve("main")).rejects.toThrow(words));
});

test.each(["before", "after"] as const)("a pack write that fails %s it lands changes nothing", async (when) => {
  const repository = newRepository();
  const head = await repository.commit({ a: "1" });
  {
    using _ = outage("put", "/packs/", when);
    expect(await repository.tryCommit({ a: "2" })).toMatchObject(refusal("unavailable", "Try again"));
  }
  expect(await repository.head()).toBe(head);
  await loseStorage(repository);
  expect(await repository.head()).toBe(head);
  await repository.commit({ a: "2" });
  expect(await repository.text("a")).toBe("2");
});

test.each(["before", "after"] as const)("a log write that fails %s it lands is not acknowledged", async (when) => {
  const repository = newRepository();
  {
    using _ = outage("put", "/log/", when);
    expect(await repository.tryCommit({ a: "1" })).toMatchObject(refusal("unavailable", "not confirmed"));
    expect(await repository.tryCommit({ a: "1" })).toMatchObject(refusal("unavailable", "not confirmed"));
  }
  await evictDurableObject(repository.stub());
  const head = await repository.commit({ a: "1" });
  expect(await repository.keys("log")).toHaveLength(1);
  await loseStorage(repository);
  expect(await repository.head()).toBe(head);
});

test("no entry overtakes one that failed, and the alarm saves both", async () => {
  const repository = newRepository();
  {
    using _ = outage("put", "1.json");
    for (const a of ["1", "2"]) expect((await repository.tryCommit({ a })).refusal?.code).toBe("unavailable");
    await evictDurableObject(repository.stub());
    expect(await runDurableObjectAlarm(repository.stub())).toBe(true);
    expect(await repository.keys("log")).toEqual([]);
  }
  expect(await runDurableObjectAlarm(repository.stub())).toBe(true);
  expect(await runDurableObjectAlarm(repository.stub())).toBe(false);
  await loseStorage(repository);
  expect(await repository.text("a")).toBe("2");
});

test("a commit never overwrites an entry that reached R2 late", async () => {
  const repository = newRepository();
  await repository.commit({ first: "" });
  await repository.commit({ late: "" });
  const [, key = ""] = await repository.keys("log");
  const r2 = repository.placement.bucket();
  const late = await (await r2.get(key))?.text();
  await r2.delete(key);
  await loseStorage(repository);
  expect(await repository.paths()).toEqual(["first"]);
  await r2.put(key, late ?? "");

  await expect(async () => repository.commit({ next: "" })).rejects.toThrow("rebuilds from R2");
  await repository.commit({ next: "" });
  expect(await repository.paths()).toEqual(["first", "late", "next"]);
});

test("with R2 down, small files are still read and large ones are unavailable", async () => {
  const repository = newRepository();
  const sha = await repository.commit({ small: "1", large: { base64: noise(300 * KIB).toString("base64") } });
  using _ = outage("get", "/packs/");
  expect(await repository.text("small")).toBe("1");
  expect(await repository.stub().read({ ref: sha, path: "large" })).toMatchObject(refusal("unavailable", "Try again"));
  const { value: archive } = (await repository.stub().archive(sha)) as { value: ReadableStream };
  await expect(new Response(archive).arrayBuffer()).rejects.toThrow();
});

test("a draft, its privacy and the receipt of its publish outlast a restart and the loss of storage", async () => {
  const repository = newRepository();
  const drafter = { actor: { id: "mem_a" }, access: ALL_ACCESS, author: { name: "A", email: "a@example.com" } };
  const save = async (files: Record<string, string>) =>
    unwrap(await repository.stub().saveDraft({ files }, drafter)).sha;
  // Before there is a main, so that nothing but the draft is stored.
  await save({ "a/b": "1" });
  const publish = { message: "First", expectedHead: await save({ c: "2" }) };
  {
    using _ = outage("put", "/log/");
    expect(await repository.stub().publishDraft(publish, drafter)).toMatchObject(refusal("unavailable", "again"));
  }
  const published = unwrap(await repository.stub().publishDraft(publish, drafter));
  await save({ d: "3" });
  await repository.commit({ e: "4" });
  const { sha } = unwrap(await repository.stub().updateDraft({ keepDraft: [], keepMain: [] }, drafter));

  for (const upset of [() => evictDurableObject(repository.stub()), () => loseStorage(repository)]) {
    await upset();
    expect(unwrap(await repository.stub().draftCommit("mem_a"))).toBe(sha);
    expect(unwrap(await repository.stub().list({ ref: sha, limit: 9 }, "mem_a")).items).toHaveLength(4);
    expect(await repository.stub().list({ ref: sha, limit: 9 }, "mem_b")).toMatchObject(refusal("not_found", sha));
    expect(unwrap(await repository.stub().publishDraft(publish, drafter))).toEqual(published);
    expect(await repository.paths()).toEqual(["a/b", "c", "e"]);
  }
  const stored = await runInDurableObject(repository.stub(), (_, { storage }) =>
    storage.sql.exec("SELECT owner FROM packs ORDER BY number").toArray(),
  );
  expect(stored.map(({ owner }) => owner)).toEqual(["mem_a", "mem_a", null, "mem_a", null, "mem_a"]);
});
