import { expect, test } from "vitest";
import { type Account, Allotment, allot } from "./allotments.ts";

/** Shards that work off jobs under one limit, over a network that delays messages and may lose them. */
function simulate(options: { seed: number; limit: number; backlogs: number[]; faultShare: number }) {
  let { seed } = options;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const counts = { statements: 0, faults: 0, mostUsed: 0 };
  const isFault = () => random() < options.faultShare && ++counts.faults > 0;
  const accounts = new Map<string, Account>();
  const shards = options.backlogs.map((waiting, index) => ({
    name: String(index),
    waiting,
    used: 0,
    doneAtTick: 0,
    allotment: new Allotment(),
    isNotified: false,
    next: undefined as (() => void) | undefined,
  }));

  function send(shard: (typeof shards)[number]) {
    if (shard.isNotified) shard.allotment.dropSpare();
    shard.isNotified = false;
    counts.statements++;
    const statement = shard.allotment.state();
    shard.next = () => {
      const { account, toNotify } = allot(options.limit, [...accounts.values()], shard.name, statement);
      accounts.set(shard.name, account);
      for (const other of shards) if (toNotify.includes(other.name) && !isFault()) other.isNotified = true;
      shard.next = () => {
        shard.next = undefined;
        if (!isFault()) return shard.allotment.accept(statement, account.granted);
        // A reset, which loses the answer and all that the shard remembered.
        shard.allotment = new Allotment();
        shard.isNotified = true;
      };
    };
  }

  for (let tick = 1, restingTicks = 0; restingTicks < 1000; tick++) {
    if (tick > 200_000) throw new Error(`Seed ${options.seed} is stuck.`);
    for (const shard of shards) {
      if (random() < 0.5) shard.next?.();
      for (let left = shard.used; left > 0; left--) if (random() < 0.1) shard.used--;
      const { allotment } = shard;
      const begun = Math.max(0, Math.min(shard.waiting, allotment.allowed - shard.used));
      shard.waiting -= begun;
      shard.used += begun;
      if (shard.used > 0) shard.doneAtTick = tick;
      allotment.observe(shard.used, shard.waiting > 0 ? 2 * shard.used + 1 : shard.used);
      const isAlarm = tick % 200 === 0;
      if (isAlarm) allotment.age();
      if (!shard.next && (shard.isNotified || allotment.hasNews || (isAlarm && allotment.isShort))) send(shard);
    }
    counts.mostUsed = Math.max(
      counts.mostUsed,
      shards.reduce((total, { used }) => total + used, 0),
    );
    if (shards.every(({ used, waiting }) => used + waiting === 0)) restingTicks++;
  }
  return { ...counts, shards, accounts: [...accounts.values()] };
}

test.each([1, 2, 3, 7, 40])("a limit of %d is reached, never passed and given back, whatever is lost", (limit) => {
  for (let seed = 1; seed <= 5; seed++) {
    const world = simulate({ seed, limit, backlogs: [400, 300, 50, 5], faultShare: 0.1 });
    expect(world.faults, `seed ${seed}`).toBeGreaterThan(0);
    expect(world.mostUsed, `seed ${seed}`).toBe(limit);
    expect(
      world.accounts.filter(({ held, needs }) => held + needs > 0),
      `seed ${seed}`,
    ).toEqual([]);
  }
});

test.each([1, 2, 10])("under a limit of %d, a short backlog does not wait for long ones", (limit) => {
  const { shards } = simulate({ seed: 1, limit, backlogs: [500, 500, 500, 20], faultShare: 0 });
  const ends = shards.map(({ doneAtTick }) => doneAtTick);
  expect(Number(ends.pop()) * 5).toBeLessThan(Math.min(...ends));
});

test("a busy shard seldom asks", () => {
  const { statements } = simulate({ seed: 1, limit: 32, backlogs: [10_000, 10_000], faultShare: 0 });
  expect(statements).toBeLessThan(200);
});

test.each([
  ["has used up its spare exactly", 10],
  ["is above a limit that was lowered", 4],
])("a shard of sleeping runs that %s needs no alarm", (_, granted) => {
  const allotment = new Allotment();
  allotment.observe(5, 5);
  allotment.accept(allotment.state(), 10);
  expect(allotment.isAtRest).toBe(false);
  allotment.observe(10, 10);
  if (granted < 10) allotment.accept(allotment.state(), granted);
  expect(allotment.isAtRest).toBe(true);
});
