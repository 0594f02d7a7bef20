import { evictDurableObject, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { unwrap } from "../../core/errors.ts";
import { newProjectId } from "../../core/ids.ts";
import { SECRET_MAX_BYTES, SECRETS_MAX_COUNT } from "../../core/limits.ts";
import { Placement } from "../../core/placement.ts";
import type { Env } from "../../durable-objects/env.ts";
import { TOKENS_MAX_COUNT } from "../../durable-objects/project/holders.ts";

const actor = { id: "tester" };

async function newProject() {
  const placement = new Placement(env as Env, newProjectId("enam"));
  await placement.project().create({ organizationId: "org", isOperator: false, name: "test", shards: 2 });
  return placement;
}

test("asking for a project that does not exist stores nothing", async () => {
  const project = new Placement(env as Env, newProjectId("enam")).project();
  expect(await project.routing(0)).toBeUndefined();
  const tables = await runInDurableObject(project, (_, { storage }) =>
    storage.sql.exec("SELECT name FROM sqlite_master").toArray(),
  );
  expect(tables).toEqual([]);
});

test("once a change is acknowledged, every shard turns away starts made before it", async () => {
  const placement = await newProject();
  const version = Number((await placement.project().routing(0))?.version);
  unwrap(await placement.project().setSecrets([{ name: "KEY", value: "value" }], actor));
  for (const index of [0, 1]) {
    await evictDurableObject(placement.shard(index));
    const start = (atVersion: number) =>
      placement.shard(index).start({ slot: index, runs: [], onConflict: "ignore" }, atVersion);
    expect(unwrap(await start(version))).toBe("stale");
    expect(unwrap(await start(version + 1))).toMatchObject({ runIds: [] });
  }
  expect(await placement.project().routing(version + 1)).toBeUndefined();
});

test("a project holds its limit of the largest secrets, and one more changes nothing", async () => {
  const project = (await newProject()).project();
  for (let index = 0; index < SECRETS_MAX_COUNT; index++)
    unwrap(await project.setSecrets([{ name: `KEY_${index}`, value: "x".repeat(SECRET_MAX_BYTES) }], actor));
  expect(await project.setSecrets([{ name: "ONE_MORE", value: "x" }], actor)).toMatchObject({
    refusal: { code: "too_large" },
  });
  unwrap(await project.setSecrets([{ name: "KEY_0", value: "replaced" }], actor));
  expect(await project.listSecrets()).toHaveLength(SECRETS_MAX_COUNT);
});

test("at the limit of tokens, those that have expired make room, and no others", async () => {
  const project = (await newProject()).project();
  await runInDurableObject(project, (_, { storage }) => {
    storage.sql.exec(
      `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
       INSERT INTO tokens (id, hash, token) SELECT n, n, json_object('expiresAt',
         CASE n WHEN 1 THEN '2020-01-01T00:00:00.000Z' WHEN 2 THEN '2040-01-01T00:00:00.000Z' END) FROM numbers`,
      TOKENS_MAX_COUNT,
    );
  });
  const token = { name: "new", roles: [], grants: {}, externalUserId: null, createdBy: actor.id, expiresAt: null };
  const add = (id: string) => project.addToken({ ...token, id, createdAt: "2030-01-01T00:00:00.000Z" }, id, actor);
  expect((await add("first")).refusal).toBeUndefined();
  expect((await add("second")).refusal).toMatchObject({ code: "too_large" });
});
