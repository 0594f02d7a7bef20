import { randomUUID } from "node:crypto";
import { expect, inject, onTestFinished, test } from "vitest";
import { calling, keyed } from "../support/connections.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { startService } from "../support/service.ts";
import { newProject } from "../support/stack.ts";

const CUSTOMER_COUNT = 2000;
const LANE_COUNT = 32;

test("on one deployment, each of 2,000 customers' runs reaches the API with its own credential and no other", async () => {
  const stack = inject("stack");
  const api = await startService();
  onTestFinished(api.stop);
  const project = await newProject(stack);
  const { projectId } = project;
  const files = roleFiles({ customer: { workflows: ["sync"], connections: ["crm/{customer}"] } });
  await project.deploy(calling("sync", '["crm"]'), { files });
  const keys = new Map(Array.from({ length: CUSTOMER_COUNT }, (_, index) => [`c${index}`, randomUUID()]));
  await project.client.connections.setMany({
    projectId,
    connections: [
      ...[...keys].map(([customer, key]) => ({ name: `crm/${customer}`, credential: { key } })),
      { name: "crm", ...keyed(api.url) },
    ],
  });

  const waiting = [...keys.keys()].entries();
  const lane = async () => {
    for (const [index, customer] of waiting) {
      const { client } = await tokenWith(stack, project, ["customer"], { customer: [customer] });
      const run = (alias: string) =>
        client.runs.start({
          projectId,
          workflowName: "sync",
          input: { alias, action: "list", args: { customer } },
          waitMs: 60_000,
        });
      expect((await run("crm")).result).toMatchObject({ path: `/contacts?customer=${customer}` });
      if (index % 50 === 0) expect((await run(`crm/c${index + 1}`)).error?.message).toContain("There is no connection");
    }
  };
  await Promise.all(Array.from({ length: LANE_COUNT }, lane));

  expect(api.received).toHaveLength(CUSTOMER_COUNT);
  const seen = api.received.map(({ path, headers }) => [path.split("=")[1], headers.authorization?.slice(7)] as const);
  expect(new Map(seen)).toEqual(keys);
});
