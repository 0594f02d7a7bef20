import { setTimeout as delay } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { killAll, newProject, oneStep, startStack, type TestProject } from "../support/stack.ts";
import { startWitness, type Witness } from "../support/witness.ts";

let project: TestProject;
let witness: Witness;

function oneFlow(name: string, body: string) {
  return `export const ${name} = defineWorkflow(({ defineFlow }) => ({
  steps: [defineFlow<any>({ run: async ({ input, runId, step, sleep, waitFor, approval, call }): Promise<any> => {
    ${body}
  } })],
}));
`;
}

const COUNT = `let sum = 0;
    for (let index = 0; index < input.steps; index++) {
      sum += await step("add " + index, async () => { await tell(input.tag + " " + index + ";"); return index; });
    }
    return sum;`;

const source = () => `import { rateLimited } from "foldwork/workflow";
${witness.source}
${oneStep("double", 'if (input < 0) throw new RangeError("negative"); return input * 2;')}
${oneFlow("count", COUNT)}
${oneFlow(
  "branches",
  `const lines: string[] = [];
    for (const item of input) {
      try {
        const at: string = await step("check " + item, () => { if (item % 2) throw new RangeError("odd " + item); return new Date(item); });
        lines.push(typeof at + " " + at);
      } catch (error: any) {
        lines.push(await step("excuse " + item, () => error.name + ": " + error.message));
      }
    }
    return lines;`,
)}
${oneFlow(
  "together",
  `await tell("began " + runId);
    console.log("before");
    const answers = await Promise.all([
      step("quick", () => 1),
      sleep("nap", "50ms").then((nothing) => typeof nothing),
      call("child", double, { input: 21 }),
      call("bad child", double, { input: -1 }).catch((error) => error.name + ": " + error.message),
      waitFor("reply", { signal: "reply" }),
      waitFor("silence", { signal: "never", timeout: "50ms" }),
      approval("sign-off", { title: "Ship it?" }),
    ]);
    console.log("after");
    return answers;`,
)}
${oneFlow(
  "race",
  `return Promise.race([
      sleep("long", "1h").then(() => "sleep"),
      approval("ask", { title: "Well?" }).then(() => "approval"),
      step("slow", async ({ signal }) => { signal.onabort = () => void tell("lost " + runId); await delay(60_000); return "step"; }),
      waitFor("go", { signal: "go" }).then(() => "signal"),
      call("child", double, { input: 1 }).then(() => input ? "child" : new Promise(() => {})),
    ]);`,
)}
${oneFlow(
  "stubborn",
  `return step("call", async ({ attempt, idempotencyKey }) => {
      await tell("stubborn " + idempotencyKey);
      if (attempt === 1) await delay(60_000);
      if (attempt === 2) throw new Error("busy");
      return attempt;
    }, { timeout: "2s", retry: { maxAttempts: 3, backoff: { initial: "100ms", multiplier: 12 } } });`,
)}
let isThrottled = true;
${oneFlow(
  "throttled",
  `return step("send", ({ attempt }) => {
      if (!isThrottled) return attempt;
      isThrottled = false;
      return rateLimited({ retryAfterMs: 200 });
    }, { rateLimits: [{ globalKey: "flow-" + runId, capacity: 1, refillRatePerSecond: 5 }] });`,
)}
${oneFlow(
  "ownIo",
  `await step("open a connection", async () => { await tell("warm"); await tell("warm"); });
    const ask = async () => {
      await tell("own " + runId);
      await delay(400);
      await step("ask", () => tell("asked " + runId));
    };
    const [reply] = await Promise.all([waitFor("reply", { signal: "reply" }), ask()]);
    return reply.value;`,
)}
${oneFlow("large", 'const texts = await Promise.all([1, 2, 3].map((n) => step("text " + n, () => String(n).repeat(3 << 20)))); return texts.map((text) => text[0] + ":" + text.length);')}
${oneFlow("twice", 'try { await step("same", () => 1); await step("same", () => 2); } catch {} return "caught";')}
${oneFlow(
  "fragile",
  `const first = await step("first", async () => { await tell("first " + input); return 1; });
    return first + await step("second", async (context) => {
      await tell("second " + input + " " + context.attempt);
      if (context.attempt < 2 || secrets.FIXED !== "yes") throw new TypeError("still broken");
      return 2;
    }, { retry: { maxAttempts: 2, backoff: { initial: "0ms" } } });`,
)}
const secrets = defineSecrets({ FIXED: { default: "no" } });
`;

const timesSeen = (note: string) => witness.seen.filter((seen) => seen === note).length;
const statusOf = async (runId: string) => (await project.get(runId)).status;
const openWaitsOf = async (runId: string) => (await project.get(runId)).waits?.map(({ name }) => name);
const signal = (workflowName: string, runId: string, name: string, value?: unknown) =>
  project.client.runs.signal({ projectId: project.projectId, workflowName, runId, signal: name, value });

beforeAll(async () => {
  witness = await startWitness();
  project = await newProject(inject("stack"));
  await project.deploy(source());
});
afterAll(() => witness.stop());

describe("a flow", () => {
  test("loops, branches and catches, gets what JSON makes of each result, and logs each step", async () => {
    const run = await project.run("branches", [0, 1, 2]);
    expect(run).toMatchObject({
      error: null,
      result: ["string 1970-01-01T00:00:00.000Z", "RangeError: odd 1", "string 1970-01-01T00:00:00.002Z"],
    });
    expect(await project.logs(run.id)).toMatchObject([
      { type: "call", name: "check 0", result: '"1970-01-01T00:00:00.000Z"' },
      { type: "call", name: "check 1", error: "RangeError: odd 1" },
      { type: "call", name: "excuse 1" },
      { type: "call", name: "check 2" },
      { type: "attempt", status: "succeeded" },
    ]);
  });

  test("awaits every kind of wait at once, without a lease and without a replay", async () => {
    const { id: runId } = await project.start("together");
    await expect.poll(() => openWaitsOf(runId)).toEqual(["reply", "sign-off"]);
    await expect.poll(() => statusOf(runId)).toBe("waiting");
    await signal("together", runId, "reply", { text: "hi" });
    const pauseId = String((await project.get(runId)).waits?.[0]?.id);
    await project.client.runs.approve({ projectId: project.projectId, runId, pauseId, approved: true });
    expect((await project.ended(runId)).result).toMatchObject([
      1,
      "undefined",
      42,
      expect.stringContaining("negative"),
      { reason: "resumed", value: { text: "hi" } },
      { reason: "timed_out" },
      { approved: true },
    ]);
    expect(timesSeen(`began ${runId}`)).toBe(1);
    const lines = (await project.logs(runId)).flatMap((entry) => (entry.type === "log" ? entry.text : []));
    expect(lines).toEqual(["before", "after"]);
  });

  test("ends with the winner of a race, and stops the losers", async () => {
    expect(await project.run("race", true)).toMatchObject({ status: "completed", result: "child" });
    const { id } = await project.start("race", false);
    await expect.poll(() => openWaitsOf(id)).toEqual(["long", "ask", "go"]);
    await signal("race", id, "go");
    expect(await project.ended(id)).toMatchObject({ status: "completed", result: "signal" });
    await expect.poll(() => timesSeen(`lost ${id}`)).toBe(1);
  });

  test("retries a step that times out or throws, under one idempotency key", async () => {
    const run = await project.run("stubborn");
    expect(run).toMatchObject({ error: null, result: 3 });
    expect(timesSeen(`stubborn ${run.id}-0-call`)).toBe(3);
    const errors = (await project.logs(run.id)).flatMap((entry) => (entry.type === "call" && entry.error) || []);
    expect(errors).toEqual([expect.stringContaining("TimeoutError"), "Error: busy"]);
  });

  test("uses no retry on a step that is rate limited", async () => {
    expect(await project.run("throttled")).toMatchObject({ error: null, result: 1 });
  });

  test("goes on after I/O of its own while a wait is open", async () => {
    const release = witness.hold("own ");
    const { id } = await project.start("ownIo");
    await expect.poll(() => openWaitsOf(id)).toEqual(["reply"]);
    // Long enough that the flow has to know of the pending request, and cannot just presume it.
    await delay(600);
    release();
    await expect.poll(() => timesSeen(`asked ${id}`)).toBe(1);
    await signal("ownIo", id, "reply", "yes");
    expect((await project.ended(id)).result).toBe("yes");
  });

  test("records large results that end together", async () => {
    const result = [1, 2, 3].map((digit) => `${digit}:${3 << 20}`);
    expect(await project.run("large")).toMatchObject({ error: null, result });
  });

  test("fails when it uses a name twice, even inside a try", async () => {
    expect((await project.run("twice")).error?.message).toContain('The name "same" is used twice');
  });

  test("finishes the step in flight when it is paused, and starts the next when it is resumed", async () => {
    const release = witness.hold("paused 2;");
    const { id: runId } = await project.start("count", { tag: "paused", steps: 5 });
    const inRun = { projectId: project.projectId, runId };
    await expect.poll(() => witness.count("paused ")).toBe(3);
    await project.client.runs.pause(inRun);
    // Each of these crosses the link after the pause did, on whichever shard it is.
    await Promise.all(Array.from({ length: 12 }, () => project.run("double", 1)));
    release();
    await expect.poll(() => project.logs(runId)).toContainEqual(expect.objectContaining({ name: "add 2" }));
    await project.run("count", { tag: "meanwhile", steps: 5 });
    expect([await statusOf(runId), witness.count("paused ")]).toEqual(["paused", 3]);
    await project.client.runs.resume(inRun);
    expect((await project.ended(runId)).result).toBe(10);
    expect(witness.count("paused ")).toBe(5);
  });

  test("keeps its finished steps when it has failed and is retried", async () => {
    const failed = await project.run("fragile", "a");
    expect(failed.error).toMatchObject({ name: "TypeError", message: "still broken" });
    expect(failed.error?.stack).toContain(".work/workflows/main.ts:");
    await project.setSecret("FIXED", "yes");
    const retried = await project.client.runs.retry({ projectId: project.projectId, runId: failed.id, waitMs: 60_000 });
    expect(retried).toMatchObject({ retryOf: failed.id, error: null, result: 3 });
    expect(["first a", "second a 1", "second a 2"].map(timesSeen)).toEqual([1, 2, 2]);
  });
});

test("a flow of 1,500 steps runs no recorded step again after kill -9", { timeout: 300_000 }, async () => {
  const stack = await startStack();
  onTestFinished(() => stack.stop());
  const own = await newProject(stack, { shards: 1 });
  await own.deploy(witness.source + oneFlow("count", COUNT));
  const releases = [witness.hold("long 700;"), witness.hold("long 1100;")];
  const { id } = await own.start("count", { tag: "long", steps: 1500 });

  // Not at a held step: a call or its reply is likely to be on the socket.
  await expect.poll(() => witness.count("long "), { interval: 5 }).toBeGreaterThan(50);
  killAll(stack.processes("workerd serve"));

  await expect.poll(() => timesSeen("long 700;"), { timeout: 120_000 }).toBe(1);
  await stack.kill();
  releases[0]?.();
  await stack.restart();

  await expect.poll(() => timesSeen("long 1100;"), { timeout: 120_000 }).toBe(1);
  // Once its process has run something else, the daemon reruns the job itself, under the same lease.
  await own.run("count", { tag: "neighbour", steps: 1 });
  killAll(stack.processes("executor.js"));
  await expect.poll(() => timesSeen("long 1100;")).toBe(2);
  releases[1]?.();

  expect(await own.ended(id)).toMatchObject({ status: "completed", result: (1499 * 1500) / 2 });
  const rerun = { text: expect.stringContaining("starts again in a new one") };
  await expect.poll(() => own.logs(id)).toContainEqual(expect.objectContaining(rerun));
  const inFlight = [700, 1100];
  const expected = Array.from({ length: 1500 }, (_, index) => (inFlight.includes(index) ? [index, index] : index));
  expect(witness.seen.filter((note) => note.startsWith("long "))).toEqual(expected.flat().map((n) => `long ${n};`));
});
