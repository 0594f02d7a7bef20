import { runInDurableObject } from "cloudflare:test";
import { afterEach, expect, test, vi } from "vitest";
import { ObjectStore } from "../../durable-objects/repository/object-store.ts";
import { Origin } from "../../durable-objects/repository/origin.ts";
import { branchRef, Refs } from "../../durable-objects/repository/refs.ts";
import { newRepository } from "../support/repository.ts";

afterEach(() => void vi.restoreAllMocks());

test("a commit is built again if its branch moves while its pack goes to R2, as a push can make it", async () => {
  const repository = newRepository();
  const oldId = await repository.commit({ a: "1" });
  const newId = await repository.commit({ b: "2" }, { branch: "ahead" });
  const { putPack } = Origin.prototype;
  await runInDurableObject(repository.stub(), (_, { storage }) => {
    vi.spyOn(Origin.prototype, "putPack").mockImplementationOnce(function (this: Origin, bytes) {
      new Refs(storage.sql).move({ ref: branchRef("main"), oldId, newId });
      return putPack.call(this, bytes);
    });
  });
  await repository.commit({ c: "3" });
  expect(await Promise.all(["b", "c"].map((path) => repository.text(path)))).toEqual(["2", "3"]);
  expect(await repository.keys("packs")).toHaveLength(3);
});

test("packs that are staged side by side and refused leave no object", async () => {
  const repository = newRepository();
  await runInDurableObject(repository.stub(), (_, { storage: { sql } }) => {
    const objects = new ObjectStore(sql, new Origin(repository.placement.bucket(), String));
    const form = {
      id: "1".repeat(40),
      type: "blob",
      size: 0,
      baseId: null,
      dataSize: 0,
      depth: 0,
      offset: 0,
      length: 0,
    } as const;
    const first = objects.stage("first");
    objects.add(first, form, null);
    const second = objects.stage("second");
    objects.discard(first);
    objects.add(second, form, null);
    objects.discard(second);
    expect(sql.exec("SELECT id FROM objects").toArray()).toEqual([]);
  });
});
