// biome-ignore-all lint/suspicious/noExplicitAny: These are authors' callbacks, of any shape.
import { describe, expect, test } from "vitest";
import { BatchShard, bucket, counting, limited, range, useStep } from "../../../test/support/batch-host.ts";
import { SKIPPED_ITEM } from "../../bundle.ts";
import { MIB } from "../../limits.ts";
import { fatal } from "../settings.ts";
import { BACKLOG_MAX_ITEMS } from "./batch.ts";

const echo = ({ item }: any) => item;

function recordingSink(more: object = {}) {
  const chunks: any[] = [];
  const sink = {
    writeBatch({ chunkKey, records }: any) {
      chunks.push({ chunkKey, records });
      return { acknowledgedKeys: records.map(({ key }: any) => key) };
    },
    finalize: ({ summary }: any) => summary.total,
    ...more,
  };
  return { chunks, sink, records: () => chunks.flatMap(({ records }) => records) };
}

function sourceOf(readPage: (call: any) => unknown, more: object = {}) {
  return () => ({ source: { initialize: () => ({ snapshot: 1 }), readPage, ...more }, config: 2 });
}

describe("a batch", () => {
  test("gives every kind of outcome to its sink, in chunks of 100 in source order", async () => {
    const shard = new BatchShard();
    const { sink, chunks, records } = recordingSink();
    let [running, mostRunning] = [0, 0];
    const process = async ({ item, context }: any) => {
      mostRunning = Math.max(mostRunning, ++running);
      await shard.sleep((item * 7) % 13);
      running--;
      if (item === 1) throw Object.assign(new Error("no hunter2"), { code: "E_NO" });
      if (item === 2) throw { [SKIPPED_ITEM]: { reason: "old" } };
      if (item === 3 && context.attempt < 3) throw new Error("again");
      if (item === 4) throw fatal(new Error("never"));
      return item === 5 ? new Map() : item === 6 ? undefined : item;
    };
    const summary = { total: 250, succeeded: 246, failed: 3, skipped: 1 };
    expect(await shard.run({ source: counting(250), process, sink, concurrency: 7 })).toEqual({
      summary,
      artifact: 250,
    });
    expect(mostRunning).toBe(7);
    expect(chunks.map(({ records }) => records.length)).toEqual([100, 100, 50]);
    expect(records().map(({ ordinal }) => ordinal)).toEqual(range(250));
    expect(
      records()
        .slice(1, 7)
        .map(({ attempt, outcome }) => [attempt, outcome]),
    ).toStrictEqual([
      [5, { key: "k1", status: "failed", error: { message: "no ***", code: "E_NO" } }],
      [1, { key: "k2", status: "skipped", reason: "old" }],
      [3, { key: "k3", status: "succeeded", result: 3 }],
      [1, { key: "k4", status: "failed", error: { message: "never" } }],
      [5, { key: "k5", status: "failed", error: { message: "result is a Map, which a JSON value cannot be." } }],
      [1, { key: "k6", status: "succeeded", result: null }],
    ]);
    expect(shard.progress).toEqual({ ...summary, estimatedCount: 250 });
    expect([...shard.records.keys()].filter((name) => /^(items|notes|settled)/.test(name))).toEqual([]);
  });

  test("of no items still finalizes its sink", async () => {
    const summary = { total: 0, succeeded: 0, failed: 0, skipped: 0 };
    const options = { source: counting(0), process: echo };
    expect(await new BatchShard().run(options)).toStrictEqual({ summary });
    expect(await new BatchShard().run({ ...options, sink: recordingSink().sink })).toEqual({ summary, artifact: 0 });
  });

  test("of 2,000 quick items takes two writes", async () => {
    const shard = new BatchShard();
    await shard.run({ source: counting(2000), process: echo, sink: recordingSink().sink, concurrency: 100 });
    expect(shard.calls.map(({ type }) => type)).toEqual(["write", "write"]);
  });

  test("takes null for a cursor, and the first of repeated keys across pages and leases", async () => {
    const shard = new BatchShard();
    const { sink, records } = recordingSink();
    const cursors: unknown[] = [];
    const source = sourceOf(async ({ cursor, config, snapshot }) => {
      cursors.push(cursor);
      shard.askToYield();
      const keys = cursor === undefined ? ["a", "b", "a"] : cursor === null ? ["b", "c"] : ["a", "c", "d"];
      const items = keys.map((key, index) => ({ key, value: [cursors.length, index, config, snapshot].join("") }));
      return { items, nextCursor: cursor === undefined ? null : "last", done: cursor === "last" };
    });
    await shard.run({ source, process: echo, sink });
    expect(cursors).toEqual([undefined, null, "last"]);
    expect(records().map(({ key, outcome }) => key + outcome.result)).toEqual(["a1021", "b1121", "c2121", "d3221"]);
    expect(shard.endings.length).toBeGreaterThan(1);
  });

  test("goes on past a slow item, until the backlog is high", async () => {
    const shard = new BatchShard();
    let [started, startedMeanwhile] = [0, 0];
    const process = async ({ item }: any) => {
      started++;
      if (item > 0) return;
      await shard.sleep(60_000);
      startedMeanwhile = started;
    };
    const { summary } = await shard.run({ source: counting(BACKLOG_MAX_ITEMS + 1000), process });
    expect([startedMeanwhile, summary.succeeded]).toEqual([BACKLOG_MAX_ITEMS, BACKLOG_MAX_ITEMS + 1000]);
  });

  test("times an item out, aborts its signal, and drops its late result", async () => {
    const shard = new BatchShard();
    const reasons: string[] = [];
    const process = async ({ context }: any) => {
      context.signal.onabort = () => reasons.push(context.signal.reason.name);
      await shard.sleep(context.attempt === 1 ? 1500 : 900);
      return context.attempt;
    };
    await shard.run({ source: counting(1), process, timeout: "1s", retry: { backoff: { initial: "0s" } } });
    expect([reasons, shard.history]).toEqual([["TimeoutError"], [[0, "k0", 2, 0, 2]]]);
  });

  test("suspends through a long backoff, and does not run an item's finished calls again", async () => {
    const shard = new BatchShard();
    const ran: string[] = [];
    const note = useStep("note", async (text: string) => ran.push(text));
    const outer = useStep("outer", async (_context: unknown) => void (await note("same")));
    const process = async ({ context }: any) => {
      const before = [await outer(context), await note("other")];
      if (context.attempt < 3) throw new Error("later");
      return [before[0] === undefined, before[1], await note("same"), await note("same")];
    };
    const startedMs = shard.nowMs;
    await shard.run({ source: counting(1), process, retry: { backoff: { initial: "1h" } } });
    expect(ran).toEqual(["same", "other", "same", "same"]);
    expect(shard.history).toEqual([[0, "k0", 3, 0, [true, 2, 3, 4]]]);
    expect(shard.endings.map(({ type }) => type)).toEqual(["suspended", "suspended", "returned"]);
    expect(Math.floor((shard.nowMs - startedMs) / 3_600_000)).toBe(3);
  });

  test("that is asked to yield finishes what is in flight, and runs nothing twice", async () => {
    const shard = new BatchShard();
    const ran: number[] = [];
    const process = async ({ item }: any) => {
      if (ran.push(item) % 70 === 0) shard.askToYield();
      await shard.sleep(5 + (item % 7));
    };
    await shard.run({ source: counting(500), process, sink: recordingSink().sink });
    expect(ran).toEqual(range(500));
    expect(shard.endings.length).toBeGreaterThan(3);
    expect(shard.endings[0]).toEqual({ type: "suspended" });
  });

  test("starts no more items while its outcomes cannot be saved", async () => {
    const shard = new BatchShard();
    shard.writeMs = 60_000;
    let started = 0;
    const startedByWrite: number[] = [];
    shard.onWrite = () => startedByWrite.push(started);
    await shard.run({ source: counting(100), process: () => shard.sleep(100 + 0 * started++) });
    expect(startedByWrite[0]).toBe(30);
  });
});

describe("after kills at random points", () => {
  const cases = range(24).map((seed) => ({ seed, isLarge: seed % 6 === 5, hasPolicy: seed % 2 === 1 && seed !== 11 }));
  test.each(cases)("a batch is exact (%o)", async ({ seed, isLarge, hasPolicy }) => {
    let state = seed + 1;
    const random = () => {
      state = (state * 48271) % 2147483647;
      return state / 2147483647;
    };
    const shard = new BatchShard();
    const count = isLarge ? 230 : 730;
    const padding = isLarge ? "é".repeat(30_000) : "";
    shard.onWrite = () => {
      if (random() < 0.04) shard.kill();
      else if (random() < 0.03) shard.askToYield();
    };
    const source = sourceOf(({ cursor = 0 }) => {
      const indexes = range(Math.min(count, cursor + 90)).slice(Math.max(0, cursor - 20));
      const items = indexes.map((index) => ({ key: `k${index}`, value: { index, padding } }));
      return { items, nextCursor: cursor + 90, done: cursor + 90 >= count };
    });
    const problems: string[] = [];
    const isDurable = (ordinal: number) => ordinal <= (shard.pages.at(-1)?.lastOrdinal ?? -1);
    const process = async ({ item: { index }, context }: any) => {
      if (isDurable(index)) problems.push(`${index} ran again`);
      await shard.sleep(Math.floor(random() * 6));
      if (index % 50 === 0 || (context.attempt < 3 && random() < 0.1)) throw new Error("no");
      return [random(), padding];
    };
    const written = new Map<string, string>();
    const sink = {
      initialize: () => [],
      async writeBatch({ chunkKey, records, state }: any) {
        const text = JSON.stringify(records);
        if ((written.get(chunkKey) ?? text) !== text) problems.push(`${chunkKey} changed`);
        if (!isDurable(records.at(-1).ordinal)) problems.push(`${chunkKey} was not durable`);
        written.set(chunkKey, text);
        await shard.sleep(3);
        if (random() < 0.2) shard.kill();
        const keys = records.map(({ key }: any) => key);
        return { acknowledgedKeys: keys, state: [...state, ...keys] };
      },
      finalize: ({ state }: any) => state,
    };
    const failurePolicy = hasPolicy ? { mode: "continue", maxFailures: 99 } : undefined;
    const retry = { maxAttempts: 3, backoff: { initial: seed % 3 ? "10ms" : "10s" } };
    const failed = Math.ceil(count / 50);
    expect(await shard.run({ source, process, sink, retry, failurePolicy, concurrency: 20 })).toEqual({
      summary: { total: count, succeeded: count - failed, failed, skipped: 0 },
      artifact: range(count).map((index) => `k${index}`),
    });
    expect(problems).toEqual([]);
    expect(shard.history.map(([ordinal, key]) => [ordinal, key])).toEqual(range(count).map((at) => [at, `k${at}`]));
    expect(shard.endings).toContainEqual({ type: "killed" });
  });
});

describe("a failure policy", () => {
  test.each([
    [{ mode: "fail_fast" }, '1 failed item. Item "k150" failed with: no'],
    [{ mode: "continue", maxFailures: 2 }, '3 failed items. Item "k450"'],
  ])("%o stops the batch, which never calls its sink", async (failurePolicy, message) => {
    const shard = new BatchShard();
    const called: string[] = [];
    const { sink, chunks } = recordingSink({ initialize: () => called.push("initialize") });
    const process = async ({ item }: any) => {
      called.push("process");
      await shard.sleep(1);
      if (item === 20) throw new Error("waits for its retry");
      if (item > 0 && item % 150 === 0) throw fatal(new Error("no"));
    };
    const options = { source: counting(1000), process, sink, failurePolicy };
    await expect(shard.run(options)).rejects.toThrow(message);
    const calls = called.length;
    expect(calls).toBeLessThan(470);
    expect(shard.history).toHaveLength(calls - 1);
    // As when the report of the failure was lost.
    await expect(shard.run(options)).rejects.toThrow(message);
    expect([chunks, called.includes("initialize"), called.length, shard.history.length]).toEqual([
      [],
      false,
      calls,
      calls - 1,
    ]);
  });
});

describe("a source and a sink", () => {
  test("keep count of their attempts across suspensions", async () => {
    const shard = new BatchShard();
    const attempts: number[] = [];
    const readPage = ({ context }: any) => {
      if (attempts.push(context.attempt) === 2) return limited(60_000);
      throw new Error("down");
    };
    const source = sourceOf(readPage, { retry: { maxAttempts: 3, backoff: { initial: "1m" } }, rateLimits: [bucket] });
    await expect(shard.run({ source, process: echo })).rejects.toThrow("down");
    expect([attempts, shard.endings.length]).toEqual([[1, 2, 2, 3], 3]);
    expect(shard.calls.filter(({ type }) => type === "block")).toMatchObject([{ retryAfterMs: 60_000 }]);
  });

  test("write chunks at once only without state, and again after a timeout", async () => {
    for (const [state, expected] of [
      [undefined, 3],
      [1, 1],
    ]) {
      const shard = new BatchShard();
      let [writing, most] = [0, 0];
      const writeBatch = async ({ records, context }: any) => {
        if (records[0].ordinal === 200 && context.attempt === 1) await new Promise(() => {});
        most = Math.max(most, ++writing);
        await shard.sleep(50 - records[0].ordinal / 100);
        writing--;
        return { acknowledgedKeys: records.map(({ key }: any) => key).reverse(), state };
      };
      const { sink } = recordingSink({ writeBatch, concurrency: 4, timeout: "1s" });
      expect(await shard.run({ source: counting(950), process: echo, sink })).toMatchObject({ artifact: 950 });
      expect(most).toBe(expected);
    }
  });

  const page = (items: unknown, more = {}) => ({ source: sourceOf(() => ({ items, done: true, ...more })) });
  const writing = (reply: unknown) => ({ sink: recordingSink({ writeBatch: () => reply }).sink });
  test.each<[string, object]>([
    ["must give {source, config}", { source: () => null }],
    ["source.initialize must give", { source: sourceOf(echo, { initialize: () => {} }) }],
    ["source.readPage must give", page(undefined)],
    ["items[0].key must be text", page([{ key: 1 }])],
    ["items[1].key must be text", page([{ key: "a" }, null])],
    ['item "a": value.at is NaN', page([{ key: "a", value: { at: Number.NaN } }])],
    ["value is too large", page([{ key: "a", value: "x".repeat(4 * MIB) }])],
    ["no nextCursor", page([], { done: false })],
    ["the same cursor and no new item", page([{ key: "a" }], { done: false, nextCursor: 1 })],
    ["nextCursor is too large", page([], { done: false, nextCursor: "x".repeat(MIB) })],
    ["must give {acknowledgedKeys", writing(undefined)],
    ['"k1" is missing', writing({ acknowledgedKeys: ["k0", "k0"] })],
    ["it gave 3 for 2 records", writing({ acknowledgedKeys: ["k0", "k1", "k2"] })],
    ["state is a Set", writing({ acknowledgedKeys: ["k0", "k1"], state: new Set() })],
    ["defineBatch.concurrency", { concurrency: 0 }],
    ["rateLimits[0].capacity", { rateLimits: [{ ...bucket, capacity: -1 }] }],
  ])("fail the batch with: %s", async (message, options) => {
    await expect(new BatchShard().run({ source: counting(2), process: echo, ...options })).rejects.toThrow(message);
  });
});

describe("rate limits", () => {
  test("are reserved for several items at once, and a long wait suspends", async () => {
    const shard = new BatchShard();
    let [granted, ran, asked] = [0, 0, 0];
    shard.reserve = (buckets) => {
      if (++asked === 3) return 60_000;
      granted += buckets[0]?.cost ?? 0;
      return 0;
    };
    const rateLimits = [{ ...bucket, cost: 2, partitionKey: ({ input, caller }: any) => input + caller.id }];
    await shard.run(
      {
        source: counting(40),
        process: () => void expect(2 * ++ran).toBeLessThanOrEqual(granted),
        rateLimits,
        retry: { maxAttempts: 1 },
      },
      "to-",
    );
    expect([granted, shard.progress?.failed, shard.endings.length]).toEqual([80, 0, 2]);
    expect(shard.calls.find(({ type }) => type === "reserve")).toMatchObject({
      buckets: [{ partitionKey: "to-ada", cost: 10 }],
    });
  });

  test("rateLimited blocks the buckets once, and uses no retry", async () => {
    const shard = new BatchShard();
    const untilMs = shard.nowMs + 60_000;
    const process = () => (shard.nowMs < untilMs ? limited(60_000) : "ok");
    await shard.run({ source: counting(30), process, rateLimits: [bucket], retry: { maxAttempts: 1 } });
    expect(shard.history).toEqual(range(30).map((at) => [at, `k${at}`, 1, 0, "ok"]));
    expect(shard.calls.filter(({ type }) => type === "block")).toHaveLength(1);
  });
});

describe("history", () => {
  test("masks and cuts results, and the sink gets them whole", async () => {
    const shard = new BatchShard();
    const { sink, records } = recordingSink();
    const values = ["hunter2", "\0".repeat(600_000), "\t\n\ud800"];
    await shard.run({ source: counting(3, (at) => values[at]), process: echo, sink });
    expect(records().map(({ outcome }) => outcome.result)).toEqual(values);
    const cutText = expect.stringMatching(/^.{1024}…$/);
    expect(shard.history.map((row) => row.slice(3))).toEqual([
      [3, '"***"'],
      [3, cutText],
      [0, values[2]],
    ]);
  });

  test("keeps failed items' values for a retry, which says so of one that was too large", async () => {
    const first = new BatchShard();
    const valueAt = (at: number) => ({ at, text: '"'.repeat(at === 0 ? 150_000 : at % 100 ? 1 : 100_000) });
    const process = ({ item }: any) => (item.at % 50 ? null : Promise.reject(fatal(new Error("\0".repeat(9000)))));
    await first.run({ source: counting(1000, valueAt), process });
    const retry = new BatchShard();
    retry.retriedPages = first.pages;
    const { sink, records } = recordingSink();
    const yielding = ({ item }: any) => {
      retry.askToYield();
      return item;
    };
    const { summary } = await retry.run({ source: () => expect.unreachable(), process: yielding, sink });
    expect(summary).toEqual({ total: 20, succeeded: 19, failed: 1, skipped: 0 });
    const [tooLarge, ...others] = records().map(({ outcome }) => outcome);
    expect(tooLarge.error.message).toContain("history keeps no value over 200 KiB");
    expect(others.map(({ result }) => result)).toEqual(range(19).map((at) => valueAt(50 * (at + 1))));
  });
});
