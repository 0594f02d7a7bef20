// Schedules in the real objects, with the Worker's own handler, on a clock that the tests move. No sandbox is there, so a
// run stays live until it is canceled.
import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { accessOf } from "../../core/access/access.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { newId, newProjectId, slotOfRun } from "../../core/ids.ts";
import { Manifest } from "../../core/manifest.ts";
import { Placement } from "../../core/placement.ts";
import type { RunFailure } from "../../core/protocol/alerts.ts";
import type { Env } from "../../durable-objects/env.ts";
import { SCHEDULES_MAX_COUNT } from "../../durable-objects/project/schedules.ts";
import { Link } from "../../durable-objects/runs/link.ts";
import { fireRunFailedTriggers } from "../../worker/triggers/run-failed.ts";
import { Operations } from "./objects.ts";

const actor = { id: "tester" };
const deployer = { actor, access: accessOf([{ permissions: ["*"] }], {}) };
const step = {
  kind: "boundary",
  fingerprint: "",
  timeoutMs: 1,
  retry: { maxAttempts: 1, initialMs: 0, multiplier: 1 },
};

/** Far enough off that no alarm rings by itself. */
const at = (time: string) => new Date(time.includes("T") ? time : `2090-01-02T${time}Z`);
const iso = (time: string) => at(time).toISOString();
const hourly = (more = {}) => ({ cron: "@hourly", timezone: "UTC", ...more });
const failure = (text: string) => ({
  kind: "schedule.failed",
  subject: "job",
  causes: [{ count: 1, message: expect.stringContaining(text) }],
});

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: at("08:30") });
  vi.spyOn(Link.prototype, "connectIfNeeded").mockImplementation(() => {});
  vi.spyOn(console, "error").mockImplementation(() => {});
});
afterEach(() => void vi.restoreAllMocks());

async function newProject(configs: object[], options = {}) {
  const placement = new Placement(env as Env, newProjectId("enam"));
  const project = () => placement.project();
  const organizationId = newId("org");
  await project().create({ organizationId, isOperator: false, name: "test", shards: 2 });
  await placement.bucket().put(placement.key("bundles", "hash"), "");
  const shardOf = (runId: string) => placement.shard(Number(slotOfRun(runId)) % 2);
  const alarm = () => runInDurableObject(project(), (_, { storage }) => storage.getAlarm());

  async function deploy(configs: object[], enable = true) {
    const triggers = configs.map((config) => ({ kind: "schedule", config }));
    const workflow = { name: "job", file: "", line: 1, inputSchema: {}, outputSchema: {}, triggers, steps: [step] };
    const manifest = Manifest.parse({ version: 1, secrets: [], workflows: [{ ...workflow, ...options }] });
    const sha = newId("commit");
    await runInDurableObject(project(), (_, { storage }) => {
      storage.sql.exec(
        "INSERT INTO builds (commit_sha, bundle_hash, manifest) VALUES (?, 'hash', ?)",
        sha,
        JSON.stringify(manifest),
      );
    });
    return unwrap(await project().deploy(sha, deployer, enable));
  }

  /** All that the shards have, oldest first. */
  async function runs() {
    const ofShard = (index: number) =>
      runInDurableObject(placement.shard(index), async (shard, { storage }) => {
        const ids = storage.sql.exec<{ id: string }>("SELECT DISTINCT answer ->> 0 AS id FROM receipts").toArray();
        return Promise.all(ids.map(({ id }) => shard.get(id, 0)));
      });
    const all = [...(await ofShard(0)), ...(await ofShard(1))].flatMap((run) => run ?? []);
    return all.map((run) => ({ ...run, ...JSON.parse(run.input) })).sort((a, b) => a.createdAtMs - b.createdAtMs);
  }

  await deploy(configs);
  return {
    project,
    deploy,
    runs,
    alarm,
    times: async () => (await runs()).map(({ scheduledFor }) => scheduledFor),
    last: async () => (await project().schedules("", 1))[0]?.schedule.last,
    /** It moves the clock on, to when a burst has ended. */
    async alerts() {
      vi.setSystemTime(Date.now() + 10_000);
      await runDurableObjectAlarm(placement.alerts());
      return placement.alerts().recent(["schedule.failed", "trigger.refused"], undefined, 10);
    },
    projectId: placement.projectId,
    cancel: (runId: string) => shardOf(runId).operate(runId, { type: "cancel" }),
    async limitRuns(version: number, maxActiveRuns: number) {
      await project().setPolicy({ version, policy: { maxActiveRuns } });
      await placement.organization(organizationId).setPolicy({ version, policy: { maxActiveRuns } });
    },
    /** Jumps there, and rings the alarm for as long as the object has it set for then or sooner. */
    async passTo(time: string) {
      vi.setSystemTime(at(time));
      while (((await alarm()) ?? Infinity) <= Date.now() + 1) await runDurableObjectAlarm(project());
    },
  };
}

function loseNext(what: "request" | "reply") {
  const { schedulesAreDue } = Operations.prototype;
  vi.spyOn(Operations.prototype, "schedulesAreDue").mockImplementationOnce(async function (this: Operations, ...args) {
    if (what === "reply") await schedulesAreDue.apply(this, args);
    throw new Error(`This test loses the ${what}.`);
  });
}

test("it fires once for each time, never early and never for the past, and after downtime for the latest", async () => {
  const job = await newProject([hourly({ overlap: "allow" })]);
  expect(await job.alarm()).toBe(at("09:00").getTime());
  vi.setSystemTime(at("08:59:59.999"));
  await runDurableObjectAlarm(job.project());
  expect(await job.runs()).toEqual([]);
  await job.passTo("09:00");
  await runDurableObjectAlarm(job.project());
  await evictDurableObject(job.project());
  await job.passTo("10:00:01");
  await job.passTo("15:20");
  expect(await job.runs()).toMatchObject([
    { scheduledFor: iso("09:00"), firedAt: iso("09:00"), source: "schedule", caller: { id: "schedule" } },
    { scheduledFor: iso("10:00"), firedAt: iso("10:00:01") },
    { scheduledFor: iso("15:00"), firedAt: iso("15:20") },
  ]);
  expect(await job.alarm()).toBe(at("16:00").getTime());

  // A clock that steps back repeats nothing.
  await job.passTo("14:59");
  await job.passTo("15:00");
  unwrap(await job.project().disable("job", undefined, actor));
  expect([await job.alarm(), (await job.runs()).length]).toEqual([null, 3]);
});

test("its alarm leads it through both clock changes", async () => {
  const job = await newProject([{ cron: "30 2 25-27,28-30 3,10 *", timezone: "Europe/Berlin", overlap: "allow" }]);
  for (let count = 0; count < 12; count++) await job.passTo(new Date(Number(await job.alarm())).toISOString());
  expect((await job.times()).map((time) => time.slice(5, 16)).join(" ")).toBe(
    "03-25T01:30 03-26T01:00 03-27T00:30 03-28T00:30 03-29T00:30 03-30T00:30 " +
      "10-25T00:30 10-26T00:30 10-27T00:30 10-28T00:30 10-29T00:30 10-30T01:30",
  );
});

test.each(["request", "reply"] as const)("a lost %s and a reset give one run", async (what) => {
  const job = await newProject([hourly()], { concurrency: { key: ["firedAt"] } });
  loseNext(what);
  await job.passTo("09:00");
  expect(await job.last()).toMatchObject({ status: "waiting" });
  await evictDurableObject(job.project());
  await job.deploy([hourly({ overlap: "queue" })]);
  await job.passTo("09:00:01");
  const [run, ...more] = await job.runs();
  expect([await job.last(), more]).toEqual([{ scheduledFor: iso("09:00"), status: "fired", runId: run.id }, []]);
});

test.each([
  ["request", "12:00", "fired"],
  ["reply", "09:00", "skipped"],
] as const)("downtime after a lost %s leaves the run of %s", async (what, time, status) => {
  const job = await newProject([hourly()]);
  loseNext(what);
  await job.passTo("09:00");
  await job.passTo("12:10");
  expect(await job.times()).toEqual([iso(time)]);
  expect(await job.last()).toMatchObject({ scheduledFor: iso("12:00"), status });
});

test("a deploy neither loses nor repeats a time, and new times begin from then", async () => {
  const job = await newProject([hourly()]);
  vi.setSystemTime(at("09:00:01"));
  const { commitSha } = await job.deploy([hourly({ cron: " @HOURLY" })]);
  await job.passTo("09:00:02");
  await job.deploy([hourly()]);
  await job.passTo("09:20");
  const [run, ...more] = await job.runs();
  expect([run, more]).toMatchObject([{ scheduledFor: iso("09:00"), commitSha }, []]);

  const edited = [hourly({ cron: "10,40 * * * *" })];
  await job.deploy(edited, false);
  expect(await job.alarm()).toBe(at("10:00").getTime());
  await job.deploy(edited);
  expect(await job.alarm()).toBe(at("09:40").getTime());
  await job.passTo("09:40");
  expect(await job.last()).toMatchObject({ status: "skipped", reason: `The earlier run ${run.id} was still live.` });
  expect(await job.alerts()).toEqual([]);
  await job.cancel(run.id);
  await job.passTo("10:10");
  expect(await job.times()).toEqual([iso("09:00"), iso("10:10")]);
});

test("an instant fires once, even late, and one in the past never", async () => {
  const configs = [{ at: "2090-01-02T10:00+01:00" }];
  const [job, late] = [await newProject(configs), await newProject([{ at: iso("08:29:59") }])];
  await job.passTo("11:00");
  await job.deploy(configs);
  expect([await job.times(), await job.alarm()]).toEqual([[iso("09:00")], null]);
  expect(await job.last()).toMatchObject({ status: "fired" });
  expect([await late.last(), await late.alarm()]).toMatchObject([{ reason: expect.stringContaining("passed") }, null]);
});

test("a queue holds ten runs behind the first, whatever key the workflow has", async () => {
  const concurrency = { key: ["activationId"], onConflict: "restart" };
  const job = await newProject([hourly({ overlap: "queue" })], { concurrency });
  for (let hour = 10; hour < 22; hour++) await job.passTo(`${hour}:00`);
  const runs = await job.runs();
  expect(runs.map(({ isQueued }) => isQueued)).toEqual([undefined, ...Array(10).fill(true)]);
  expect(await job.last()).toMatchObject({ status: "skipped", reason: expect.stringContaining("10 runs") });
  expect(await job.alerts()).toMatchObject([failure("10 runs")]);
  await job.cancel(runs[0].id);
  await job.passTo("22:00");
  expect(await job.last()).toMatchObject({ status: "fired" });
  expect((await job.runs()).filter(({ isQueued }) => isQueued)).toHaveLength(10);
});

test("times join a debounced run, and one that where or the input's type rules out is skipped", async () => {
  const where = { scheduledFor: { $not: iso("11:00") } };
  const job = await newProject([hourly({ overlap: "allow", where })], { debounce: { periodMs: 7_200_000 } });
  for (const time of ["09:00", "10:00", "11:00"]) await job.passTo(time);
  expect(await job.times()).toEqual([iso("10:00")]);
  expect(await job.last()).toMatchObject({ status: "skipped", reason: expect.stringContaining("where") });
  expect(await job.alerts()).toEqual([]);

  const misfit = await newProject([hourly()], { inputSchema: { type: "string" } });
  await misfit.passTo("12:00");
  expect(await misfit.last()).toMatchObject({ status: "skipped", reason: expect.stringContaining("does not fit") });
  expect(await misfit.alerts()).toMatchObject([failure(`${iso("12:00")} was skipped. The input does not fit`)]);
});

test("a time that the organization's limit refuses waits for room, until the next comes", async () => {
  const job = await newProject([hourly({ overlap: "allow" })]);
  await job.limitRuns(1, 1);
  for (const time of ["09:00", "10:00", "10:59:50"]) await job.passTo(time);
  const reason = expect.stringContaining("maxActiveRuns");
  expect(await job.last()).toEqual({ scheduledFor: iso("10:00"), status: "waiting", reason });
  await job.passTo("11:00");
  await job.limitRuns(2, 10);
  await job.passTo("11:00:01");
  expect(await job.times()).toEqual([iso("09:00"), iso("11:00")]);
  expect(await job.alerts()).toMatchObject([failure(`${iso("10:00")} was skipped`)]);
});

test("a time that goes on waiting raises one alert, long before the next comes", async () => {
  const job = await newProject([hourly({ overlap: "allow" })]);
  await job.limitRuns(1, 1);
  for (const time of ["09:00", "10:00", "10:01"]) await job.passTo(time);
  expect(await job.alerts()).toEqual([]);
  for (let minute = 10; minute < 20; minute++) await job.passTo(`10:${minute}`);
  expect(await job.alerts()).toMatchObject([failure("maxActiveRuns")]);
});

test("a failed run that its listener cannot take raises an alert", async () => {
  const triggers = [{ kind: "run.failed", config: {} }];
  const job = await newProject([], { triggers, inputSchema: { type: "string" } });
  const failed = { id: "run", workflowName: "other", source: "api", retryCount: 0, caller: actor };
  await fireRunFailedTriggers(env as Env, job.projectId, [failed as RunFailure]);
  expect(await job.alerts()).toMatchObject([{ ...failure("does not fit job"), kind: "trigger.refused" }]);
});

test("shards that keep failing never fail the alarm, and publishing and schedules both get done", async () => {
  const job = await newProject([{ at: iso("09:00") }]);
  const broken = vi
    .spyOn(Placement.prototype, "shard")
    .mockImplementation(() => refuse("unavailable", "A shard is down."));
  const change = runInDurableObject(job.project(), (project) => project.rotateWebhook("any", actor));
  await expect(change).rejects.toThrow("is down");
  for (let minute = 10; minute < 18; minute++) await job.passTo(`09:${minute}`);
  expect([(await job.last())?.status, await job.alarm()]).toEqual(["waiting", at("09:17:05").getTime()]);
  broken.mockRestore();
  await job.passTo("09:20");
  expect([await job.times(), await job.alarm()]).toEqual([[iso("09:00")], null]);
});

test("an alarm that was given up is revived", async () => {
  const job = await newProject([hourly()]);
  await runInDurableObject(job.project(), (_, { storage }) => storage.deleteAlarm());
  await job.passTo("09:17");
  await job.project().reviveAlarm();
  await job.passTo("09:17");
  expect(await job.times()).toEqual([iso("09:00")]);
});

test("2,000 schedules that are due together fire once each, and too many are refused", async () => {
  const instants = (count: number) =>
    Array.from({ length: count }, (_, index) => ({ at: new Date(at("09:00").getTime() + index).toISOString() }));
  const job = await newProject(instants(2000));
  await expect(job.deploy(instants(SCHEDULES_MAX_COUNT + 1))).rejects.toMatchObject({ code: "too_large" });
  await job.passTo("09:01");
  expect((await job.times()).sort()).toEqual(instants(2000).map(({ at }) => at));
  expect(await job.alarm()).toBeNull();
});
