import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { KIB, SIGNALS_MAX_PENDING } from "../../core/limits.ts";
import { chain, waitingOn } from "../support/chains.ts";
import { newProject, post, startStack, type TestProject } from "../support/stack.ts";
import { startWitness, type Witness } from "../support/witness.ts";

let project: TestProject;
let witness: Witness;

const HOLD = "await tell(input.note); return input;";
const hook = 'triggers: [trigger("webhook", { name: "in" })]';

beforeAll(async () => {
  witness = await startWitness();
  project = await newProject(inject("stack"));
  await project.deploy(
    witness.source +
      chain("waits", [
        "await tell(input.note ?? ''); return pause({ signal: 'go', timeout: input.timeout, state: input.state });",
        "return input;",
      ]) +
      chain("twice", [
        "return pause({ signal: 'go', timeout: '30ms' });",
        "return pause({ signal: 'go', state: input.reason });",
      ]) +
      chain("naps", Array(200).fill("return sleep('0s', { state: (input.state ?? 0) + 1 });")) +
      chain("asks", ["return approval({ title: 'Refund?', ...input });"]) +
      chain("forgets", ["await sleep('1s'); return 1;"]) +
      chain("queued", [HOLD], "concurrency: { key: 'customer.id', onConflict: 'queue' }") +
      chain("limited", [HOLD], "concurrency: { limit: 2 }") +
      chain("bursts", ["return input;"], "debounce: { key: 'id', period: '1s' }") +
      chain("keyedHook", ["return pause({ signal: 'go' });"], `${hook}, concurrency: { key: 'payload.body.id' }`) +
      chain("plainHook", [""], hook) +
      chain(
        "leaf",
        ["if (input.fail) throw new Error('leaf broke'); return input.wait ? pause({}) : input.text;"],
        "onFailure: ({ input, status, error }: any) => tell(['cleaned', input.note, status, error.message].join(' '))",
      ) +
      chain("middle", ["return callWorkflow(leaf, { input });"]) +
      chain("root", ["return callWorkflow(middle, { input, state: 'kept' });"]) +
      chain("endless", ["return callWorkflow(endless, { input });"]),
  );
});
afterAll(() => witness.stop());

const signal = (workflowName: string, correlationKey: string, value: unknown, more = {}) =>
  project.client.runs.signal({
    projectId: project.projectId,
    workflowName,
    correlationKey,
    signal: "go",
    value,
    ...more,
  });

const waiting = (runId: string, step = 0) => waitingOn(project, runId, step);

describe("a signal", () => {
  test("resumes its pause, once for each idempotency key", async () => {
    const { id } = await project.start("waits", { state: [1] }, { correlationKey: "a" });
    const { pauseId } = await waiting(id);
    const receipt = await signal("waits", "a", { ok: true }, { idempotencyKey: "e1" });
    expect(receipt).toEqual({ status: "resumed", runId: id, pauseId });
    expect((await project.ended(id)).result).toEqual({ reason: "resumed", value: { ok: true }, state: [1] });

    expect(await signal("waits", "a", { ok: true }, { idempotencyKey: "e1", runId: id })).toEqual(receipt);
    const next = await project.start("waits", {}, { correlationKey: "a" });
    await waiting(next.id);
    expect(await signal("waits", "a", { ok: true }, { idempotencyKey: "e1" })).toEqual(receipt);
    await expect(signal("waits", "a", 2, { idempotencyKey: "e1" })).rejects.toMatchObject({ code: "key_reused" });
    expect(await signal("waits", "a", 3, { runId: id })).toEqual({ status: "discarded" });
    expect(await project.get(next.id)).toMatchObject({ status: "waiting" });
    expect(await signal("waits", "nobody", 1)).toEqual({ status: "discarded" });
    await expect(signal("wiats", "a", 1)).rejects.toMatchObject({ code: "not_found" });
  });

  test("sent before its wait is kept, the oldest first, up to the limit", async () => {
    const release = witness.hold("early");
    const { id } = await project.start("waits", { note: "early", timeout: "0s" }, { correlationKey: "b" });
    for (let value = 0; value < SIGNALS_MAX_PENDING; value++)
      expect((await signal("waits", "b", value)).status).toBe("buffered");
    await expect(signal("waits", "b", "more")).rejects.toMatchObject({
      code: "over_limit",
      message: expect.stringContaining("256"),
    });
    await expect(signal("waits", "b", "x".repeat(64 * KIB))).rejects.toMatchObject({ code: "too_large" });
    release();
    expect((await project.ended(id)).result).toEqual({ reason: "resumed", value: 0 });
  });

  test("after an earlier wait timed out goes to the next", async () => {
    const { id } = await project.start("twice", null, { correlationKey: "c" });
    await waiting(id, 1);
    await signal("twice", "c", "late");
    expect((await project.ended(id)).result).toEqual({ reason: "resumed", value: "late", state: "timed_out" });
  });
});

describe("a wait", () => {
  test("is resumed by its id, with a large state, and only once", async () => {
    const state = "é".repeat(500_000);
    const { id } = await project.start("waits", { state });
    const pause = await waiting(id);
    await project.client.runs.answer({ ...pause, value: 7 });
    expect(
      JSON.stringify((await project.ended(id)).result) === JSON.stringify({ reason: "resumed", value: 7, state }),
    ).toBe(true);
    await expect(project.client.runs.answer({ ...pause, value: 8 })).rejects.toMatchObject({ code: "wrong_state" });
  });

  test("never times out early", async () => {
    const run = await project.run("waits", { timeout: "250ms" });
    expect(run.result).toEqual({ reason: "timed_out" });
    const [opened, closed] = (await project.logs(run.id))
      .filter(({ type }) => type === "wait")
      .map(({ at }) => Date.parse(at));
    expect(Number(closed) - Number(opened)).toBeGreaterThanOrEqual(250);
  });

  test("of no length ends, 200 times over", async () => {
    expect((await project.run("naps", {})).result).toEqual({ state: 200 });
  });

  test("that is made and not returned fails the attempt", async () => {
    expect((await project.run("forgets")).error?.message).toMatch(/return/);
  });

  test("for approval is answered by its approvers alone, and the answer is logged", async () => {
    const { runs } = project.client;
    const closed = await waiting((await project.start("asks", { approvers: ["someone"] })).id);
    await expect(runs.approve({ ...closed, approved: true })).rejects.toMatchObject({ code: "forbidden" });
    await expect(runs.answer({ ...closed, value: { approved: true } })).rejects.toMatchObject({ code: "wrong_state" });

    const open = await waiting((await project.start("asks", { approvers: ["role:owner"], state: 1 })).id);
    const { result, caller } = await runs.approve({ ...open, approved: false });
    expect(result).toEqual({ approved: false, by: caller.id, at: expect.any(String), state: 1 });
    expect((await project.logs(open.runId)).at(-1)).toMatchObject({ type: "wait", status: "rejected", by: caller.id });
    expect((await project.run("asks", { timeout: "10ms" })).result).toEqual({
      approved: false,
      at: expect.any(String),
    });
  });

  test("of a held run ends, but the run goes on only when resumed", async () => {
    const { projectId, runId } = await waiting((await project.start("waits", {}, { correlationKey: "held" })).id);
    expect(await project.client.runs.pause({ projectId, runId })).toMatchObject({ status: "paused" });
    expect((await signal("waits", "held", 1)).status).toBe("resumed");
    expect(await project.client.runs.get({ projectId, runId, waitMs: 200 })).toMatchObject({
      status: "paused",
      step: 1,
    });
    await project.client.runs.resume({ projectId, runId });
    expect(await project.ended(runId)).toMatchObject({ status: "completed", result: { value: 1 } });
  });
});

describe("keys", () => {
  test("50 starts at once with one key give one run, and cancel by key ends it", async () => {
    const runs = await Promise.all(
      Array.from({ length: 50 }, () => project.start("waits", {}, { correlationKey: "one" })),
    );
    expect(new Set(runs.map(({ id }) => id)).size).toBe(1);
    const key = { projectId: project.projectId, workflowName: "waits", correlationKey: "one" };
    expect(await project.client.runs.cancelByKey(key)).toMatchObject({ run: { id: runs[0]?.id, status: "canceled" } });
    expect(await project.client.runs.cancelByKey(key)).toEqual({ run: null });
  });

  test("a queue runs one at a time, in order, beside other keys", async () => {
    const release = witness.hold("queue 0");
    const runs = [];
    for (let index = 0; index < 5; index++)
      runs.push(await project.start("queued", { note: `queue ${index}`, customer: { id: 7 } }));
    await project.run("queued", { note: "other key", customer: { id: 8 } });
    expect(await project.run("queued", { note: "no key" })).toMatchObject({ correlationKey: null });
    expect(witness.count("queue")).toBe(1);
    await project.client.runs.cancel({ projectId: project.projectId, runId: String(runs[2]?.id) });
    release();
    expect(await project.ended(String(runs[4]?.id))).toMatchObject({ status: "completed", correlationKey: "7" });
    expect(witness.seen.filter((note) => note.startsWith("queue"))).toEqual([
      "queue 0",
      "queue 1",
      "queue 3",
      "queue 4",
    ]);
  });

  test("a bulk cancel of a queue, a page at a time, lets none of it start", async () => {
    const release = witness.hold("doomed");
    for (let index = 0; index < 6; index++) await project.start("queued", { note: "doomed", customer: { id: 9 } });
    await expect.poll(() => witness.count("doomed")).toBe(1);
    const request = {
      projectId: project.projectId,
      action: "cancel",
      filter: { workflow: "queued" },
      limit: 2,
    } as const;
    expect((await project.client.bulk.apply(request)).items.map(({ status }) => status)).toEqual(
      Array(6).fill("canceled"),
    );
    release();
    expect(witness.count("doomed")).toBe(1);
  });

  test("an idempotency key counts apart for each correlation key", async () => {
    const start = (correlationKey: string) => project.start("waits", {}, { correlationKey, idempotencyKey: "same" });
    const runs = await Promise.all(["p", "q", "r", "p"].map(start));
    expect(runs.map(({ correlationKey }) => correlationKey)).toEqual(["p", "q", "r", "p"]);
  });

  test("a limit holds across shards", async () => {
    const release = witness.hold("limit");
    const runs = await Promise.all(Array.from({ length: 12 }, () => project.start("limited", { note: "limit" })));
    await expect.poll(() => witness.count("limit")).toBe(2);
    await project.run("naps", {});
    expect(witness.count("limit")).toBe(2);
    release();
    for (const { id } of runs) expect((await project.ended(id)).status).toBe("completed");
  });

  test("a burst becomes one run, with the last input", async () => {
    const [first, last, other] = [
      await project.start("bursts", { id: 1, n: 1 }),
      await project.start("bursts", { id: 1, n: 2 }),
      await project.start("bursts", { id: 2 }),
    ];
    expect([last.id === first.id, other.id === first.id]).toEqual([true, false]);
    expect(await project.ended(first.id)).toMatchObject({ input: { n: 2 }, result: { n: 2 } });
    expect(await project.list({ workflow: "bursts", status: "completed" })).toContainEqual(
      expect.objectContaining({ input: { id: 1, n: 2 } }),
    );
    expect((await project.start("bursts", { id: 1 })).id).not.toBe(first.id);
  });

  test("a delivery starts a keyed and an unkeyed workflow once each", async () => {
    const url = await project.webhookUrl("in");
    const first = await post(url, '{"id":"order-1"}', { "webhook-id": "d1" });
    expect(first.body.runIds).toHaveLength(2);
    expect(await post(url, '{"id":"order-1"}', { "webhook-id": "d1" })).toEqual(first);
    const second = await post(url, '{"id":"order-1"}', { "webhook-id": "d2" });
    expect(second.body.runIds.filter((id: string) => first.body.runIds.includes(id))).toHaveLength(1);
    expect((await signal("keyedHook", "order-1", 1)).status).not.toBe("discarded");
  });
});

describe("a child", () => {
  test("has its parent's caller and commit, and gives its result, however large", async () => {
    const text = "x".repeat(1_000_000);
    const run = await project.run("root", { text });
    expect(JSON.stringify(run.result) === JSON.stringify({ result: text, state: "kept" })).toBe(true);
    const [child] = await project.list({ workflow: "middle" });
    expect(child).toMatchObject({
      parentRunId: run.id,
      source: "workflow",
      caller: run.caller,
      commitSha: run.commitSha,
    });
  });

  test("that fails cleans up, and fails its parents", async () => {
    expect((await project.run("root", { fail: true, note: "f" })).error?.message).toMatch(
      /^leaf failed in run_\w+: leaf broke$/,
    );
    const [child] = await project.list({ workflow: "middle", status: "failed" });
    await expect(project.client.runs.retry({ projectId: project.projectId, runId: String(child?.id) })).rejects.toThrow(
      "is a child",
    );
    expect(witness.count("cleaned f failed leaf broke")).toBe(1);
  });

  test("is canceled with its ancestors, and cleans up", async () => {
    const { id } = await project.start("root", { wait: true, note: "c" });
    await expect.poll(() => project.list({ workflow: "leaf", status: "waiting" })).toHaveLength(1);
    const release = witness.hold("cleaned c");
    await project.client.runs.cancel({ projectId: project.projectId, runId: id });
    const [leaf] = await project.list({ workflow: "leaf", status: "canceling" });
    release();
    expect(await project.ended(String(leaf?.id))).toMatchObject({ status: "canceled" });
    expect(witness.count("cleaned c canceled")).toBe(1);
  });

  test("cannot call itself without end", async () => {
    expect((await project.run("endless")).error?.message).toContain("100 deep");
  });
});

test("a sleep and a buffered signal outlive kill -9, and the run goes on with nobody looking", async () => {
  const stack = await startStack();
  try {
    const own = await newProject(stack);
    await own.deploy(
      witness.source +
        chain("sleeps", [
          "return sleep('2s');",
          "return pause({ signal: 'go' });",
          "await tell('woke ' + input.value);",
        ]),
    );
    const { id } = await own.start("sleeps", null, { correlationKey: "k" });
    await waitingOn(own, id);
    await own.client.runs.signal({
      projectId: own.projectId,
      workflowName: "sleeps",
      correlationKey: "k",
      signal: "go",
      value: "up",
    });
    await stack.kill();
    await stack.restart();
    await expect.poll(() => witness.count("woke up")).toBe(1);
  } finally {
    await stack.stop();
  }
});
