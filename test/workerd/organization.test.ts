import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import type { NewRun } from "../../core/engine/run.ts";
import { unwrap } from "../../core/errors.ts";
import { newId, newProjectId } from "../../core/ids.ts";
import { Placement } from "../../core/placement.ts";
import type { TenantPolicy } from "../../core/policy.ts";
import type { Env } from "../../durable-objects/env.ts";

afterEach(() => vi.useRealTimers());

function newOrganization() {
  const organizationId = newId("org");
  const placement = new Placement(env as Env, newProjectId("enam"));
  const organization = () => placement.organization(organizationId);
  const rowsOf = (table: string) =>
    runInDurableObject(organization(), (_, { storage }) => storage.sql.exec(`SELECT * FROM ${table}`).toArray());
  return { organizationId, placement, organization, rowsOf };
}

const slow = { globalKey: "slow", capacity: 2, refillRatePerSecond: 0.0001, cost: 1 };

test("tokens, blocks and overrides outlive a reset, and an overtaken policy changes nothing", async () => {
  const { organization } = newOrganization();
  const blocked = { ...slow, partitionKey: "\0\ud800" };
  await organization().setPolicy({ policy: { rateLimitOverrides: { slow: { capacity: 1 } } }, version: 2 });
  await organization().setPolicy({ policy: {}, version: 1 });
  expect(unwrap(await organization().reserve([slow], false))).toEqual({ waitMs: 0 });
  unwrap(await organization().block([blocked], Number.MAX_SAFE_INTEGER));
  await evictDurableObject(organization());
  expect(unwrap(await organization().reserve([slow], false)).waitMs).toBeGreaterThan(0);
  const { waitMs } = unwrap(await organization().reserve([blocked], false));
  expect(Math.round(waitMs / 3_600_000)).toBe(24);
  expect(await organization().reserve([{ ...slow, cost: 2 }], false)).toMatchObject({
    refusal: { message: expect.stringContaining("operator") },
  });
});

test("buckets that have filled again are dropped, and others stay", async () => {
  const { organization, rowsOf } = newOrganization();
  const partitions = Array.from({ length: 20 }, (_, key) => ({
    ...slow,
    refillRatePerSecond: 1,
    partitionKey: `${key}`,
  }));
  for (const buckets of [partitions, [slow]]) unwrap(await organization().reserve(buckets, false));
  expect(await rowsOf("buckets")).toHaveLength(21);
  vi.setSystemTime(Date.now() + 60_000);
  expect(await runDurableObjectAlarm(organization())).toBe(true);
  expect(await rowsOf("buckets")).toMatchObject([{ key: '["slow",null]' }]);
  vi.setSystemTime(Date.now() + 86_400_000);
  expect(await runDurableObjectAlarm(organization())).toBe(true);
  expect(await rowsOf("buckets")).toEqual([]);
  expect(await runDurableObjectAlarm(organization())).toBe(false);
});

test("a statement from before a shard's reset does not free what it has been granted since", async () => {
  const { organization, rowsOf } = newOrganization();
  const quotas = [{ quota: "project/workflow", limit: 3, keeps: 0, needs: 3, wantsSpare: false }];
  expect(await organization().settle({ shard: "a", serial: [2, 1], quotas })).toMatchObject([{ granted: 3 }]);
  expect(await organization().settle({ shard: "a", serial: [1, 9], quotas: [] })).toBeUndefined();
  expect(await rowsOf("accounts")).toMatchObject([{ held: 3 }]);
  await organization().settle({ shard: "a", serial: [2, 2], quotas: [] });
  expect(await rowsOf("accounts")).toEqual([]);
});

/** Its runs wait out a long debounce, and so stay live with no sandbox. */
async function newProject() {
  const made = newOrganization();
  const { organizationId, placement, organization } = made;
  await placement.project().create({ organizationId, isOperator: false, name: "test", shards: 2 });
  const workflow = { name: "idle", steps: [], debounce: { periodMs: 3_600_000 } };
  const plan = { id: "dep", commitSha: "sha", workflows: [workflow] };
  const caller: NewRun["caller"] = { kind: "member", id: "mem", externalUserId: null, roles: [], grants: {} };
  let version = 0;
  return {
    ...made,
    async setPolicy(policy: TenantPolicy) {
      await placement.project().setPolicy({ policy, version: ++version });
      await organization().setPolicy({ policy, version });
    },
    /** Tells how many of them were taken. */
    async start(shard: number, count: number) {
      const starts = Array.from({ length: count }, () => {
        const run: NewRun = {
          workflowName: "idle",
          deploymentId: "dep",
          source: "api",
          caller,
          input: "null",
          debounceKey: newId("key"),
        };
        return placement.shard(shard).start({ slot: shard, runs: [run], plan }, version + 1);
      });
      const refusals = (await Promise.all(starts)).flatMap(({ refusal }) => refusal?.code ?? []);
      expect(refusals).toEqual(refusals.map(() => "over_limit"));
      return count - refusals.length;
    },
  };
}

test("without a policy the organization is never asked", async () => {
  const project = await newProject();
  expect(await project.start(0, 5)).toBe(5);
  expect(await project.rowsOf("statements")).toEqual([]);
});

test("live runs are allotted in blocks, and the last one is found in a shard that was reset", async () => {
  const project = await newProject();
  expect(await project.start(0, 10)).toBe(10);
  await project.setPolicy({ maxActiveRuns: 200 });
  for (let count = 0; count < 100; count++) expect(await project.start(0, 1)).toBe(1);
  for (const { count } of await project.rowsOf("statements")) expect(count).toBeLessThan(15);
  await runInDurableObject(project.placement.shard(0), (_, state) => state.abort()).catch(() => {});
  expect(await project.start(1, 100)).toBe(90);
  expect(await project.start(0, 1)).toBe(0);
  await project.setPolicy({});
  expect(await project.start(0, 1)).toBe(1);
  await expect.poll(() => project.rowsOf("accounts"), { timeout: 30_000 }).toEqual([]);
});
