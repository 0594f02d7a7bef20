import { describe, expect, test } from "vitest";
import { CHILDREN_MAX_DEPTH, STEP_MAX_LOSSES, WAITS_MAX_OPEN } from "../limits.ts";
import type { WaitRequest } from "../protocol/calls.ts";
import { advance } from "./advance.ts";
import type { RunEvent } from "./events.ts";
import { LEASE_GRACE_MS } from "./reports.ts";
import type { LogEntry, Run, StepPlan, WorkflowPlan } from "./run.ts";

const retry = { maxAttempts: 5, initialMs: 100, multiplier: 3, maximumMs: 1000 };
const step: StepPlan = { kind: "boundary", fingerprint: "", timeoutMs: 1000, retry };
const flow: StepPlan = { ...step, kind: "flow", retry: { ...retry, maxAttempts: 1 } };
const error = { name: "Error", message: "no" };

function newRun(settings: Partial<WorkflowPlan> = {}) {
  const plan = { name: "two", steps: [step, step], ...settings };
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
    records: {} as Record<string, unknown>,
    send(event: RunEvent) {
      const circumstances = { plan, nowMs: world.nowMs, newChildId: () => "child" };
      const transition = advance(Object.freeze(world.run), event, circumstances);
      world.run = transition?.run ?? world.run;
      for (const effect of transition?.effects ?? []) {
        if (effect.type === "log") world.log.push(effect.entry);
        if (effect.type === "put_record") world.records[effect.name] = JSON.parse(effect.value);
      }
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

describe("a boundary that waits", () => {
  const waitingOn = (wait: WaitRequest, world = newRun()) => {
    world.send({ type: "waiting", ...leased(world), wait, payload: '"kept"', state: '"kept"' });
    return { world, waitId: world.run.waits?.[0]?.id ?? "" };
  };
  const at = "1970-01-01T00:00:00.050Z";

  test.each<[WaitRequest, object]>([
    [{ kind: "pause", timeoutMs: 50 }, { reason: "timed_out" }],
    [{ kind: "sleep", timeoutMs: 50 }, {}],
    [
      { kind: "approval", title: "Go?", timeoutMs: 50 },
      { approved: false, at },
    ],
  ])("hands on its state when the time is up: %j", (wait, next) => {
    const { world } = waitingOn(wait);
    world.nowMs = 49;
    expect([world.send({ type: "tick" }), world.lease(), world.run.status]).toEqual([undefined, undefined, "waiting"]);
    world.nowMs++;
    world.send({ type: "tick" });
    expect([world.run.step, JSON.parse(world.run.value)]).toEqual([1, { ...next, state: "kept" }]);
  });

  test("takes one answer, which a later wait cannot get", () => {
    const { world, waitId } = waitingOn({ kind: "pause" });
    const answer = { type: "answer", waitId, answer: { status: "resumed", value: "7" } } as const;
    world.send(answer);
    expect(JSON.parse(world.run.value)).toEqual({ reason: "resumed", value: 7, state: "kept" });
    waitingOn({ kind: "pause" }, world);
    expect(world.send(answer)).toBeUndefined();
  });

  test("tries again when its child fails, and takes the child with it when canceled", () => {
    const child = { kind: "child", workflowName: "other" } as const;
    const { world, waitId } = waitingOn(child);
    world.send({ type: "answer", waitId, answer: { status: "failed", error } });
    expect(world.run).toMatchObject({ step: 0, attempt: 2, notBeforeMs: 100 });
    world.nowMs = 100;
    world.send({ type: "tick" });
    waitingOn(child, world);
    expect(world.send({ type: "cancel" })).toEqual(["cancel_child"]);
  });

  test("starts no child past the greatest depth", () => {
    const world = newRun();
    world.run = { ...world.run, parent: { runId: "parent", rootId: "root", depth: CHILDREN_MAX_DEPTH } };
    const effects = world.send({ type: "waiting", ...leased(world), wait: { kind: "child", workflowName: "two" } });
    expect(effects).not.toContain("start_child");
    expect(world.log.at(-1)).toMatchObject({ status: "failed", error: { name: "RangeError" } });
  });
});

describe("a flow", () => {
  const opening = (name: string) => ({ name, wait: { kind: "pause" } as const });

  test("opens a name once, and is leased again if a wait ended that it had not seen", () => {
    const world = newRun({ steps: [flow] });
    const lease = leased(world);
    const write = { type: "write" as const, open: [opening("a"), opening("b"), opening("a")] };
    world.send({ type: "wrote", ...lease, callId: 1, write });
    expect(world.send({ type: "wrote", ...lease, callId: 1, write })).toBeUndefined();
    expect(world.run.waits).toMatchObject([{ name: "a" }, { name: "b" }]);
    world.send({ type: "answer", waitId: "wait_1", answer: { status: "resumed", value: "7" } });
    expect(world.records).toEqual({ a: { value: { reason: "resumed", value: 7 } } });
    world.send({ type: "suspended", ...lease, seenSequence: 0 });
    world.send({ type: "suspended", ...leased(world), seenSequence: 1 });
    expect([world.run.status, world.lease()]).toEqual(["waiting", undefined]);
  });

  test("has the same room for waits when it opens them one at a time", () => {
    const world = newRun({ steps: [flow] });
    const lease = leased(world);
    const names = Array.from({ length: WAITS_MAX_OPEN + 1 }, (_, index) => String(index).padStart(150, "x"));
    for (const [index, name] of names.entries())
      world.send({ type: "wrote", ...lease, callId: index + 1, write: { type: "write", open: [opening(name)] } });
    expect(world.run.waits).toHaveLength(WAITS_MAX_OPEN);
    expect(Object.values(world.records)).toMatchObject([{ error: { name: "RangeError" } }]);
  });
});

test("a held run keeps the result in flight, and takes no lease until it is let go", () => {
  const world = newRun();
  const lease = leased(world);
  world.send({ type: "pause", by: "operator" });
  world.send({ type: "succeeded", ...lease, result: "1" });
  expect([world.run.status, world.run.value, world.lease()]).toEqual(["paused", "1", undefined]);
  world.send({ type: "resume", by: "operator" });
  expect(world.lease()).toBeDefined();
});

test("onFailure runs before the end, and cannot change how the run ends", () => {
  const world = newRun({ hasOnFailure: true });
  const lease = leased(world);
  expect(world.send({ type: "cancel", reason: "Not wanted." })).toContain("abort");
  expect([world.run.status, world.send({ type: "succeeded", ...lease, result: "1" })]).toEqual([
    "canceling",
    undefined,
  ]);
  world.send({ type: "failed", ...leased(world), error, fatal: false });
  expect(world.run).toMatchObject({ status: "canceled", endedAtMs: 0, error: { message: "Not wanted." } });
});
