// The engine on real SQLite, at the sizes where Cloudflare's limits on rows and parameters would bite.
import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { dispatch, WORKFLOW_LEASES_MAX_COUNT } from "../../core/engine/dispatch.ts";
import type { RunEvent } from "../../core/engine/events.ts";
import { Shard } from "../../core/engine/shard.ts";
import { type StartRequest, startRuns } from "../../core/engine/starts.ts";
import { newProjectId, runIdSource } from "../../core/ids.ts";
import { INLINE_VALUE_MAX_BYTES, RECEIPT_LIFETIME_MS, TRACE_TEXT_MAX_CHARACTERS } from "../../core/limits.ts";
import { Placement } from "../../core/placement.ts";
import type { Env } from "../../durable-objects/env.ts";
import { History } from "../../durable-objects/runs/history.ts";
import type { Parcel } from "../../durable-objects/runs/history-writer.ts";
import { Journal } from "../../durable-objects/runs/journal.ts";
import { Plans } from "../../durable-objects/runs/plans.ts";
import { RunStore } from "../../durable-objects/runs/store.ts";

const step = {
  kind: "boundary" as const,
  fingerprint: "",
  timeoutMs: 1000,
  retry: { maxAttempts: 2, initialMs: 50, multiplier: 2 },
};
const deployment = (id: string) => ({ id, commitSha: id, workflows: [{ name: "two", steps: [step, step] }] });
const caller = { kind: "member" as const, id: "member", externalUserId: null, roles: [], grants: {} };

function request(input: string, more: Partial<StartRequest> = {}): StartRequest {
  return {
    slot: 0,
    onConflict: "ignore",
    runs: [{ workflowName: "two", deploymentId: "first", source: "api", caller, input }],
    ...more,
  };
}

/** All that a shard keeps in memory is made anew, as after a reset. */
function open(storage: DurableObjectStorage) {
  const plans = new Plans(storage);
  plans.update({ version: 1, organizationId: "org", shardCount: 1, deployments: [deployment("first")] }, []);
  const journal = new Journal(storage.sql);
  const store = new RunStore(storage.sql, plans, journal);
  const shard = new Shard(store, runIdSource());
  function commit<Result>(work: () => Result, nowMs = 0) {
    return storage.transactionSync(() => {
      const result = work();
      dispatch(shard, nowMs);
      store.finish();
      return result;
    });
  }
  const reportAll = (event: (epoch: number) => RunEvent) =>
    commit(() => {
      for (const { id, epoch } of [...store.leased.values()]) shard.apply(id, event(epoch), 0);
    });
  const count = (table: string) => storage.sql.exec(`SELECT count(*) AS count FROM ${table}`).one().count;
  return { plans, journal, store, shard, commit, reportAll, count };
}

const withStorage = (work: (storage: DurableObjectStorage) => unknown) =>
  runInDurableObject(new Placement(env as Env, newProjectId("enam")).shard(0), (_, { storage }) => work(storage));

test("a backlog is leased oldest first, within the limit, across resets, and leaves for history", () =>
  withStorage(async (storage) => {
    let world = open(storage);
    const ids = world.commit(() =>
      Array.from({ length: 1200 }, (_, index) => startRuns(world.shard, request(`${index}`), index).runIds[0]),
    );
    expect([...world.store.leased.keys()]).toEqual(ids.slice(0, WORKFLOW_LEASES_MAX_COUNT));
    for (let round = 0; round < 6; round++) {
      world = open(storage);
      expect(world.store.leased.size).toBe(
        round < 4 ? WORKFLOW_LEASES_MAX_COUNT : 1200 - 2 * WORKFLOW_LEASES_MAX_COUNT,
      );
      world.reportAll((epoch) => ({ type: "succeeded", epoch, result: "1" }));
    }
    expect([world.store.leased.size, world.store.hasBacklog]).toEqual([0, false]);

    const parcels: Parcel[] = [];
    await new History(world.journal, world.store, async (batch) => void parcels.push(...batch)).flush();
    expect(new Set(parcels.filter(({ run }) => run?.status === "completed").map(({ runId }) => runId)).size).toBe(1200);
    expect(parcels.flatMap(({ lines }) => lines)).toHaveLength(2400);
    expect([world.count("runs"), world.count("journal")]).toEqual([0, 0]);
  }));

test("the largest values and traces stay within a row, and bound the work in flight", () =>
  withStorage(async (storage) => {
    const world = open(storage);
    const largest = JSON.stringify('"'.repeat(INLINE_VALUE_MAX_BYTES / 2 - 1));
    world.commit(() => Array.from({ length: 250 }, () => startRuns(world.shard, request(largest), 0)));
    const inFlight = world.store.leased.size;
    expect(inFlight).toBeLessThan(250);
    const entries = Array(4).fill({
      type: "log",
      atMs: 0,
      level: "info",
      text: "€\0".repeat(TRACE_TEXT_MAX_CHARACTERS / 2),
    });
    world.reportAll((epoch) => ({ type: "traced", epoch, from: 0, entries }));

    const sizes: number[] = [];
    let delivered = 0;
    await new History(world.journal, world.store, async (batch) => {
      sizes.push(batch.length);
      delivered += batch.flatMap((parcel) => parcel.lines).length;
    }).flush();
    expect(delivered).toBe(inFlight * 4);
    expect(Math.max(...sizes)).toBeLessThan(20);
  }));

test("history that fails loses nothing, and a refused run comes back for another try", () =>
  withStorage(async (storage) => {
    const world = open(storage);
    const [refusedId] = world.commit(() =>
      ["1", "2", "3"].map((input) => startRuns(world.shard, request(input), 0).runIds[0]),
    );
    world.reportAll((epoch) => ({ type: "failed", epoch, error: { name: "Error", message: "no" }, fatal: true }));
    const flush = (write: (parcels: Parcel[]) => void) =>
      new History(world.journal, world.store, async (batch) => write(batch)).flush();

    await expect(flush(() => expect.unreachable("the database is away"))).rejects.toThrow("away");
    expect(world.journal.isEmpty).toBe(false);
    await flush((parcels) => {
      if (parcels.some(({ runId }) => runId === refusedId))
        throw Object.assign(new Error("refused"), { code: "23514" });
    });
    expect([world.count("runs"), world.journal.isEmpty]).toEqual([1, true]);

    world.journal.requeueDue(Number(world.journal.nextRetryAtMs()));
    await flush((parcels) =>
      expect(parcels).toMatchObject([{ runId: refusedId, lines: [["log", "1", expect.stringContaining("failed")]] }]),
    );
    expect([world.count("runs"), world.count("refused_news")]).toEqual([0, 0]);
  }));

test("a daemon's greeting keeps the leases that it holds, ends the others, and aborts its strays", () =>
  withStorage((storage) => {
    let world = open(storage);
    const [kept = "", lost = ""] = world.commit(() =>
      ["1", "2"].map((input) => startRuns(world.shard, request(input), 0).runIds[0]),
    );
    world = open(storage);
    world.commit(() =>
      world.shard.reconcile(
        [
          { runId: kept, epoch: 1 },
          { runId: "stray", epoch: 4 },
        ],
        0,
      ),
    );
    expect(world.shard.takeCommands()).toMatchObject([
      { type: "abort", runId: "stray" },
      { type: "job", runId: lost, epoch: 2, attempt: 1 },
    ]);
  }));

test("a receipt holds for its lifetime, and a deployment for as long as a run is pinned to it", () =>
  withStorage((storage) => {
    const world = open(storage);
    const start = (nowMs: number) =>
      world.commit(() => startRuns(world.shard, request("1", { receipt: { key: "k", digest: null } }), nowMs));
    const { runIds } = start(0);
    expect(start(RECEIPT_LIFETIME_MS - 1)).toEqual({ runIds, areNew: false });
    expect(start(RECEIPT_LIFETIME_MS).areNew).toBe(true);
    world.store.keys.dropExpiredReceipts(2 * RECEIPT_LIFETIME_MS);
    expect(world.count("receipts")).toBe(0);

    world.plans.update(
      { version: 2, organizationId: "org", shardCount: 1, deployments: [deployment("second")] },
      world.store.deploymentIds(),
    );
    world.plans.update(
      { version: 3, organizationId: "org", shardCount: 1, deployments: [deployment("third")] },
      world.store.deploymentIds(),
    );
    expect(storage.sql.exec("SELECT id FROM deployments ORDER BY id").toArray()).toEqual([
      { id: "first" },
      { id: "third" },
    ]);
  }));

test("the largest records come back whole across their rows, and a retry inherits them", () =>
  withStorage((storage) => {
    const { records } = open(storage).store;
    const large = `{"value":"${"€🚀".repeat(500_000)}"}`;
    const values = ['{"value":0}', large, '{"error":{}}', '{"value":3}'];
    for (const [index, value] of values.entries())
      records.put("old", { name: `\ud800${index}`, sequence: index + 1, value });
    const first = records.read("old", 0, 1000);
    expect([first.records.map(({ value }, index) => value === values[index]), first.hasMore]).toEqual([
      [true, true],
      true,
    ]);

    records.keepUntil("old", 1);
    expect(records.inherit("old", "new")).toBe(4);
    expect(records.read("new", 3, 1000)).toEqual({
      records: [{ name: "\ud8003", sequence: 4, value: values[3] }],
      hasMore: false,
    });
    records.keepUntil("new", 5);
    records.dropExpired(5);
    expect(records.read("new", 0, 1000).records).toEqual([]);
  }));
