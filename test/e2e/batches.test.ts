import { afterAll, beforeAll, expect, test } from "vitest";
import type { InputOf, Operations } from "../../core/operations/index.ts";
import { paginate } from "../../sdk/client/index.ts";
import { killAll, newProject, startStack, type TestProject, type TestStack } from "../support/stack.ts";
import { startWitness, type Witness } from "../support/witness.ts";

let stack: TestStack;
let project: TestProject;
let witness: Witness;

const batch = (name: string, process: string, more = "") => `
export const ${name} = defineWorkflow(({ defineBatch }) => ({ steps: [defineBatch({
  source: ({ input }: { input: Job }) => ({ source: numbers, config: input }),
  process: async ({ item, context }: { item: Item; context: BatchContext }) => { ${process} },
  sink: sum,
  ${more}
})] }));`;

const source = () => `${witness.source}
import { type BatchContext, type BatchSink, type BatchSource, batchSucceeded, defineBatchStep, rateLimited, skipBatchItem } from "foldwork/workflow";

type Job = { tag: string; count: number };
type Item = { tag: string; at: number };
const secrets = defineSecrets({ MENDED: { default: "no" } });

// Each page repeats the last key of the page before.
const numbers: BatchSource<Job, Item, number, null> = {
  consistency: "bounded",
  initialize: ({ config }) => ({ snapshot: null, estimatedCount: config.count }),
  readPage({ config: { tag, count }, cursor = 0, limit }) {
    const [start, end] = [Math.max(0, cursor - 1), Math.min(cursor + limit, count)];
    const items = Array.from({ length: end - start }, (_, index) => ({ key: "k" + (start + index), value: { tag, at: start + index } }));
    return { items, nextCursor: end, done: end === count };
  },
};

const sum: BatchSink<number, number, number> = {
  initialize: () => 0,
  writeBatch: ({ records, state = 0 }) => ({
    acknowledgedKeys: records.map(({ key }) => key),
    state: records.reduce((total, { outcome }) => total + (outcome.status === "succeeded" ? outcome.result : 0), state),
  }),
  finalize: ({ state = 0 }) => state,
};

const addGroupSize = defineBatchStep<number, number>({
  batch: { maxItems: 50, maxWaitMs: 60_000 },
  run: ({ items }) => items.map(({ key, value }) => batchSucceeded({ key, result: value + items.length })),
});

async function charge({ tag, at }: Item) {
  "use step";
  await tell(tag + " charge " + at);
  return at;
}
${batch("joined", "return addGroupSize(item.at);", "concurrency: 100")}
${batch("told", 'await tell(item.tag + " " + item.at + "."); return item.at;')}
${batch("mixed", 'if (item.at % 100 === 7 && secrets.MENDED === "no") throw new FatalError("broken " + item.at); if (item.at === 8) skipBatchItem({ reason: "old" }); return item.at;')}
${batch("patient", 'const at = await charge(item); if (context.attempt === 1) throw new Error("later"); return at;', 'retry: { backoff: { initial: "4s" } }')}
${batch("strict", 'if (item.at === 5) throw new FatalError("no such account"); return item.at;', 'failurePolicy: { mode: "fail_fast" }')}
${batch("budgeted", "if (item.at === 3 && !limited.has(item.tag) && limited.add(item.tag)) throw rateLimited({ retryAfterMs: 100 }); return context.attempt;", 'rateLimits: [{ globalKey: "api", capacity: 10, refillRatePerSecond: 100 }]')}
const limited = new Set<string>();

export const large = defineWorkflow(({ defineBatch }) => ({ steps: [defineBatch({
  source: ({ input }: { input: Job }) => ({ source: numbers, config: input }),
  process: ({ item }) => "é".repeat(item.at % 100 === 0 ? 2_000_000 : 1000),
  failurePolicy: { mode: "fail_fast" },
  sink: { ...sum, writeBatch: ({ records, state }) => ({
    acknowledgedKeys: records.map(({ key }) => key),
    state: records.reduce((total, { outcome }) => total + (outcome.status === "succeeded" ? outcome.result.length : 0), state),
  }) },
})] }));
`;

beforeAll(async () => {
  [stack, witness] = await Promise.all([startStack(), startWitness()]);
  project = await newProject(stack);
  await project.deploy(source());
});
afterAll(async () => {
  witness.stop();
  await stack.stop();
});

const range = (count: number) => Array.from({ length: count }, (_, index) => index);
const sumBelow = (count: number) => (count * (count - 1)) / 2;
const allSucceeded = (total: number) => ({ total, succeeded: total, failed: 0, skipped: 0 });
const itemsOf = (runId: string, filter: Partial<InputOf<Operations["runs"]["items"]>> = {}) =>
  Array.fromAsync(paginate(project.client.runs.items, { projectId: project.projectId, runId, limit: 200, ...filter }));

test("a batch step joins the calls of 20,000 items", async () => {
  const run = await project.run("joined", { tag: "", count: 20_000 });
  expect(run).toMatchObject({
    error: null,
    result: { summary: allSucceeded(20_000), artifact: sumBelow(20_000) + 50 * 20_000 },
    progress: { ...allSucceeded(20_000), estimatedCount: 20_000, consistency: "bounded" },
  });
  expect(await itemsOf(run.id, { status: "failed" })).toEqual([]);
});

test("items are listed with their outcomes, and the failed ones can be retried alone", async () => {
  const { projectId, client } = project;
  const { id: runId, result } = await project.run("mixed", { tag: "", count: 450 });
  expect(result).toMatchObject({ summary: { total: 450, succeeded: 444, failed: 5, skipped: 1 } });
  const items = await itemsOf(runId);
  expect(items.map(({ ordinal }) => ordinal)).toEqual(range(450));
  expect(items.slice(6, 9)).toEqual([
    { step: 0, ordinal: 6, key: "k6", attempt: 1, status: "succeeded", result: 6 },
    { step: 0, ordinal: 7, key: "k7", attempt: 1, status: "failed", error: { message: "broken 7" } },
    { step: 0, ordinal: 8, key: "k8", attempt: 1, status: "skipped", reason: "old" },
  ]);
  const failedKeys = ["k7", "k107", "k207", "k307", "k407"];
  expect((await itemsOf(runId, { status: "failed", limit: 2 })).map(({ key }) => key)).toEqual(failedKeys);
  expect(await itemsOf(runId, { step: 1 })).toEqual([]);
  await expect(itemsOf(runId, { cursor: "next" })).rejects.toMatchObject({ code: "invalid_request" });
  const other = await newProject(stack);
  await expect(itemsOf(runId, { projectId: other.projectId })).rejects.toMatchObject({ code: "not_found" });

  await project.setSecret("MENDED", "yes");
  const retry = await client.runs.retry({ projectId, runId, failedItems: true, waitMs: 60_000 });
  expect(retry).toMatchObject({ retryOf: runId, result: { summary: allSucceeded(5), artifact: 1035 } });
  expect((await itemsOf(retry.id)).map(({ key }) => key)).toEqual(failedKeys);
});

test("a batch waits out a backoff without a sandbox, and repeats no finished call", async () => {
  const { id } = await project.start("patient", { tag: "patient", count: 3 });
  await expect.poll(async () => (await project.get(id)).status).toBe("waiting");
  expect((await project.ended(id)).result).toEqual({ summary: allSucceeded(3), artifact: 3 });
  expect(witness.count("patient charge")).toBe(3);
});

test("fail_fast fails the run with the item's error", async () => {
  const run = await project.run("strict", { tag: "", count: 1000 });
  expect(run).toMatchObject({ status: "failed", error: { name: "BatchFailedError" } });
  expect(run.error?.message).toContain('Item "k5" failed with: no such account');
  expect(await itemsOf(run.id, { status: "failed" })).toMatchObject([{ key: "k5" }]);
});

test("results of 4 MB reach a sink that waited for every item, and the list cuts them", async () => {
  const run = await project.run("large", { tag: "", count: 250 });
  expect(run).toMatchObject({ error: null, result: { artifact: 3 * 2_000_000 + 247 * 1000 } });
  const [first, second] = await itemsOf(run.id);
  expect(first?.resultText).toMatch(/^"é{1023}…/);
  expect(second?.result).toBe("é".repeat(1000));
});

test("a rate budget and rateLimited use no retry", async () => {
  const run = await project.run("budgeted", { tag: "budgeted", count: 40 });
  expect(run).toMatchObject({ error: null, result: { summary: allSucceeded(40), artifact: 40 } });
});

test("a paused batch finishes what is in flight, and goes on from there", async () => {
  const { projectId, client } = project;
  const release = witness.hold("paused 2");
  const { id: runId } = await project.start("told", { tag: "paused", count: 400 });
  await expect.poll(() => witness.count("paused 2")).toBe(10);
  await client.runs.pause({ projectId, runId });
  release();
  await expect.poll(async () => (await project.get(runId)).status).toBe("paused");
  await client.runs.resume({ projectId, runId });
  expect((await project.ended(runId)).result).toEqual({ summary: allSucceeded(400), artifact: sumBelow(400) });
  expect(witness.count("paused")).toBe(400);
});

test.each<[string, () => unknown]>([
  ["the executor", () => killAll(stack.processes("executor.js"))],
  ["the whole stack", () => stack.kill().then(stack.restart)],
])("after kill -9 of %s, only the items that were in flight run again", async (tag, kill) => {
  // Items 3 and 30 to 38 fill the ten places, so 29 items have ended, not all in order.
  const release = witness.hold(`${tag} 3`);
  const { id } = await project.start("told", { tag, count: 350 });
  await expect.poll(async () => (await project.get(id)).progress?.succeeded).toBe(29);
  await expect.poll(() => witness.count(tag)).toBe(39);
  await kill();
  release();
  expect((await project.ended(id)).result).toEqual({ summary: allSucceeded(350), artifact: sumBelow(350) });
  expect(witness.count(tag)).toBe(360);
  expect((await itemsOf(id)).map(({ result }) => result)).toEqual(range(350));
});
