import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { newMember, newOrganization } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { SHOP } from "../support/shop-workflows.ts";
import { IMPORTS, newProject, oneStep, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const user = newUser();
let owner: Awaited<ReturnType<typeof newOrganization>>;
let project: TestProject;
let projectId: string;
let firstSha: string;
let firstRunId: string;

const napping = (time: string) => oneStep("nap", `return context.sleep("${time}");`);
/** Few nodes, but more text than a project's graphs may have. */
const WORDY = `/** ${"Long. ".repeat(200)} */ async function told() { "use step"; }
  ${["one", "two", "three"].map((name) => oneStep(name, "await told();".repeat(900))).join("")}`;

beforeAll(async () => {
  owner = await newOrganization(inject("stack"));
  project = await newProject(owner);
  projectId = project.projectId;
  const roles = roleFiles({
    customer: { workflows: ["fulfil"] },
    writer: { permissions: ["program:write"] },
  });
  firstSha = (await project.deploy(napping("1d"), { files: { ...SHOP, ...roles } })).commitSha;
  firstRunId = (await project.start("nap")).id;
  await project.deploy(napping("2d") + WORDY);
});
afterAll(() => user.leave());

const labelsOf = async ({ client }: Pick<TestProject, "client">, workflowName: string, at = {}) =>
  (await client.graphs.get({ projectId, workflowName, ...at })).nodes.map(({ label }) => label);

test("a graph is the live deployment's, an earlier one's, or a run's own", async () => {
  expect(await labelsOf(project, "nap")).toEqual(["Step 1", "Wait 2d"]);
  expect(await labelsOf(project, "nap", { commitSha: firstSha })).toEqual(["Step 1", "Wait 1d"]);
  expect(await labelsOf(project, "nap", { runId: firstRunId })).toEqual(["Step 1", "Wait 1d"]);
  await expect(labelsOf(project, "nap", { commitSha: "0".repeat(40) })).rejects.toThrow("has not been deployed");
  await expect(labelsOf(project, "one", { commitSha: firstSha })).rejects.toThrow('no workflow "one"');
});

test("a workflow that there is no room to draw deploys, and has its steps", async () => {
  const graphs = await Promise.all(
    ["one", "two"].map((workflowName) => project.client.graphs.get({ projectId, workflowName })),
  );
  expect(graphs.map(({ extent, nodes }) => [extent, nodes.length])).toEqual([
    ["code", 901],
    ["steps", 1],
  ]);
});

test("one who may only run a workflow gets its names, and nothing of other workflows or runs", async () => {
  const customer = await tokenWith(owner, project, ["customer"]);
  expect(await customer.client.graphs.get({ projectId, workflowName: "fulfil" })).toEqual({
    commitSha: expect.any(String),
    extent: "names",
    nodes: [
      { kind: "trigger", depth: 0, label: "Tool call", icon: "tool" },
      { kind: "boundary", depth: 0, label: "Take payment" },
      { kind: "flow", depth: 0, label: "Review and ship" },
      { kind: "batch", depth: 0, label: "Ask for reviews" },
    ],
  });
  const { id: runId } = await customer.client.runs.start({
    projectId,
    workflowName: "fulfil",
    input: { id: "1", total: 1, items: [] },
  });
  expect(await labelsOf(customer, "fulfil", { runId })).toHaveLength(4);
  for (const at of [{}, { runId }, { runId: firstRunId }, { commitSha: firstSha }])
    await expect(labelsOf(customer, "nap", at)).rejects.toMatchObject({ code: "not_found" });
});

test("a draft run's code is drawn for its author alone", async () => {
  const member = await newMember(owner);
  await project.client.memberships.set({ projectId, memberId: member.id, roles: ["writer"] });
  await member.client.drafts.save({ projectId, files: { ".work/workflows/main.ts": IMPORTS + napping("3d") } });
  const { id: runId, commitSha } = await member.client.draftRuns.start({ projectId, workflowName: "nap" });
  expect(await labelsOf(member, "nap", { runId })).toEqual(["Step 1", "Wait 3d"]);
  const source = await member.client.files.read({ projectId, path: ".work/workflows/main.ts", ref: commitSha });
  expect(await new Response(source).text()).toContain("3d");
  expect(await labelsOf(project, "nap", { runId })).toEqual(["Step 1"]);
  await expect(labelsOf(project, "nap", { commitSha })).rejects.toMatchObject({ code: "not_found" });
});

test("the command prints an outline", async () => {
  const env = { FOLDWORK_URL: owner.url, FOLDWORK_TOKEN: owner.token };
  const { stdout } = await user.foldwork(["graph", "nap", "--project", projectId], { env });
  expect(stdout).toBe("Step 1\n  Wait 2d\n");
});
