// biome-ignore-all lint/suspicious/noExplicitAny: These are authors' callbacks, of any shape.
import { describe, expect, test } from "vitest";
import { BatchShard, batchStep, bucket, counting, limited, range } from "../../../test/support/batch-host.ts";

describe("a batch step", () => {
  const succeed = ({ key, value }: any) => ({ key, status: "succeeded", result: value });
  function joining(batch: object, more: object = {}) {
    const groups: any[][] = [];
    const run = ({ items }: any) => {
      groups.push(items.map(({ value }: any) => value));
      return items.map(succeed).reverse();
    };
    return { groups, step: batchStep({ batch: { maxItems: 4, maxWaitMs: 50, ...batch }, run, ...more }) };
  }

  test.each<[object, object, number[][]]>([
    [
      {},
      {},
      [
        [0, 1, 2, 3],
        [4, 5],
      ],
    ],
    [
      {},
      { partitionBy: (value: number) => ({ odd: value % 2 }) },
      [
        [0, 2, 4],
        [1, 3, 5],
      ],
    ],
    [
      { maxBytes: 3 },
      {},
      [
        [0, 1, 2],
        [3, 4, 5],
      ],
    ],
    [
      { rateLimits: [{ ...bucket, costPerItem: 20 }] },
      {},
      [
        [0, 1],
        [2, 3],
        [4, 5],
      ],
    ],
  ])("joins calls under %j %o", async (batch, more, expected) => {
    const shard = new BatchShard();
    const { step, groups } = joining(batch, more);
    await shard.run({ source: counting(6), process: ({ item }: any) => step(item) });
    expect(groups).toEqual(expected);
    expect(shard.history.map((row) => row[4])).toEqual(range(6));
  });

  test("waits maxWaitMs for others, and keeps one item's calls apart", async () => {
    const shard = new BatchShard();
    const { step, groups } = joining({});
    const process = async ({ item }: any) => {
      await shard.sleep(item * 40);
      return Promise.all([step(item), step(item + 10)]);
    };
    await shard.run({ source: counting(3), process });
    expect(groups).toEqual([[0, 1], [10, 11], [2], [12]]);
  });

  test("is called again only for retryable failures", async () => {
    const shard = new BatchShard();
    const sent: string[] = [];
    const outcomeOf = ({ key, value, attempt }: any) => {
      sent.push(`${key}.${attempt}`);
      if (value === 0) return { key, status: "failed", error: { message: "bad", code: "c", details: [1] } };
      if (value === 1 && attempt === 1) return { key, status: "failed", error: { message: "busy", retryable: true } };
      return value === 2 ? { key, status: "skipped" } : succeed({ key, value });
    };
    const step = batchStep({ batch: { maxItems: 9, maxWaitMs: 5 }, run: ({ items }: any) => items.map(outcomeOf) });
    const process = async ({ item, context }: any) => {
      const result = await step(item);
      if (item === 3 && context.attempt === 1) throw new Error("afterwards");
      return result;
    };
    await shard.run({ source: counting(4), process, retry: { backoff: { initial: "1h" } } });
    expect(sent).toEqual(["k0.1", "k1.1", "k2.1", "k3.1", "k1.2"]);
    expect(shard.history.map((row) => row.slice(2, 5))).toEqual([
      [1, 1, { message: "bad", code: "c", details: [1] }],
      [2, 0, 1],
      [1, 2, null],
      [2, 0, 3],
    ]);
  });

  test("puts its items off through a long wait for its budget, or for rateLimited", async () => {
    const shard = new BatchShard();
    let [asked, runs] = [0, 0];
    shard.reserve = () => [100, 60_000][asked++] ?? 0;
    const run = ({ items }: any) => (runs++ === 0 ? limited(30_000) : items.map(succeed));
    const step = batchStep({ batch: { maxItems: 9, maxWaitMs: 5, rateLimits: [{ ...bucket, costPerItem: 2 }] }, run });
    await shard.run({ source: counting(3), process: ({ item }: any) => step(item), retry: { maxAttempts: 1 } });
    expect([shard.progress?.succeeded, shard.endings.length]).toEqual([3, 3]);
    expect(shard.calls.filter(({ type }) => type === "block")).toMatchObject([{ buckets: [{ cost: 6 }] }]);
  });

  test.each<[string, unknown]>([
    ["must give an array", null],
    ['"k1" is missing', [{ key: "k0" }]],
    ['"k0" is repeated', [{ key: "k0" }, { key: "k0" }]],
    ['"x" is unknown', [{ key: "x" }]],
    ["status must be", [{ key: "k0" }, { key: "k1" }]],
    ["needs error", range(2).map((at) => ({ key: `k${at}`, status: "failed" }))],
  ])("fails its items at once with: %s", async (message, outcomes) => {
    const shard = new BatchShard();
    const { step } = joining({}, { run: () => outcomes });
    await shard.run({ source: counting(2), process: ({ item }: any) => step(item) });
    const failure = [1, 1, { message: expect.stringContaining(message) }];
    expect(shard.history.map((row) => row.slice(2, 5))).toEqual([failure, failure]);
  });
});
