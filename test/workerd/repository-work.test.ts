// What one page, or one call of the Worker, takes on.
import { runInDurableObject } from "cloudflare:test";
import { expect, test, vi } from "vitest";
import { unwrap } from "../../core/errors.ts";
import { EMPTY_TREE_ID } from "../../core/git-objects.ts";
import { MIB } from "../../core/limits.ts";
import type { RefMoves } from "../../core/protocol/ref-moves.ts";
import { Announcements } from "../../durable-objects/repository/announcements.ts";
import { Origin } from "../../durable-objects/repository/origin.ts";
import { CloneCache } from "../../durable-objects/repository/remote/clone-cache.ts";
import { newRepository } from "../support/repository.ts";

const page = { ref: "main", limit: 200 };
const filesOf = (count: number, content: string, stem = "file") =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${stem}-${index}`, content]));

test("a page of a search or a diff counts the binary files that it had to read", async () => {
  const repository = newRepository();
  await repository.commit(filesOf(17, "\0".repeat(MIB)));
  await repository.commit({ ...filesOf(17, "\0".repeat(MIB), "more"), "z-last": "ΟΔΟΣΤΡΩΜΑ" });
  const search = async (cursor?: string) => unwrap(await repository.stub().search({ ...page, query: "ΟΔΟΣ", cursor }));
  const { items, nextCursor } = await search();
  expect(items).toEqual([]);
  expect(await search(String(nextCursor))).toMatchObject({ items: [{ path: "z-last" }], nextCursor: null });
  expect(unwrap(await repository.stub().diff({ ...page, from: EMPTY_TREE_ID })).items).toHaveLength(32);
});

test("a page of one path's commits counts the directories that it had to read", async () => {
  const repository = newRepository();
  const sha = await repository.commit(filesOf(20_000, ""));
  for (let count = 0; count < 50; count++) await repository.commit({ other: String(count) });
  const log = async (cursor?: string) => unwrap(await repository.stub().log({ ...page, path: "file-0", cursor }));
  const { items, nextCursor } = await log();
  expect(items).toEqual([]);
  expect(await log(String(nextCursor))).toMatchObject({ items: [{ sha }], nextCursor: null });
});

test("a push of many refs reaches the triggers in order and in parts, and goes on where it was cut off", async () => {
  const updates = Array.from({ length: 1000 }, (_, index) => ({ ref: `refs/tags/${index}`, oldId: null, newId: "1" }));
  const deliveries: RefMoves["updates"][] = [];
  await runInDurableObject(newRepository().stub(), async (_, { storage }) => {
    let calls = 0;
    const announcements = new Announcements(storage.kv, async (moves) => {
      if (++calls === 2) throw new Error("Cut off");
      deliveries.push(moves.flatMap(({ updates }) => updates));
      return [];
    });
    announcements.add(1, { version: 2, atMs: 0, actor: { id: "test" }, packId: null, updates });
    await expect(announcements.flush()).rejects.toThrow("Cut off");
    await announcements.flush();
  });
  expect(deliveries.map(({ length }) => length)).toEqual([200, 200, 200, 200, 200]);
  expect(deliveries.flat()).toEqual(updates);
});

test("a cached clone that R2 does not give counts as none", async () => {
  const repository = newRepository();
  await runInDurableObject(repository.stub(), async (_, { storage }) => {
    const bucket = repository.placement.bucket();
    const origin = new Origin(bucket, (name) => repository.placement.key("git", name));
    const cache = new CloneCache(storage.kv, origin);
    await Array.fromAsync(cache.keeping("key", 1000, new Blob(["pack"]).stream()));
    expect(await new Response(await cache.open("key")).text()).toBe("pack");
    vi.spyOn(origin, "streamClone").mockRejectedValue(new Error("R2 is away"));
    expect(await cache.open("key")).toBeUndefined();
  });
});
