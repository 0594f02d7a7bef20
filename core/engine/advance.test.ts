import { describe, expect, test } from "vitest";
import { STEP_MAX_LOSSES } from "../limits.ts";
import { advance, LEASE_GRACE_MS, type RunEvent } from "./advance.ts";
import type { LogEntry, Run, WorkflowPlan } from "./run.ts";

const step = { timeoutMs: 1000, retry: { maxAttempts: 5, initialMs: 100, multiplier: 3, maximumMs: 1000 } };
const plan: WorkflowPlan = { name: "two", steps: [step, step] };
const error = { name: "Error", message: "no" };

function newRun() {
  const world = {
    run: {
      id: "run",
      revision: 1,
      status: "pending",
      input: "0",
      value: "0",
      step: 0,
      attempt: 1,
      losses: 0,
      epoch: 0,
      sequence: 0,
    } as Run,
    nowMs: 0,
    log: [] as LogEntry[],
    send(event: RunEvent) {
      const transition = advance(Object.freeze(world.run), event, plan, world.nowMs);
      world.run = transition?.run ?? world.run;
      for (const effect of transition?.effects ?? []) if (effect.type === "log") world.log.push(effect.entry);
      return transition?.effects.map(({ type }) => type);
    },
    lease: () => world.send({ type: "lease" }) && { epoch: world.run.epoch },
  };
  return world;
}

const leased = (world: ReturnType<typeof newRun>) => world.lease() ?? expect.unreachable("the run was not ready");

test("each result becomes the next input, and a step takes only one", () => {
  const world = newRun();
  const first = leased(world);
  world.send({ type: "succeeded", ...first, result: "1" });
  const second = leased(world);
  expect(world.send({ type: "succeeded", ...first, result: "9" })).toBeUndefined();
  world.send({ type: "succeeded", ...second, result: "2" });
  expect(world.run).toMatchObject({ status: "completed", input: "0", value: "2" });
  expect(world.send({ type: "cancel" })).toBeUndefined();
  expect(world.lease()).toBeUndefined();
});

test("retries wait longer each time, up to the maximum, and never end early", () => {
  const world = newRun();
  for (const waitMs of [100, 300, 900, 1000]) {
    world.send({ type: "failed", ...leased(world), error, fatal: false });
    world.nowMs += waitMs - 1;
    expect([world.send({ type: "tick" }), world.lease(), world.run.status]).toEqual([undefined, undefined, "waiting"]);
    world.nowMs++;
    world.send({ type: "tick" });
  }
  world.send({ type: "failed", ...leased(world), error, fatal: false });
  expect(world.run).toMatchObject({ status: "failed", attempt: 5, error });
});

describe("a lost sandbox", () => {
  test("uses no retry, but has a budget of its own", () => {
    const world = newRun();
    for (let loss = 0; loss < STEP_MAX_LOSSES; loss++)
      world.send({ type: "lost", ...leased(world), reason: "it fell over" });
    expect(world.run).toMatchObject({
      status: "failed",
      attempt: 1,
      error: { message: expect.stringContaining("it fell over") },
    });
  });

  test("is assumed once a lease expires, which a renewal puts off", () => {
    const world = newRun();
    const lease = leased(world);
    world.nowMs = 500;
    world.send({ type: "renewed", ...lease });
    world.nowMs = 1499 + LEASE_GRACE_MS;
    expect(world.send({ type: "tick" })).toBeUndefined();
    world.nowMs++;
    expect(world.send({ type: "tick" })).toEqual(["abort", "log"]);
    expect(world.send({ type: "succeeded", ...lease, result: "1" })).toBeUndefined();
  });
});

test("a trace that is reported twice is logged once", () => {
  const world = newRun();
  const lease = leased(world);
  const lines = (...texts: string[]) => texts.map((text) => ({ type: "log", atMs: 0, level: "info", text }) as const);
  world.send({ type: "traced", ...lease, from: 0, entries: lines("a", "b") });
  world.send({ type: "traced", ...lease, from: 1, entries: lines("b", "c") });
  world.send({ type: "traced", ...lease, from: 0, entries: lines("a") });
  expect(world.log).toMatchObject([{ text: "a", sequence: 1 }, { text: "b" }, { text: "c", sequence: 3 }]);
});
