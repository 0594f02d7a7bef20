import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { chain, waitingOn } from "../support/chains.ts";
import { newProject, type TestProject } from "../support/stack.ts";
import { startWitness, type Witness } from "../support/witness.ts";

let project: TestProject;
let witness: Witness;

beforeAll(async () => {
  witness = await startWitness();
  project = await newProject(inject("stack"));
});
afterAll(() => witness.stop());

test("a fix reaches waiting runs by a move and failed runs by a retry, unless a passed step has changed", async () => {
  const own = await newProject(inject("stack"));
  const { client, projectId } = own;
  const version = (first: string, last: string) =>
    witness.source +
    chain("order", [
      `await tell("charged " + runId); return input.wait ? pause({ state: "${first}" }) : "${first}";`,
      last,
    ]);
  await own.deploy(version("a", 'throw new Error("bug");'));
  const [moved, stuck] = [await own.start("order", { wait: true }), await own.start("order", { wait: true })];
  const [failed, alsoFailed, third] = [
    await own.run("order", {}),
    await own.run("order", {}),
    await own.run("order", {}),
  ];
  const pause = await waitingOn(own, moved.id);
  await waitingOn(own, stuck.id);

  const { commitSha } = await own.deploy(version("a", 'return "fixed";'));
  expect(await client.runs.move({ projectId, runId: moved.id })).toMatchObject({ commitSha, status: "waiting" });
  await client.runs.answer(pause);
  expect((await own.ended(moved.id)).result).toBe("fixed");
  const retry = { projectId, runId: failed.id, deployment: "live", waitMs: 60_000 } as const;
  const retried = await client.runs.retry(retry);
  expect(retried).toMatchObject({ retryOf: failed.id, source: "retry", result: "fixed", input: {} });
  expect(witness.count(`charged ${retried.id}`)).toBe(0);
  expect((await client.runs.retry(retry)).id).toBe(retried.id);
  await expect(client.runs.retry({ ...retry, deployment: "own" })).rejects.toThrow("retried before");
  await expect(client.runs.retry({ projectId, runId: retried.id })).rejects.toMatchObject({ code: "wrong_state" });

  await own.deploy(version("b", 'return "fixed";'));
  await expect(client.runs.move({ projectId, runId: stuck.id })).rejects.toThrow("Step 1, which the run has passed");
  await expect(client.runs.retry({ ...retry, runId: alsoFailed.id })).rejects.toThrow(
    "Step 1, which the run has passed",
  );
  await client.runs.cancel({ projectId, runId: stuck.id });
  await own.list();
  await own.setSecret("ANY", "change that lets the shards forget old deployments");
  expect(await client.runs.retry({ projectId, runId: third.id, waitMs: 60_000 })).toMatchObject({
    commitSha: third.commitSha,
    error: { message: "bug" },
  });
});

test("a flow's retry keeps the failures that it caught, and its earlier run from the sweep; a move onto new code needs force", async () => {
  const { id: organizationId, token } = await project.client.organizations.create({ name: "Sagas" });
  const own = await newProject({ url: inject("stack").url, token });
  const { client, projectId } = own;
  const version = (
    works: boolean,
    suffix = "",
  ) => `export const saga = defineWorkflow(({ defineFlow }) => ({ steps: [defineFlow({ run: async ({ step, waitFor }) => {
    const act = (name: string) => step(name, () => { if (!${works}) throw new Error(name + " refused"); return name; });
    const paid = await act("card").catch(() => step("invoice", () => "invoice"));
    await act("ship");
    await waitFor("end", { signal: "go" });
    return paid + "${suffix}";
  } })] }));`;
  await own.deploy(version(false));
  const failed = await own.run("saga");
  expect(failed.error?.message).toBe("ship refused");
  await own.deploy(version(true));
  const { id: runId } = await client.runs.retry({ projectId, runId: failed.id, deployment: "live" });
  await waitingOn(own, runId);

  await own.list();
  await project.client.retention.sweep({ organizationId, asOf: new Date(Date.now() + 91 * 86_400_000).toISOString() });
  expect(await own.get(failed.id)).toMatchObject({ status: "failed" });

  await own.deploy(version(true, "!"));
  await expect(client.runs.move({ projectId, runId })).rejects.toThrow("force");
  await client.runs.move({ projectId, runId, force: true });
  await client.runs.signal({ projectId, workflowName: "saga", runId, signal: "go" });
  expect((await own.ended(runId)).result).toBe("invoice!");
});
