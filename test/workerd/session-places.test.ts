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
