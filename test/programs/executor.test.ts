import { describe, expect, test } from "vitest";
import { RETRY_AFTER_MS } from "../../core/bundle.ts";
import { type Callback, Rig, START_MS, workflowOf } from "../support/executor.ts";

const child = workflowOf("boundary", () => 1);
const boundary = (run: Callback, more = {}) => new Rig(workflowOf("boundary", run, more), { child });
const flow = (run: Callback) => new Rig(workflowOf("flow", run), { child });
const failure = (text: string) => ({ type: "failed", error: { message: expect.stringContaining(text) } });
const success = (value: unknown) => ({ type: "succeeded", result: JSON.stringify(value) });
const limited = (retryAfterMs: number) => Object.assign(new Error("429"), { [RETRY_AFTER_MS]: retryAfterMs });
const budget = { globalKey: "mail", capacity: 5, refillRatePerSecond: 1 };
const large = "x".repeat(100_000);

describe("a boundary", () => {
  test.each<[Callback, object]>([
    [(c) => c.pause(), { wait: { kind: "pause" } }],
    [
      async (c) => c.pause({ signal: "go", timeout: "2 H", state: { a: 1 } }),
      { wait: { kind: "pause", signal: "go", timeoutMs: 7_200_000 }, payload: '{"a":1}' },
    ],
    [(c) => c.sleep("1s", { state: null }), { wait: { kind: "sleep", timeoutMs: 1000 }, payload: "null" }],
    [(c) => c.approval({ title: "Pay?" }), { wait: { kind: "approval", title: "Pay?" } }],
    [
      (c) => c.callWorkflow({ options: child }, { input: 1, state: 2 }),
      { wait: { kind: "child", workflowName: "child" }, payload: "1", state: "2" },
    ],
  ])("waits on what it returns: %s", async (run, outcome) => {
    expect(await boundary(run).lease()).toEqual({ type: "waiting", ...outcome });
  });

  test.each<[Callback, string]>([
    [async (c) => void (await c.sleep("1s")), "sleep() was called and not returned"],
    [async (c) => (await c.pause()).value.ok, "pause() was called and not returned"],
    [(c) => ({ next: c.approval({ title: "?" }) }), "approval() was called and not returned"],
    [(c) => [c.sleep("1s"), c.pause()][1], "sleep() was called and not returned"],
    [(c) => c.sleep(Number.NaN), "must be a duration"],
    [(c) => c.sleep("99999999d"), "of at most 36500d"],
    [(c) => c.pause({ timeout: "soon" }), "pause.timeout must be a duration"],
    [(c) => c.pause({ signal: "s".repeat(501) }), "pause.signal: Too big"],
    [(c) => c.pause({ state: { at: Number.NaN } }), "state.at is NaN"],
    [(c) => c.pause({ state: "x".repeat(5 << 20) }), "state is too large"],
    [(c) => c.approval({ title: large }), "approval.title: Too big"],
    [(c) => c.approval({ title: "?", approvers: [1] }), "approval.approvers[0]"],
    [(c) => c.callWorkflow({ options: child }, { state: large }), "the limit is 64 KiB"],
    [(c) => c.callWorkflow({ options: { steps: [] } }, {}), "is not exported"],
    [(c) => c.callWorkflow("child", {}), "is not a workflow"],
  ])("fails clearly on %s", async (run, message) => {
    expect(await boundary(run).lease()).toMatchObject(failure(message));
  });

  test("takes an assembled input from a file, and leaves a large state in one", async () => {
    const rig = boundary((c) => c.pause({ state: c.input[0] }));
    rig.files.set("run_1-1", JSON.stringify([large]));
    expect(await rig.lease({ input: '#["[","@100002:blob","]"]' })).toMatchObject({ payload: "@" });
    expect(rig.files.get("run_1-1")).toBe(JSON.stringify(large));
  });

  test("does not run until its budgets are reserved", async () => {
    let runs = 0;
    const partitionKey = ({ input }: { input: string }) => input;
    const rig = boundary(() => ++runs, { rateLimits: [{ ...budget, partitionKey }] });
    rig.waitsMs.push(1500.5);
    expect(await rig.lease({ input: '"ann"' })).toEqual({ type: "suspended", untilMs: START_MS + 1501 });
    expect(await rig.lease({ input: '"ann"', hasWaited: true })).toEqual(success(1));
    const buckets = [{ ...budget, partitionKey: "ann", cost: 1 }];
    expect(rig.calls).toEqual([false, true].map((hasWaited) => ({ type: "reserve", buckets, hasWaited })));
    expect(await rig.lease({ input: "7" })).toMatchObject({ ...failure("rateLimits[0].partitionKey"), fatal: true });
  });

  test.each<Callback>([() => limited(3000), () => Promise.reject(limited(3000))])(
    "blocks its budgets and suspends on %s",
    async (run) => {
      const rig = boundary(run, { rateLimits: [budget] });
      expect(await rig.lease()).toEqual({ type: "suspended", untilMs: START_MS + 3000 });
      expect(rig.calls.at(-1)).toMatchObject({ type: "block", retryAfterMs: 3000 });
    },
  );

  test("gives way to onFailure in a clean-up", async () => {
    const seen: object[] = [];
    const rig = new Rig({ ...workflowOf("flow", () => seen.push({})), onFailure: (context) => seen.push(context) });
    const cleanUp = { status: "canceled", error: { name: "CanceledError", message: "No." } } as const;
    expect(await rig.lease({ input: "7", cleanUp })).toEqual(success(null));
    expect(seen).toMatchObject([{ input: 7, ...cleanUp, runId: "run_1", signal: { aborted: false } }]);
  });
});

describe("a flow", () => {
  test("has the same winner of a race in a replay, whichever it asked for first", async () => {
    const winners: unknown[] = [];
    const rig = flow(async ({ step, waitFor }) => {
      const slow = Promise.withResolvers<string>();
      const steps = [
        step("slow", () => slow.promise),
        step("quick", () => "quick")
          .then(String)
          .then(String),
      ];
      winners.push(await Promise.race(steps));
      slow.resolve("slow");
      await waitFor("end");
    });
    expect(await rig.lease()).toEqual({ type: "suspended", seenSequence: 2 });
    rig.restart();
    rig.record("end", '{"value":1}');
    expect(await rig.lease()).toEqual(success(null));
    expect(winners).toEqual(["quick", "quick"]);
  });

  test("is continued only by the next lease, which gets its traces", async () => {
    let calls = 0;
    const rig = flow(async ({ sleep }) => {
      calls++;
      await sleep("one", "1h");
      rig.executor.current?.log("info", "awake");
      await sleep("two", "1h");
    });
    await rig.lease();
    rig.record("one", '{"value":{}}');
    await rig.lease();
    expect([calls, rig.traces]).toMatchObject([1, [[2, { text: "awake" }]]]);
    rig.epoch++;
    await rig.lease();
    expect(calls).toBe(2);
  });

  test("keeps its lease while it awaits none of its waits", async () => {
    const rig = flow(async ({ step, waitFor }) => {
      const reply = waitFor("reply");
      await new Promise((resolve) => setTimeout(resolve, 50));
      await step("ask", () => 1);
      return reply;
    });
    expect(await rig.lease()).toEqual({ type: "suspended", seenSequence: 1 });
  });

  test("shares one write among concurrent steps", async () => {
    const rig = flow(({ step }) => Promise.all([1, 2, 3].map((n) => step(`step ${n}`, async () => n))));
    expect(await rig.lease()).toEqual(success([1, 2, 3]));
    expect(rig.calls.filter(({ type }) => type === "write")).toHaveLength(1);
  });

  test("keeps a step's attempts and its backoff across a restart", async () => {
    const attempts: number[] = [];
    const retry = { maxAttempts: 2, backoff: { initial: "1h" } };
    const fail: Callback = ({ attempt }) => Promise.reject(new Error(`try ${attempts.push(attempt)}`));
    const rig = flow(({ step }) => step("call", fail, { retry }));
    const suspended = { type: "suspended", seenSequence: 1, untilMs: START_MS + 3_600_000 };
    expect(await rig.lease()).toEqual(suspended);
    expect(rig.records[0]?.json).toMatch(/^\{"error"/);
    rig.restart();
    expect(await rig.lease()).toEqual(suspended);
    rig.pass(3_600_000);
    expect(await rig.lease()).toMatchObject(failure("try 2"));
    expect(attempts).toEqual([1, 2]);
  });

  test("replays many records, past one that it no longer asks for", async () => {
    const rig = flow(async ({ step }) => {
      let sum = 0;
      for (let index = 0; index < 5000; index++) sum += await step(`step ${index}`, () => 0);
      return sum + (await step("moved", () => 0));
    });
    for (const name of ["dropped", "moved", ...Array.from({ length: 5000 }, (_, index) => `step ${index}`)])
      rig.record(name, '{"value":1}');
    expect(await rig.lease()).toEqual(success(5001));
  });

  test("records the step in flight and starts no other when asked to yield, and asks to come back", async () => {
    const rig = flow(async ({ step, waitFor }) => {
      void waitFor("open");
      await step("one", () => rig.executor.notify(1, true));
      return step("two", () => 2);
    });
    expect(await rig.lease()).toEqual({ type: "suspended", seenSequence: 1, untilMs: START_MS });
    expect(await rig.lease()).toEqual(success(2));
  });

  test("beats while a step is in flight, and aborts the step with itself", async () => {
    const started = Promise.withResolvers<AbortSignal>();
    const rig = flow(({ step }) =>
      step("hang", ({ signal }: { signal: AbortSignal }) => new Promise(() => started.resolve(signal))),
    );
    const outcome = rig.lease();
    const signal = await started.promise;
    rig.pass(20_000);
    rig.executor.abort(1, new Error("canceled"));
    rig.pass(20_000);
    expect(await outcome).toMatchObject(failure("canceled"));
    expect([rig.heartbeats, signal.aborted, rig.records]).toEqual([1, true, []]);
  });

  test("masks secrets in the errors that it records", async () => {
    const rig = flow(({ step }) => step("leak", () => Promise.reject(new Error("bad key hunter22"))));
    rig.executor.secrets.replace([{ name: "KEY", value: "hunter22" }]);
    expect(await rig.lease()).toMatchObject(failure("bad key [secret KEY]"));
    expect(JSON.stringify([rig.records, rig.traces])).not.toContain("hunter22");
  });

  test.each<[Callback, string]>([
    [(c) => c.step("n".repeat(501), () => 1), "1 to 500 characters"],
    [(c) => c.step("a\0b", () => 1), "no control characters"],
    [(c) => c.step(() => 1), "take a name first"],
    [(c) => c.step("a"), "must be given a function"],
    [(c) => c.step("a", () => c.sleep("b", "1s")), '"b" was started inside a step'],
    [(c) => c.step("a", () => new Map()), "result is a Map"],
    [(c) => c.step("a", () => "x".repeat(5 << 20)), "result is too large"],
    [(c) => c.step("a", () => 1, { retry: { maxAttempts: 0 } }), "retry.maxAttempts"],
    [(c) => c.step("a", () => 1, { timeout: "2d" }), "between 1ms and 1d"],
    [(c) => c.step("a", () => 1, { rateLimits: [{ ...budget, cost: Number.NaN }] }), "rateLimits[0].cost"],
    [(c) => c.waitFor("a", { signal: "" }), "waitFor.signal"],
    [(c) => c.call("a", { options: child }, { input: 1n }), "input is a BigInt"],
  ])("fails clearly on %s", async (run, message) => {
    expect(await flow(run).lease()).toMatchObject(failure(message));
  });
});

test("a flow that awaits what never settles fails in the end", async () => {
  const rig = flow(() => new Promise(() => {}));
  const outcome = rig.lease();
  const clock = setInterval(() => rig.pass(60_000));
  expect(await outcome.finally(() => clearInterval(clock))).toMatchObject(failure("something of its own"));
});
