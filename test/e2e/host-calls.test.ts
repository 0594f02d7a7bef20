import { beforeAll, expect, inject, test } from "vitest";
import { waitingOn } from "../support/chains.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, post, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
let project: TestProject;

const workflow = (name: string, declared: string, ...steps: string[]) =>
  `export const ${name} = defineWorkflow(({ defineBoundary, defineFlow, defineBatch }) => ({ ${declared && `${declared},`} steps: [${steps.join(", ")}] }));\n`;
const boundary = (body: string) =>
  `defineBoundary({ run: async (context: BoundaryContext): Promise<any> => { const { input, host, now } = context; ${body} } })`;

const READS = "permissions: ['secrets:read']";
const NAMES = "(await now.host.secrets.list()).items.map(({ name }: any) => name)";
const hook = (name: string) => `triggers: [trigger("webhook", { name: "${name}" })]`;

const source = (declared = READS) =>
  workflow("returned", READS, boundary("return host['catamorphic.secrets'].list({}, { state: input });")) +
  workflow("inPlace", READS, boundary(`return ${NAMES};`)) +
  workflow("undeclared", "", boundary(`return ${NAMES};`)) +
  workflow("dropped", READS, boundary("await host.secrets.list(); return 1;")) +
  workflow("inPerson", "permissions: ['*']", boundary("return host.access.get();")) +
  workflow("starts", READS, boundary("return host.runs.start({ workflowName: 'inPlace' });")) +
  workflow("later", READS, boundary("return context.pause();"), boundary(`return ${NAMES};`)) +
  workflow(
    "any",
    "permissions: ['*']",
    boundary(
      "const [group, action] = input.call.split('.'); return now.host[group][action](input.args).catch(({ name, code }: any) => ({ name, code }));",
    ),
  ) +
  workflow(
    "flow",
    READS,
    `defineFlow({ run: async ({ now, step, sleep }) => { await sleep("nap", "1ms"); return [${NAMES}, await step("inside", async ({ now }) => ${NAMES})]; } })`,
  ) +
  workflow(
    "batch",
    READS,
    `defineBatch({
    source: () => ({ config: null, source: { initialize: () => ({ snapshot: null }), readPage: async ({ context: { now } }: any) => ({ done: true, items: ${NAMES}.map((key: string) => ({ key, value: 1 })) }) } }),
    process: async ({ context: { now } }) => ${NAMES},
  })`,
  ) +
  workflow(
    "hooked",
    `${hook("hooked")}, ${declared}`,
    boundary("return context.pause();"),
    boundary(`return ${NAMES};`),
  ) +
  workflow("viaChild", hook("child"), boundary("return context.callWorkflow(inPlace, { input: null });"));

beforeAll(async () => {
  project = await newProject(stack);
  await project.setSecret("KEY", "a value");
  const files = roleFiles({ runner: { workflows: "*" }, reader: { permissions: ["secrets:read"] } });
  await project.deploy(source(), { files });
});

const resume = async (runId: string) => {
  const { pauseId } = await waitingOn(project, runId, 0);
  await project.client.runs.answer({ projectId: project.projectId, runId, pauseId });
  return project.ended(runId);
};

test("a call that is returned gives the next input, and one in place can be awaited in every kind of step", async () => {
  expect((await project.run("returned", "kept")).result).toMatchObject({
    result: { items: [{ name: "KEY" }] },
    state: "kept",
  });
  const { id, result } = await project.run("inPlace");
  expect(result).toEqual(["KEY"]);
  expect(await project.logs(id)).toContainEqual(expect.objectContaining({ type: "call", name: "host.secrets.list" }));
  expect((await project.run("flow")).result).toEqual([["KEY"], ["KEY"]]);
  expect((await project.run("batch")).result).toMatchObject({ summary: { total: 1, succeeded: 1 } });
  expect((await project.run("dropped")).error?.message).toContain("call now.host.secrets.list(…)");
});

test("a run holds what is declared and its caller also has", async () => {
  const { projectId } = project;
  expect((await project.run("undeclared")).error?.message).toMatch(/secrets:read.*`permissions`/);
  const run = async (roles: string[]) =>
    (await tokenWith(stack, project, roles)).client.runs.start({ projectId, workflowName: "inPlace", waitMs: 60_000 });
  expect((await run(["runner"])).error).toMatchObject({ name: "HostCallError" });
  expect((await run(["runner", "reader"])).result).toEqual(["KEY"]);
});

test("a run loses its access with its caller", async () => {
  const { projectId } = project;
  const { id: tokenId, client } = await tokenWith(stack, project, ["runner", "reader"]);
  const { id } = await client.runs.start({ projectId, workflowName: "later" });
  await project.client.tokens.delete({ projectId, tokenId });
  expect((await resume(id)).error?.message).toContain("no longer has access");
});

test("code reaches neither another project, nor the organization, nor what its caller does in person", async () => {
  const other = await newProject(stack);
  await other.setSecret("ELSEWHERE", "a value");
  const call = async (call: string, args: object) => (await project.run("any", { call, args })).result;
  expect(await call("secrets.list", { projectId: other.projectId })).toMatchObject({ items: [{ name: "KEY" }] });
  expect(await call("organizations.create", { name: "x" })).toEqual({ name: "HostCallError", code: "not_found" });
  expect(await call("runs.approve", { runId: "x", pauseId: "y", approved: true })).toMatchObject({ code: "forbidden" });
  expect((await project.run("inPerson")).error?.message).toContain("not a workflow's code");
  expect((await project.run("starts")).error?.message).toContain("runs:write");
  expect(await call("secrets.set", { name: "no name" })).toMatchObject({ code: "invalid_request" });

  const { id } = await project.run("any", { call: "webhooks.rotate", args: { name: "child" } });
  const { items } = await project.client.audit.ofProject({ projectId: project.projectId, action: "webhook" });
  expect(items).toMatchObject([{ action: "webhook.rotated", actor: { runId: id } }]);
});

test("a trigger's run holds what was agreed to, and no more through a child or a move", async () => {
  const deliver = async (name: string) => (await post(await project.webhookUrl(name), "{}")).body.runIds[0];
  expect((await resume(await deliver("hooked"))).result).toEqual(["KEY"]);
  expect((await project.ended(await deliver("child"))).error?.message).toContain("secrets:read");

  const runId = await deliver("hooked");
  await waitingOn(project, runId, 0);
  const { staleEnablements } = await project.deploy(source("permissions: ['*']"), { enable: false });
  expect(staleEnablements).toMatchObject([{ workflowName: "hooked" }]);
  await project.client.runs.move({ projectId: project.projectId, runId });
  expect((await resume(runId)).error?.message).toContain("was never enabled on the commit");
});
