import { beforeAll, expect, inject, test } from "vitest";
import { newProject, oneStep, post, type TestProject } from "../support/stack.ts";

let project: TestProject;

const onEvent = (name: string, ...wheres: string[]) =>
  oneStep(name, "return null;", {
    input: "WebhookInput",
    triggers: wheres.map((where) => `trigger("webhook", { name: "events", where: { payload: ${where} } })`).join(),
  });

const WORKFLOWS =
  onEvent("opened", '{ body: { action: "opened" } }', '{ body: { action: { $prefix: "open" } } }') +
  onEvent("urgent", '{ headers: { "X-Priority": ["high", "top"] } }') +
  oneStep("lookUp", "return input.region;", {
    input: "{ region: string }",
    triggers: 'trigger("tool", { description: "Looks up.", where: { region: { $not: "mars" } } })',
  }) +
  oneStep("onNotes", "return input.ref;", {
    input: "{ ref: string }",
    triggers: 'trigger("push", { where: { ref: "refs/heads/notes" } })',
  });

beforeAll(async () => {
  project = await newProject(inject("stack"));
  await project.deploy(WORKFLOWS);
});

async function startedBy(action: string, headers = {}) {
  const { status, body } = await post(await project.webhookUrl("events"), JSON.stringify({ action }), headers);
  expect(status).toBe(202);
  const runs = await Promise.all(body.runIds.map(project.ended));
  return runs.map(({ workflowName }) => workflowName).sort();
}

test("a delivery starts each workflow that wants it, once", async () => {
  expect(await startedBy("opened")).toEqual(["opened"]);
  expect(await startedBy("opened", { "x-priority": "top" })).toEqual(["opened", "urgent"]);
  expect(await startedBy("closed")).toEqual([]);
});

test("a tool call that does not match is refused with the pattern", async () => {
  const call = (region: string) =>
    project.client.tools.call({ projectId: project.projectId, name: "lookUp", arguments: { region }, waitMs: 20_000 });
  expect(await call("earth")).toMatchObject({ result: "earth" });
  await expect(call("mars")).rejects.toThrow('{"region":{"$not":"mars"}}');
});

test("a push starts a run only if it matches", async () => {
  const { client, projectId } = project;
  for (const branch of ["other", "notes"])
    await client.commits.create({ projectId, branch, message: "Note", files: { "note.md": branch } });
  const inputs = async () => (await project.list()).filter(({ workflowName }) => workflowName === "onNotes");
  await expect.poll(inputs, { timeout: 20_000 }).toHaveLength(1);
  expect(await project.ended((await inputs())[0]?.id ?? "")).toMatchObject({ result: "refs/heads/notes" });
});
