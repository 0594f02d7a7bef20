import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, inject, onTestFinished, test } from "vitest";
import { newMember } from "../support/members.ts";
import { roleFiles } from "../support/roles.ts";
import { IMPORTS, newProject, oneStep, startStack } from "../support/stack.ts";
import { newUser } from "../support/user.ts";
import { startWitness } from "../support/witness.ts";

const HOUR_MS = 3_600_000;
const TYPES = 'import type { ScheduleInput } from "foldwork/workflow";\n';

const scheduled = (name: string, config: string, body = "return input;") =>
  oneStep(name, body, { input: "ScheduleInput", triggers: `trigger("schedule", ${config})` });

/** Gives `prepare` an instant to be done before. On a machine that is too slow for that, it tries with a later one. */
async function aheadOfInstant<Prepared>(prepare: (at: string) => Promise<Prepared>) {
  for (let leadMs = 4000; ; leadMs *= 2) {
    const at = new Date(Date.now() + leadMs).toISOString();
    const prepared = await prepare(at);
    if (Date.now() < Date.parse(at)) return { at, ...prepared };
  }
}

test("schedules fire, and are listed with their next times and last outcome, for the project and for members", async () => {
  const stack = inject("stack");
  const [member, suspended] = await Promise.all([newMember(stack), newMember(stack)]);
  const { project, at } = await aheadOfInstant(async (at) => {
    const project = await newProject(stack);
    const { client, projectId } = project;
    const source = [
      scheduled("now", "{ at: new Date().toISOString() }"),
      scheduled("past", '{ at: "2020-01-01T09:00+01:00" }'),
      scheduled("soon", `{ at: "${at}" }`),
      scheduled("yearly", '{ cron: "30 9  1 January *", timezone: "Asia/Kolkata", overlap: "queue" }'),
    ];
    await project.deploy(TYPES + source.join(""), { files: roleFiles({ runner: { workflows: ["soon"] } }) });
    for (const { id: memberId, client: own } of [member, suspended]) {
      await client.memberships.set({ projectId, memberId, roles: ["runner"] });
      const { digest } = await own.ownEnablements.preview({ projectId, workflowName: "soon" });
      await own.ownEnablements.enable({ projectId, workflowName: "soon", digest });
    }
    await client.memberships.set({ projectId, memberId: suspended.id, roles: [] });
    return { project };
  });
  const { client, projectId } = project;

  const list = async () => (await client.schedules.list({ projectId, times: 2 })).items;
  await expect.poll(async () => (await list()).filter(({ last }) => last)).toHaveLength(5);
  const items = await list();
  const of = (name: string, id?: string) => items.find((one) => one.workflowName === name && one.memberId === id);
  const run = await project.ended(String(of("now")?.last?.runId));
  expect(run).toMatchObject({ status: "completed", source: "schedule", result: { scheduledFor: of("now")?.at } });
  expect(of("past")).toMatchObject({ nextTimes: [], last: { status: "skipped" } });
  const newYear = expect.stringMatching(/-01-01T04:00:00.000Z$/);
  expect(of("yearly")).toMatchObject({ overlap: "queue", nextTimes: [newYear, newYear], last: null });
  expect(of("soon", suspended.id)).toMatchObject({
    suspension: expect.any(String),
    last: { status: "skipped", reason: expect.stringContaining("suspended") },
  });
  const runs = await project.list({ workflow: "soon" });
  expect(runs.map(({ caller }) => caller.id).sort()).toEqual([member.id, "schedule"]);
  for (const { createdAt } of runs) expect(createdAt >= at).toBe(true);

  expect((await member.client.ownSchedules.list({ projectId })).items).toEqual([of("soon", member.id)]);
  const { nextCursor } = await client.schedules.list({ projectId, limit: 5 });
  expect((await client.schedules.list({ projectId, cursor: String(nextCursor) })).items).toMatchObject([
    { workflowName: "yearly" },
  ]);

  const user = newUser();
  onTestFinished(user.leave);
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const { stdout } = await user.foldwork(["schedules", "--project", projectId, "--times", "2"], { env });
  expect(stdout).toContain(`fired: ${run.id}`);
  expect(stdout).toMatch(
    /yearly +the project +30 9 1 January \* \(Asia\/Kolkata\) +\d+-01-01 09:30\n +\d+-01-01 09:30/,
  );

  const bad = oneStep("bad", "", { triggers: '\n\ntrigger("schedule", { cron: "0 0 31 2 *", timezone: "UTC" })' });
  const line = (IMPORTS + bad).split("\n").findIndex((text) => text.startsWith("trigger(")) + 1;
  await expect(project.deploy(bad)).rejects.toThrow(new RegExp(`main.ts:${line}: .*"0 0 31 2 \\*" can never fire`));
});

/** Leaves the stored schedules of a stopped stack as they would be had it stopped that much earlier. */
function lengthenDowntime(dataDir: string, byMs: number) {
  const files = readdirSync(dataDir, { recursive: true, encoding: "utf8" });
  for (const file of files.filter((path) => /-Project\/[0-9a-f]+\.sqlite$/.test(path))) {
    using database = new DatabaseSync(join(dataDir, file));
    database.exec(`UPDATE schedules SET wake_at = wake_at - ${byMs}, state = json_set(state,
      '$.nextAtMs', wake_at - ${byMs}, '$.handledUntilMs', (state ->> 'handledUntilMs') - ${byMs}) WHERE key LIKE 'daily %'`);
  }
}

test("after kill -9 and downtime, the overdue alarm of a project that nobody calls fires the latest missed time", async () => {
  const [stack, witness] = await Promise.all([startStack(), startWitness()]);
  onTestFinished(() => stack.stop().finally(witness.stop));
  const missed = new Date(Math.floor(Date.now() / HOUR_MS - 6) * HOUR_MS);
  let isDown = false;
  const { project, at } = await aheadOfInstant(async (at) => {
    if (isDown) await stack.restart();
    const project = await newProject(stack);
    const tell = `await tell("${project.projectId} " + input.scheduledFor);`;
    const daily = scheduled("daily", `{ cron: "0 ${missed.getUTCHours()} * * *", timezone: "UTC" }`, tell);
    await project.deploy(TYPES + witness.source + daily + scheduled("once", `{ at: "${at}" }`, tell));
    await stack.kill();
    isDown = true;
    return { project };
  });
  const { client, projectId } = project;
  lengthenDowntime(stack.dataDir, 5 * 24 * HOUR_MS);
  await sleep(Date.parse(at) - Date.now());

  await stack.restart();
  await expect.poll(() => witness.count(projectId)).toBe(2);
  expect(witness.seen).toEqual(expect.arrayContaining([`${projectId} ${missed.toISOString()}`, `${projectId} ${at}`]));
  expect(await project.list()).toHaveLength(2);
  expect((await client.schedules.list({ projectId, times: 1 })).items).toMatchObject([
    { last: { status: "fired" }, nextTimes: [new Date(missed.getTime() + 24 * HOUR_MS).toISOString()] },
    { last: { status: "fired" }, nextTimes: [] },
  ]);
});
