// One organization with two projects of two shards each. Its sandboxes reach no server on this machine,
// so steps give the times at which they began and ended, which tell what really ran at once.
import { afterEach, beforeAll, describe, expect, inject, test } from "vitest";
import { slotOfKey } from "../../core/ids.ts";
import type { TenantPolicy } from "../../core/policy.ts";
import { createClient } from "../../sdk/client/index.ts";
import { newProject, oneStep, post, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
const operator = createClient(stack);
let tenant: { id: string; token: string };
let first: TestProject;
let second: TestProject;

const WORK = "const beganAtMs = Date.now(); await delay(input); return [beganAtMs, Date.now()];";
const BRIEF_MS = 30;
const UNTIL_CANCELED_MS = 3_600_000;

const limitedBy = (figures: string) => ({
  options: `rateLimits: [{ globalKey: "mail", partitionKey: ({ input }: any) => input.key, ${figures} }]`,
});

const source = () => `import { rateLimited } from "foldwork/workflow";
${oneStep("work", WORK)}
${oneStep("idle", 'return context.sleep("1h");', { triggers: 'trigger("webhook", { name: "idle" })' })}
${oneStep("niceness", 'return (await import("node:os")).getPriority();')}
export const spreads = defineWorkflow(({ defineFlow }) => ({
  steps: [defineFlow({ run: ({ call }) => Promise.all([1, 2, 3, 4, 5].map((n) => call("child " + n, idle, { input: n }))) })],
}));
${oneStep("scarce", "return 1;", limitedBy("capacity: 3, refillRatePerSecond: 0.0001"))}
${oneStep("paced", "return attempt;", limitedBy("capacity: 2, refillRatePerSecond: 20"))}
${oneStep("costly", "return 1;", limitedBy("capacity: 10, refillRatePerSecond: 10, cost: 5"))}
${oneStep("refused", "throw rateLimited({ retryAfterMs: 3_600_000 });", limitedBy("capacity: 2, refillRatePerSecond: 20"))}
export const few = defineWorkflow(({ defineBoundary }) => ({
  concurrency: { limit: 3 },
  steps: [defineBoundary({ run: async ({ input }: BoundaryContext<number>) => { ${WORK} } })],
}));
export const endless = defineWorkflow(({ defineBatch }) => ({
  steps: [defineBatch({
    source: () => ({ config: null, source: {
      initialize: () => ({ snapshot: null }),
      readPage: ({ cursor }: any) => ({ items: [{ key: "item " + cursor, value: 1 }], nextCursor: (cursor ?? 0) + 1, done: false }),
    } }),
    concurrency: 1,
    process: async () => { await delay(50); },
  })],
}));
`;

beforeAll(async () => {
  tenant = await operator.organizations.create({ name: "Tenant" });
  first = await newProject({ ...stack, token: tenant.token });
  second = await newProject({ ...stack, token: tenant.token });
  await Promise.all([first.deploy(source()), second.deploy(source())]);
});

const setPolicy = (policy: TenantPolicy) => operator.policies.set({ organizationId: tenant.id, ...policy });

const started: { project: TestProject; runId: string }[] = [];
let keyCount = 0;

/** Places 0 to 3 are the four shards. */
async function startAt(place: number, workflowName: string, input?: unknown) {
  const project = place % 4 < 2 ? first : second;
  while (slotOfKey(`key ${++keyCount}`) % 2 !== place % 2);
  const { id: runId } = await project.start(workflowName, input, { correlationKey: `key ${keyCount}` });
  started.push({ project, runId });
  const { projectId, client } = project;
  return {
    status: async () => (await project.get(runId)).status,
    ended: () => project.ended(runId),
    cancel: () => client.runs.cancel({ projectId, runId }),
  };
}

const times = <Value>(count: number, make: (index: number) => Promise<Value>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

afterEach(async () => {
  for (const { project, runId } of started.splice(0)) {
    await project.client.runs.cancel({ projectId: project.projectId, runId });
  }
  await setPolicy({});
});

type Started = Awaited<ReturnType<typeof startAt>>;

async function expectCompleted(runs: Started[]) {
  for (const run of runs) expect(await run.ended()).toMatchObject({ status: "completed" });
}

async function mostAtOnce(runs: Started[]) {
  await expectCompleted(runs);
  const spans = await Promise.all(runs.map(async (run) => (await run.ended()).result as [number, number]));
  return Math.max(...spans.map(([atMs]) => spans.filter(([from, to]) => from <= atMs && atMs < to).length));
}

const runningOf = (runs: Started[]) => async () =>
  (await Promise.all(runs.map((run) => run.status()))).filter((status) => status === "running").length;

describe("a budget", () => {
  test("is shared by the organization's projects, and apart for each partition", async () => {
    const runs = await times(8, (place) => startAt(place, "scarce", { key: "a" }));
    const statuses = async () => (await Promise.all(runs.map((run) => run.status()))).sort();
    await expect.poll(statuses).toEqual([...Array(3).fill("completed"), ...Array(5).fill("waiting")]);
    await expectCompleted([await startAt(0, "scarce", { key: "b" })]);
  });

  test("serves all who wait, on their first attempt", async () => {
    const runs = await times(24, (place) => startAt(place, "paced", { key: "paced" }));
    for (const run of runs) expect(await run.ended()).toMatchObject({ status: "completed", result: 1 });
  });

  test("that one workflow finds refused is blocked for the others", async () => {
    await expect.poll((await startAt(0, "refused", { key: "blocked" })).status).toBe("waiting");
    await expect.poll((await startAt(3, "paced", { key: "blocked" })).status).toBe("waiting");
  });

  test("that the operator has tightened below a cost fails the run, and says why", async () => {
    await expectCompleted([await startAt(0, "costly", { key: "costly" })]);
    await setPolicy({ rateLimitOverrides: { mail: { capacity: 4 } } });
    const { status, error } = await (await startAt(2, "costly", { key: "costly" })).ended();
    expect([status, error?.message]).toEqual(["failed", expect.stringContaining("capacity is 4. The operator")]);
  });
});

test("concurrency.limit holds across a project's shards, and for each project by itself", async () => {
  const long = await times(16, (place) => startAt(place, "few", UNTIL_CANCELED_MS));
  await expect.poll(runningOf(long)).toBe(6);
  const brief = await times(40, (place) => startAt(place % 2, "few", BRIEF_MS));
  for (const run of long) await run.cancel();
  expect(await mostAtOnce(brief)).toBeLessThanOrEqual(3);
});

describe("maxConcurrentJobs", () => {
  test.each([1, 4])("of %d is never passed, and every run gets its turn", async (limit) => {
    await setPolicy({ maxConcurrentJobs: limit });
    const runs = await times(48, (place) => startAt(place, place % 8 < 4 ? "work" : "few", BRIEF_MS));
    expect(await mostAtOnce(runs)).toBeLessThanOrEqual(limit);
  });

  test("has an endless batch make way for a run in any shard, and then go on", async () => {
    await setPolicy({ maxConcurrentJobs: 1 });
    const batch = await startAt(0, "endless");
    for (const place of [3, 1, 0]) {
      await expect.poll(batch.status).toBe("running");
      await expectCompleted([await startAt(place, "work", BRIEF_MS)]);
    }
  });

  test("is used up, and when it is raised or lifted lets waiting runs begin", async () => {
    await setPolicy({ maxConcurrentJobs: 1 });
    const running = runningOf(await times(8, (place) => startAt(place, "work", UNTIL_CANCELED_MS)));
    await expect.poll(running).toBe(1);
    await setPolicy({ maxConcurrentJobs: 5 });
    await expect.poll(running).toBe(5);
    await setPolicy({});
    await expect.poll(running).toBe(8);
  });
});

describe("maxActiveRuns", () => {
  const OVER_LIMIT = { code: "over_limit", message: expect.stringContaining("maxActiveRuns") };

  test("counts the runs from before, admits exactly the rest, and frees a place when one ends", async () => {
    const early = await times(4, (place) => startAt(place, "idle"));
    await setPolicy({ maxActiveRuns: 20 });
    const codes = await times(40, (place) =>
      startAt(place, "idle").then(
        () => "started",
        ({ code }) => code,
      ),
    );
    expect(codes.sort()).toEqual([...Array(24).fill("over_limit"), ...Array(16).fill("started")]);
    for (const [place, run] of early.entries()) {
      await run.cancel();
      await startAt(place + 1, "idle");
      await expect(startAt(place, "idle")).rejects.toMatchObject(OVER_LIMIT);
    }
  });

  test("that is lowered holds at once, for webhooks too, but not for a repeat", async () => {
    await setPolicy({ maxActiveRuns: 1000 });
    await times(4, (place) => startAt(place, "idle"));
    const { id: runId } = await first.start("idle", null, { idempotencyKey: "once" });
    started.push({ project: first, runId });
    await setPolicy({ maxActiveRuns: 5 });
    for (const place of [0, 1, 2, 3]) await expect(startAt(place, "idle")).rejects.toMatchObject(OVER_LIMIT);
    expect(await post(await second.webhookUrl("idle"), "{}")).toMatchObject({ status: 429 });
    expect(await first.start("idle", null, { idempotencyKey: "once" })).toMatchObject({ id: runId });
  });

  test("stops a run that calls children past it", async () => {
    await setPolicy({ maxActiveRuns: 4 });
    const { id, error } = await first.run("spreads");
    expect(error?.message).toContain("maxActiveRuns");
    const children = (await first.list({ workflow: "idle" })).filter(({ parentRunId }) => parentRunId === id);
    expect(children.map(({ status }) => status)).toEqual(["canceled", "canceled", "canceled"]);
  });

  test("holds in a project made later, and in each region by itself", async () => {
    await setPolicy({ maxActiveRuns: 1 });
    await startAt(0, "idle");
    const project = await newProject({ ...stack, token: tenant.token }, { region: "west", shards: 1 });
    await project.deploy(oneStep("idle", 'return context.sleep("1h");'));
    started.push({ project, runId: (await project.start("idle")).id });
    await expect(project.start("idle")).rejects.toMatchObject(OVER_LIMIT);
  });
});

test("queueWeight gives an organization's steps that many times the share of a busy processor", async () => {
  const usual = Number((await first.run("niceness")).result);
  await setPolicy({ queueWeight: 4 });
  const weighted = Number((await first.run("niceness")).result);
  expect(1.25 ** (usual - weighted)).toBeCloseTo(4, 0);
});

test("only the operator reads or sets a policy, which the command replaces whole", async () => {
  const organizationId = tenant.id;
  await expect(first.client.policies.set({ organizationId })).rejects.toMatchObject({ code: "forbidden" });
  await expect(operator.policies.set({ organizationId: "org_none" })).rejects.toMatchObject({ code: "not_found" });
  await expect(setPolicy({ maxConcurrentJobs: 0 })).rejects.toThrow("maxConcurrentJobs");
  await expect(setPolicy({ rateLimitOverrides: { "a\0": {} } })).rejects.toMatchObject({ code: "invalid_request" });
  await setPolicy({ maxActiveRuns: 7 });
  const user = newUser();
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const policy = (...args: string[]) => user.foldwork(["policy", organizationId, ...args], { env });
  try {
    expect(await policy('{"retentionDays": 30}')).toMatchObject({ code: 0 });
    expect(await policy('{"maxRuns": 1}')).toMatchObject({ code: 1, stderr: expect.stringContaining("maxRuns") });
    expect(JSON.parse((await policy()).stdout)).toEqual({ retentionDays: 30 });
    const { stdout } = await user.foldwork(["policy"], { env });
    expect(stdout).toMatch(new RegExp(`${organizationId} +Tenant +{"retentionDays":30}`));
  } finally {
    await user.leave();
  }
});
