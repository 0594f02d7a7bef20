import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { KIB } from "../../core/limits.ts";
import type { InputOf, Operations } from "../../core/operations/index.ts";
import type { RunStreamEvent } from "../../core/operations/operating.ts";
import type { RunFilter } from "../../core/operations/runs.ts";
import { paginate } from "../../sdk/client/index.ts";
import { chain } from "../support/chains.ts";
import { type PostgresServer, startPostgresServer } from "../support/postgres.ts";
import { IMPORTS, newProject, oneStep, startStack, type TestProject, type TestStack } from "../support/stack.ts";
import { newUser } from "../support/user.ts";
import { writeFiles } from "../support/user-folder.ts";

const stack = inject("stack");
const user = newUser();
let project: TestProject;
let projectId: string;

const flow = (name: string, body: string) => `export const ${name} = defineWorkflow(({ defineFlow }) => ({
  steps: [defineFlow({ run: async ({ input, step, waitFor, approval, call }: FlowContext<any>) => { ${body} } })],
}));
`;

const source = (isFixed: boolean) => `import type { FlowContext } from "foldwork/workflow";
${oneStep("echo", "return input;")}
${oneStep("fail", "throw new Error(input);")}
${oneStep("hold", 'console.log("holding"); return context.pause<any>({ signal: "go" });')}
${oneStep("chatty", 'for (let line = 0; line < input; line++) console.log("x".repeat(8000)); return context.pause<any>();')}
${oneStep("ask", 'return context.approval({ title: "Ship it?", details: "To Oslo" });')}
${flow("parent", 'return await call("child", hold, { input });')}
${flow("fanOut", 'await Promise.all(Array.from({ length: 520 }, (_, n) => call("c" + n, echo, { input: n }))); return 0;')}
export const mended = defineWorkflow(({ defineBoundary }) => ({ steps: [
  defineBoundary({ run: async ({ input }: BoundaryContext<string>) => input + "!" }),
  defineBoundary({ run: async ({ input }: BoundaryContext<string>): Promise<string> => { ${isFixed ? 'return input + "?";' : 'throw new Error("Broken");'} } }),
] }));
export const batch = defineWorkflow(({ defineBatch }) => ({ steps: [defineBatch({
  source: ({ input }: { input: null }) => ({ config: input, source: {
    initialize: () => ({ snapshot: null }),
    readPage: () => ({ items: ["good", "bad"].map((key) => ({ key, value: key })), done: true }),
  } }),
  process: async ({ key }) => { if (key === "bad") throw new FatalError("No good"); return key; },
})] }));
`;

beforeAll(async () => {
  project = await newProject(stack);
  projectId = project.projectId;
  await project.deploy(source(false));
});
afterAll(() => user.leave());

async function waiting(workflow: string, correlationKey?: string, input: unknown = null, on = project) {
  const { id } = await on.start(workflow, input, { correlationKey });
  await expect.poll(async () => (await on.get(id)).status).toBe("waiting");
  return id;
}
const now = async () => {
  await new Promise((resolve) => setTimeout(resolve, 5));
  return new Date().toISOString();
};
const found = async (filter: RunFilter) => (await project.list(filter)).map(({ id }) => id);
const bulk = (request: Omit<InputOf<Operations["bulk"]["apply"]>, "projectId">) =>
  Array.fromAsync(paginate(project.client.bulk.apply, { projectId, ...request }));
const signal = (runId: string) => project.client.runs.signal({ projectId, workflowName: "hold", runId, signal: "go" });

describe("search", () => {
  test("an error's text and a key stay text", async () => {
    const texts = ["100% sure", "a_b", "axb", `it's "so"`, "back\\slash", "nul\0here", "two\nlines", "😀"];
    const ids: string[] = [];
    for (const text of texts)
      ids.push((await project.start("fail", text, { correlationKey: text, waitMs: 60_000 })).id);
    for (const [index, text] of texts.entries()) {
      expect(await found({ error: text }), text).toEqual([ids[index]]);
      expect(await found({ correlationKey: text }), text).toEqual([ids[index]]);
    }
    expect(await found({ error: "%" })).toEqual([ids[0]]);
    expect(await found({ error: "Error: a", workflow: "fail", status: "failed" })).toEqual([ids[2], ids[1]]);
    expect(await found({ correlationKey: "100%" })).toEqual([]);
  });

  test("the longest key is stored and found", async () => {
    const correlationKey = Array.from({ length: 500 }, () => String.fromCharCode(14 + Math.random() * 18)).join("");
    const { id } = await project.start("echo", 1, { correlationKey });
    expect(await found({ correlationKey })).toEqual([id]);
  });

  test("since takes in a run's own instant, and until leaves it out", async () => {
    const first = await project.run("echo", 1);
    await now();
    const second = await project.run("echo", 2);
    expect(await found({ since: first.createdAt, until: second.createdAt })).toEqual([first.id]);
    expect(await found({ since: second.createdAt, until: "9999-01-01T00:00:00+02:00" })).toEqual([second.id]);
    expect(await found({ until: "1900-01-01T00:00:00Z" })).toEqual([]);
    await expect(found({ since: "yesterday" })).rejects.toThrow("since");
  });
});

describe("streams", () => {
  const ofRun = (runId: string, more = {}) => project.client.events.ofRun({ projectId, runId, ...more });
  const entriesOf = (events: RunStreamEvent[]) => events.flatMap((event) => (event.type === "log" ? event.entry : []));

  test("a run's stream gives its past, then what happens, and ends with it", async () => {
    const runId = await waiting("hold");
    const events: RunStreamEvent[] = [];
    for await (const event of await ofRun(runId)) {
      events.push(event);
      if (event.type === "status" && event.run.status === "waiting") await signal(runId);
    }
    expect(entriesOf(events)).toEqual(await project.logs(runId));
    expect(events.slice(-2)).toMatchObject([{ run: { status: "completed" } }, { type: "end", reason: "run_ended" }]);

    const response = await fetch(`${stack.url}/api/projects/${projectId}/runs/${runId}/events`, {
      headers: { authorization: `Bearer ${stack.token}`, "last-event-id": "1" },
    });
    expect(response.headers.get("content-type")).toBe("text/event-stream");
    const ids = [...(await response.text()).matchAll(/^event: log\nid: (\d+)\ndata: \{/gm)].map(([, id]) => Number(id));
    expect([1, ...ids]).toEqual(entriesOf(events).map(({ sequence }) => sequence));
    await expect(ofRun(`run_${"0".repeat(26)}`)).rejects.toMatchObject({ code: "not_found" });
  });

  test("a stream that is opened again each time that it expires repeats and loses nothing", async () => {
    const { id } = await project.start("chatty", 220);
    const events: RunStreamEvent[] = [];
    for (let isOver = false; !isOver; ) {
      const lastEventId = entriesOf(events).at(-1)?.sequence.toString();
      events.push(...(await Array.fromAsync(await ofRun(id, { lastEventId, durationMs: 1000 }))));
      const last = events.at(-1);
      const reason = last?.type === "end" && last.reason;
      isOver = reason === "run_ended";
      if (reason === "expired" && (await project.get(id)).status === "waiting") {
        await project.client.runs.cancel({ projectId, runId: id });
      }
    }
    expect(events).toContainEqual({ type: "end", reason: "expired" });
    expect(entriesOf(events).length).toBeGreaterThan(220);
    expect(entriesOf(events)).toEqual(await project.logs(id));
  });

  test("a project's stream tells of every run, on both shards, with each status once", async () => {
    const events = await project.client.events.ofProject({ projectId });
    const runs = await Promise.all(Array.from({ length: 30 }, (_, n) => project.start("echo", n)));
    const seen = new Map(runs.map(({ id }) => [id, [] as string[]]));
    for await (const event of events) {
      if (event.type === "status") seen.get(event.run.id)?.push(event.run.status);
      if ([...seen.values()].every((statuses) => statuses.includes("completed"))) break;
    }
    for (const statuses of seen.values()) expect(statuses.join()).toMatch(/^(pending,)?running,completed$/);
  });
});

describe("in bulk", () => {
  test("an empty filter and a made-up cursor are refused", async () => {
    await expect(bulk({ action: "cancel" })).rejects.toThrow("all: true");
    await expect(bulk({ action: "cancel", filter: { error: "" } })).rejects.toThrow("filter.error");
    await expect(bulk({ action: "cancel", all: true, cursor: "x" })).rejects.toThrow("cursor");
  });

  test("runs are paused, resumed and canceled over several pages, and others left alone", async () => {
    const other = await waiting("hold");
    const filter = { since: await now() };
    await project.run("echo", 1);
    const ids = (await Promise.all(Array.from({ length: 7 }, () => waiting("hold")))).sort();
    const all = (status: string) => ids.map((runId) => ({ runId, status }));
    expect(await bulk({ action: "pause", filter, limit: 3 })).toEqual(all("paused"));
    expect(await bulk({ action: "resume", filter, limit: 3 })).toEqual(all("waiting"));
    expect(await bulk({ action: "cancel", filter, limit: 3, reason: "Enough" })).toEqual(all("canceled"));
    expect(await found({ error: "Enough" })).toEqual(ids.toReversed());
    expect(await bulk({ action: "pause", filter: { ...filter, status: "completed" } })).toMatchObject([
      { error: { code: "wrong_state" } },
    ]);
    expect((await project.get(other)).status).toBe("waiting");
  });

  test("a parent is canceled, and not failed by the cancel of its child", async () => {
    const filter = { since: await now() };
    await waiting("parent");
    await bulk({ action: "cancel", filter, limit: 1 });
    expect(await project.list(filter)).toMatchObject([{ status: "canceled" }, { status: "canceled" }]);
  });

  test("a retry does not pick up its own runs when they fail again", async () => {
    const filter = { since: await now() };
    for (const text of ["one", "two", "three"]) await project.run("fail", text);
    const retried: string[] = [];
    for await (const outcome of paginate(project.client.bulk.apply, { projectId, action: "retry", filter, limit: 1 })) {
      expect(await project.ended(String(outcome.retryRunId))).toMatchObject({
        status: "failed",
        retryOf: outcome.runId,
      });
      retried.push(outcome.runId);
    }
    expect(retried).toHaveLength(3);
  });
});

describe("the command line", () => {
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const foldwork = (...args: string[]) => user.foldwork([...args, "--project", projectId], { env });
  async function said(...args: string[]) {
    const { code, stdout, stderr } = await foldwork(...args);
    expect(code, stderr).toBe(0);
    return stdout;
  }

  test("a run is found by its key, held, watched and signaled", async () => {
    const runId = await waiting("hold", "order-1");
    const watching = user.begin(["runs", "watch", runId, "--project", projectId], { env });
    await watching.printed("waiting at step 1");
    expect(await said("runs", "--correlation-key", "order-1", "--since", "1h")).toMatch(/^RUN.*\nrun_.*order-1\n$/);
    const conflict = await foldwork("run", "hold", "--correlation-key", "order-1", "--on-conflict", "error");
    expect(conflict).toMatchObject({ code: 1, stderr: expect.stringContaining("still live") });
    expect(await said("runs", "pause", runId)).toContain("is paused");
    expect(await said("runs", "resume", "--workflow", "hold")).toBe(`${runId}  waiting\n`);
    expect(await said("signal", "hold", "go", "7", "--correlation-key", "order-1")).toContain(`resumed ${runId}`);
    expect(await watching.ended).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/holding.*paused by.*pause for the signal go: resumed.*completed after/s),
    });
    expect((await project.get(runId)).result).toMatchObject({ value: 7 });
  });

  test("approvals and pauses are answered, and a run is canceled by its key", async () => {
    const [yes, no, held] = await Promise.all([waiting("ask"), waiting("ask"), waiting("hold"), waiting("hold", "k")]);
    expect(await said("runs", "get", yes)).toMatch(/Waits for\n.*approval "Ship it\?"\n +To Oslo/);
    await Promise.all([said("approve", yes), said("reject", no), said("answer", held, '"now"')]);
    const results = await Promise.all([yes, no, held].map(async (id) => (await project.ended(id)).result));
    expect(results).toMatchObject([{ approved: true }, { approved: false }, { value: "now" }]);
    expect(await said("runs", "cancel", "--workflow", "hold", "--correlation-key", "k")).toContain("is canceled");
    expect(await foldwork("runs", "cancel")).toMatchObject({ code: 1, stderr: expect.stringContaining("--all") });
  });

  test("a batch's items are listed, and the failed ones retried", async () => {
    const { id } = await project.run("batch");
    expect(await said("runs", "get", id)).toContain("2 read: 1 succeeded, 1 failed");
    expect(await said("runs", "items", id, "--status", "failed")).toMatch(/^KEY.*\nbad +failed +1 +No good\n$/);
    const { retryRunId } = JSON.parse(await said("runs", "retry", "--all", "--failed-items", "--json"));
    expect((await project.ended(retryRunId)).result).toMatchObject({ summary: { total: 1, failed: 1 } });
  });

  test("after a fix, failed runs are retried on it and waiting ones moved to it", async () => {
    await project.run("mended", "a");
    const held = await waiting("hold", "moving");
    const { commitSha } = await project.deploy(source(true));
    const { retryRunId } = JSON.parse(await said("runs", "retry", "--error", "Broken", "--live", "--json"));
    expect(await project.ended(retryRunId)).toMatchObject({ result: "a!?", commitSha });
    await said("runs", "move", "--correlation-key", "moving");
    expect(await project.get(held)).toMatchObject({ status: "waiting", commitSha });
  });

  test("dev deploys each save, outlives a build error, and shows runs", async () => {
    const cwd = join(user.home, "developed");
    const save = (path: string, text: string) => writeFiles(cwd, { [`.work/workflows/${path}`]: text });
    save("main.ts", "const size: number = 'large';");
    const dev = user.begin(["dev"], { cwd, env });
    await expect.poll(() => dev.output.stderr).toMatch(/main\.ts:1:7: .*Watching runs/s);
    save("deep/er.ts", IMPORTS + oneStep("greet", 'console.log("Hello"); return 1;'));
    save("main.ts", "");
    await dev.printed("greet");
    expect(await user.foldwork(["run", "greet"], { cwd, env })).toMatchObject({ code: 0 });
    expect(await dev.printed("Hello")).toMatch(/greet {2}completed after/);
    save("deep/er.ts", IMPORTS + oneStep("renamed", "return 2;"));
    expect((await dev.printed("renamed")).match(/Deployed/g)).toHaveLength(2);
  });
});

describe("retention", () => {
  let postgres: PostgresServer;
  let own: TestStack;
  let database: pg.Client;
  beforeAll(async () => {
    postgres = await startPostgresServer();
    own = await startStack({ DATABASE_URL: postgres.url });
    database = new pg.Client(postgres.url);
    await database.connect();
  });
  afterAll(async () => {
    await database.end();
    await own.stop();
    await postgres.remove();
  });

  const inDays = (days: number) => new Date(Date.now() + days * 86_400_000).toISOString();
  const large = (mark: string) => `"${mark}`.padEnd(100 * KIB, "x");
  function storedValues(mark: string) {
    const paths = readdirSync(join(own.dataDir, "workerd"), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && entry.parentPath.endsWith("blobs"))
      .map((entry) => join(entry.parentPath, entry.name));
    return paths.filter((path) => existsSync(path) && readFileSync(path, "latin1").includes(large(mark))).length;
  }

  test("the large inputs that a burst replaced are not kept", async () => {
    const bursting = await newProject(own);
    await bursting.deploy(chain("bursts", ["return input;"], "debounce: { period: '1h' }"));
    for (const mark of ["replaced", "replaced", "latest"]) await bursting.start("bursts", large(mark));
    await expect.poll(() => storedValues("replaced")).toBe(0);
    expect(storedValues("latest")).toBe(1);
  });

  test("finished runs go with all that hangs off them, when their organization's time is up", async () => {
    const operator = await newProject(own);
    const { id: organizationId, token } = await operator.client.organizations.create({ name: "Tenant" });
    const tenant = await newProject({ url: own.url, token });
    const env = { FOLDWORK_URL: own.url, FOLDWORK_TOKEN: own.token };
    async function sweep(days: number) {
      await tenant.list({ status: "paused" });
      const args = ["sweep", "--organization", organizationId, "--as-of", inDays(days), "--json"];
      return JSON.parse((await user.foldwork(args, { env })).stdout);
    }
    async function runIdsIn(table: string) {
      const { rows: tables } = await database.query("SELECT schemaname FROM pg_tables WHERE tablename = $1", [table]);
      const { rows } = await database.query(`SELECT DISTINCT run_id FROM "${tables[0].schemaname}".${table}`);
      return rows.map((row) => row.run_id);
    }

    await tenant.deploy(source(false));
    const again = () => tenant.start("echo", large("gone"), { idempotencyKey: "once", waitMs: 60_000 });
    const echoed = await again();
    const live = await waiting("parent", undefined, large("kept"), tenant);
    const logged = await waiting("hold", undefined, null, tenant);
    await tenant.logs(logged);
    await tenant.client.runs.cancel({ projectId: tenant.projectId, runId: logged });
    const batch = await tenant.run("batch");
    expect(await tenant.run("fanOut")).toMatchObject({ status: "completed" });
    const failed = await tenant.run("mended", large("gone"));
    await tenant.deploy(source(true));
    const retry = { projectId: tenant.projectId, runId: failed.id, deployment: "live", waitMs: 60_000 } as const;
    expect(await tenant.client.runs.retry(retry)).toMatchObject({ status: "completed" });

    expect(await sweep(89)).toEqual({ purged: 0, failures: [] });
    await operator.client.policies.set({ organizationId, retentionDays: 365 });
    expect(await sweep(91)).toEqual({ purged: 0, failures: [] });
    expect(storedValues("gone")).toBeGreaterThanOrEqual(7);
    expect(await runIdsIn("run_log_pages")).toContain(logged);
    expect(await runIdsIn("batch_item_pages")).toEqual([batch.id]);

    await operator.client.policies.set({ organizationId });
    expect(await sweep(91)).toEqual({ purged: 526, failures: [] });
    expect(await sweep(91)).toEqual({ purged: 0, failures: [] });
    expect(await tenant.list()).toMatchObject([{ parentRunId: live }, { id: live }]);
    await expect.poll(() => storedValues("gone")).toBe(0);
    for (const { id } of await tenant.list()) expect((await tenant.get(id)).input).toBe(large("kept"));
    expect(await runIdsIn("run_log_pages")).not.toContain(logged);
    expect(await runIdsIn("batch_item_pages")).toEqual([]);
    await expect(again()).rejects.toMatchObject({ code: "not_found", details: { runId: echoed.id } });
    await expect(operator.client.retention.sweep({ asOf: inDays(91) })).rejects.toThrow("organizationId");
    expect(await operator.client.retention.sweep()).toEqual({ purged: 0, failures: [], nextCursor: null });
  });
});
