import { expect, test } from "vitest";
import type { RateLimitOverrides } from "../policy.ts";
import type { Bucket } from "../protocol/calls.ts";
import { type BucketState, Budgets } from "./budgets.ts";

const START_MS = 1_800_000_000_000;

const bucket = (figures: Partial<Bucket> = {}): Bucket => ({
  globalKey: "mail",
  capacity: 10,
  refillRatePerSecond: 10,
  cost: 1,
  ...figures,
});

function setUp(overrides?: RateLimitOverrides) {
  const store = new Map<string, BucketState>();
  const budgets = new Budgets(store, () => overrides);
  const ask = (buckets: Bucket[], atMs = 0, hasWaited = false) => budgets.reserve(buckets, hasWaited, START_MS + atMs);
  return { store, budgets, ask };
}

interface Caller {
  buckets: Bucket[];
  atMs: number;
}

/** Each caller comes back when it is told to, but up to `lateMs` late. */
function play(callers: Caller[], lateMs: number, { ask } = setUp()) {
  const all = callers.map((caller) => ({ ...caller, calls: 0 }));
  const agenda = all.toSorted((a, b) => a.atMs - b.atMs).reverse();
  let seed = 1;
  for (let caller = agenda.pop(); caller; caller = agenda.pop()) {
    const waitMs = ask(caller.buckets, caller.atMs, caller.calls++ > 0);
    if (waitMs === 0) continue;
    seed = (seed * 48_271) % 2_147_483_647;
    caller.atMs += waitMs + (seed % (lateMs + 1));
    const { atMs } = caller;
    const place = agenda.findIndex((other) => other.atMs <= atMs);
    agenda.splice(place < 0 ? agenda.length : place, 0, caller);
  }
  const served = all.toSorted((a, b) => a.atMs - b.atMs);
  return { all, served, callsEach: all.reduce((total, { calls }) => total + calls, 0) / all.length };
}

/** The most by which any stretch of time was served more than it refilled. */
function largestBurst(served: Caller[], ratePerSecond: number) {
  let [level, largest, lastMs] = [0, 0, 0];
  for (const { atMs, buckets } of served) {
    level = Math.max(0, level - ((atMs - lastMs) * ratePerSecond) / 1000) + Number(buckets[0]?.cost);
    largest = Math.max(largest, level);
    lastMs = atMs;
  }
  return largest;
}

const crowd = (count: number, buckets: Bucket[], atMsOf = (_: number) => 0): Caller[] =>
  Array.from({ length: count }, (_, index) => ({ buckets, atMs: atMsOf(index) }));

test.each([
  { capacity: 10, refillRatePerSecond: 10, lateMs: 0, mostCalls: 2 },
  { capacity: 10, refillRatePerSecond: 10, lateMs: 50, mostCalls: 2.1 },
  { capacity: 500, refillRatePerSecond: 5000, lateMs: 20, mostCalls: 2.1 },
  { capacity: 1, refillRatePerSecond: 10, lateMs: 50, mostCalls: 4 },
])("10,000 waiters are served at the rate, with few calls: %j", ({ lateMs, mostCalls, ...figures }) => {
  const { served, callsEach } = play(crowd(10_000, [bucket(figures)]), lateMs);
  const idealMs = ((10_000 - figures.capacity) / figures.refillRatePerSecond) * 1000;
  expect(largestBurst(served, figures.refillRatePerSecond)).toBeLessThan(figures.capacity + 1e-6);
  expect(callsEach).toBeLessThanOrEqual(mostCalls);
  expect(served.at(-1)?.atMs).toBeLessThan(idealMs * (figures.capacity === 1 ? 1.6 : 1.05));
});

test("newcomers at twice the rate do not overtake those who wait", () => {
  const { all, served } = play(
    crowd(2000, [bucket()], (index) => index * 50),
    20,
  );
  // One who is late for the last place in a queue can lose it to the next.
  expect(Math.max(...served.map((caller, place) => place - all.indexOf(caller)))).toBeLessThanOrEqual(1);
});

test("a caller who needs the whole bucket is served among endless cheap ones who come late", () => {
  const cheap = crowd(3000, [bucket()], (index) => index * 80);
  for (let atMs = 100_000; atMs < 110_000; atMs += 1000) {
    const { all } = play([{ buckets: [bucket({ cost: 10 })], atMs }, ...cheap], 1000);
    expect(all[0]?.calls).toBeLessThanOrEqual(4);
  }
});

test("a block holds for everyone, and its waiters come back spaced", () => {
  const world = setUp();
  world.budgets.block([bucket()], START_MS + 60_000);
  world.budgets.block([bucket()], START_MS + 1000);
  expect(world.ask([bucket({ cost: 0 })])).toBe(60_000);
  expect(world.ask([bucket({ partitionKey: "other" })])).toBe(0);
  const { served, callsEach } = play(crowd(1000, [bucket()]), 0, world);
  expect(served[0]?.atMs).toBeGreaterThanOrEqual(60_000);
  expect(callsEach).toBe(2);
});

test("a queue that a block has made overdue costs one more call each", () => {
  const { ask, budgets } = setUp();
  const waits = crowd(1000, [bucket()]).map(({ buckets }) => ask(buckets));
  budgets.block([bucket()], START_MS + 200_000);
  const second = waits.filter(Boolean).map((atMs) => atMs + ask([bucket()], atMs, true));
  expect(second.map((atMs) => ask([bucket()], atMs, true))).toEqual(second.map(() => 0));
});

test("several buckets are taken all or none, and a slow partition holds up no other", () => {
  const { ask } = setUp();
  const shared = bucket({ capacity: 3 });
  const of = (partitionKey: string) => bucket({ partitionKey, capacity: 1, refillRatePerSecond: 0.001 });
  expect(ask([shared, of("a")])).toBe(0);
  for (let count = 1; count <= 100; count++) expect(ask([shared, of("a")])).toBe(count * 1_000_000);
  expect([ask([shared, of("b")]), ask([shared, of("c")]), ask([shared, of("d")])]).toEqual([0, 0, 100]);
  expect(ask([shared, of("d")], 100, true)).toBe(0);
});

test("a bucket that is named twice costs the sum, and fractions add up", () => {
  const { ask } = setUp();
  const tenth = bucket({ capacity: 1, cost: 0.1 });
  expect([1, 2, 3, 4, 5, 6].map(() => ask([tenth, tenth]))).toEqual([0, 0, 0, 0, 0, 20]);
});

test("of different figures, each caller's capacity and the lowest recent rate hold", () => {
  const { ask } = setUp();
  const fast = bucket({ capacity: 1000, refillRatePerSecond: 100 });
  const slow = bucket({ capacity: 5, refillRatePerSecond: 1 });
  expect(ask([slow])).toBe(0);
  expect(ask([{ ...fast, cost: 999 }])).toBe(0);
  expect(ask([fast])).toBe(1000);
  expect(ask([{ ...fast, cost: 160 }], 60_000)).toBe(1000);
  expect(ask([slow], 60_000, true)).toBe(936_000);
});

test("an override tightens and never loosens", () => {
  const { ask } = setUp({ mail: { capacity: 2, refillRatePerSecond: 1000 } });
  expect([1, 2, 3].map(() => ask([bucket({ partitionKey: "a" })]))).toEqual([0, 0, 100]);
  expect(() => ask([bucket({ cost: 3 })])).toThrow(
    '3 never fits the rate limit "mail", whose capacity is 2. The operator',
  );
  expect(() => ask([bucket({ globalKey: "constructor", cost: 11 })])).toThrow("raise the capacity");
});

test("a queue to which nobody comes back is forgotten", () => {
  const { ask, store } = setUp();
  for (const { buckets } of crowd(10_000, [bucket()])) ask(buckets);
  expect([...store.values()]).toMatchObject([{ forgetAtMs: START_MS + 11_000 }]);
  expect(ask([bucket()], 11_000)).toBe(0);
});

test("a clock that steps back refills nothing twice, and the slowest rate gives a finite wait", () => {
  const { ask } = setUp();
  expect(ask([bucket({ cost: 10 })], 5000)).toBe(0);
  expect(ask([bucket()], 0)).toBe(5100);
  const slowest = bucket({ globalKey: "slowest", capacity: 1, refillRatePerSecond: Number.MIN_VALUE });
  expect([1, 2, 3].map(() => Number.isSafeInteger(ask([slowest])))).toEqual([true, true, true]);
});
