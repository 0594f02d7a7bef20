import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import type { NewRun } from "../../core/engine/run.ts";
import { newId, newProjectId } from "../../core/ids.ts";
import { Placement } from "../../core/placement.ts";
import type { Env } from "../../durable-objects/env.ts";
import { Meter } from "../../durable-objects/runs/meter.ts";

afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

/** Shard 0 is the holder's home. Its runs wait out a long debounce, and so need no sandbox. */
async function newHolder(perDay: number) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2100-01-31T12:00:00Z") });
  const placement = new Placement(env as Env, newProjectId("enam"));
  await placement.project().create({ organizationId: newId("org"), isOperator: false, name: "test", shards: 2 });
  const plan = { id: "dep", commitSha: "sha", workflows: [{ name: "idle", steps: [], debounce: { periodMs: 1e12 } }] };
  const caller: NewRun["caller"] = { kind: "token", id: "tok", externalUserId: null, roles: [], grants: {} };
  const metered = { holderId: "tok", limits: { perMinute: null, perDay, perMonth: null }, homeShard: 0 };
  const run = { workflowName: "idle", deploymentId: "dep", source: "api", caller, input: "null" } as const;
  return {
    shard: (index: number) => placement.shard(index),
    used: async () => (await placement.shard(0).tally(metered)).today,
    /** Tells how many of them were taken. */
    async start(shard: number, count: number) {
      const starts = Array.from({ length: count }, () =>
        placement.shard(shard).start({ slot: shard, runs: [{ ...run, debounceKey: newId("key") }], plan, metered }, 1),
      );
      const refusals = (await Promise.all(starts)).flatMap(({ refusal }) => refusal ?? []);
      for (const refusal of refusals) expect(refusal.details).toMatchObject({ limit: "perDay" });
      return count - refusals.length;
    },
  };
}

test("two shards share one quota, borrow in blocks, and give back what they did not use", async () => {
  const holder = await newHolder(500);
  const lend = vi.spyOn(Meter.prototype, "lend");
  expect(await holder.start(1, 100)).toBe(100);
  expect(lend.mock.calls.length).toBeGreaterThan(0);
  expect(lend.mock.calls.length).toBeLessThan(15);
  expect(await holder.used()).toBeGreaterThan(100);
  await runDurableObjectAlarm(holder.shard(1));
  await expect.poll(holder.used).toBe(100);
  expect(await holder.start(0, 380)).toBe(380);
  const [atHome, elsewhere] = await Promise.all([holder.start(0, 15), holder.start(1, 15)]);
  expect(atHome + elsewhere).toBe(20);
});

test("a tally outlives a reset once the alarm has stored it, and those of past months are dropped", async () => {
  const holder = await newHolder(3);
  expect(await holder.start(0, 2)).toBe(2);
  await runDurableObjectAlarm(holder.shard(0));
  await runInDurableObject(holder.shard(0), (_, state) => state.abort()).catch(() => {});
  expect(await holder.start(0, 2)).toBe(1);
  vi.setSystemTime(Date.parse("2100-02-01T00:00:00Z"));
  expect(await holder.start(0, 4)).toBe(3);
  await runDurableObjectAlarm(holder.shard(0));
  const stored = await runInDurableObject(holder.shard(0), (_, { storage }) => [
    ...storage.kv.list({ prefix: "tally/" }),
  ]);
  expect(stored).toMatchObject([["tally/2100-02/tok", { today: 3, thisMonth: 3 }]]);
});
