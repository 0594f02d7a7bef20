import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { newProjectId } from "../../core/ids.ts";
import { Placement } from "../../core/placement.ts";
import type { Activity } from "../../core/sessions/state.ts";
import type { Env } from "../../durable-objects/env.ts";
import { WORKING_MAX_COUNT, WORKING_MAX_PER_STARTER } from "../../durable-objects/project/sessions.ts";
import { SESSION } from "../support/session-engine.ts";

test("sessions take their places in order, and one starter cannot keep the others out", async () => {
  const project = new Placement(env as Env, newProjectId("enam")).project();
  await project.create({ organizationId: "org", isOperator: false, name: "test", shards: 1 });
  const list = (starter: string, number: number, activity: Activity, sequence: number) =>
    project.listSession(
      { ...SESSION, id: starter + number, createdBy: { kind: "token", id: starter }, activity },
      sequence,
    );
  const problemOf = async (id: string) => (await project.admitSession(id)).refusal?.message;

  for (let number = 0; number < WORKING_MAX_COUNT; number++) await list("greedy", number, "working", 2);
  expect(await problemOf(`greedy${WORKING_MAX_PER_STARTER - 1}`)).toBeUndefined();
  expect(await problemOf(`greedy${WORKING_MAX_PER_STARTER}`)).toContain("starter");
  const room = WORKING_MAX_COUNT - WORKING_MAX_PER_STARTER;
  for (let number = 0; number <= room; number++) await list(`other${number}-`, 0, "working", 2);
  expect(await problemOf(`other${room - 1}-0`)).toBeUndefined();
  await list("other0-", 0, "idle", 1);
  expect(await problemOf(`other${room}-0`)).toContain("project");
  await list("other0-", 0, "idle", 3);
  expect(await problemOf(`other${room}-0`)).toBeUndefined();
});

test("parents that fill every place can each still have one subagent at work", async () => {
  const project = new Placement(env as Env, newProjectId("enam")).project();
  await project.create({ organizationId: "org", isOperator: false, name: "test", shards: 1 });
  const list = (id: string, parentId: string | null, activity: Activity = "working", sequence = 2) =>
    project.listSession({ ...SESSION, id, parentId, activity }, sequence);
  const areAdmitted = (...ids: string[]) =>
    Promise.all(ids.map(async (id) => !(await project.admitSession(id)).refusal));

  for (let number = 0; number <= WORKING_MAX_PER_STARTER; number++) await list(`parent${number}`, null);
  await list("first", "parent0");
  await list("second", "parent0");
  await list("deep", "first");
  await list("unplaced", `parent${WORKING_MAX_PER_STARTER}`);
  expect(await areAdmitted("first", "deep", "second", "unplaced")).toEqual([true, true, false, false]);
  await list("first", "parent0", "idle", 3);
  expect(await areAdmitted("second")).toEqual([true]);
});
