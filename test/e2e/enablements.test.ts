import { beforeAll, expect, inject, test } from "vitest";
import { createClient } from "../../sdk/client/index.ts";
import { chain, waitingOn } from "../support/chains.ts";
import { newMember } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, post, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
let project: TestProject;
let projectId: string;

const READS = ["secrets:read"];
const hooked = (name: string, body: string, permissions: string[]) =>
  chain(
    name,
    [body],
    `triggers: [trigger("webhook", { name: "${name}" })], permissions: ${JSON.stringify(permissions)}`,
  );
const source = (edition: number, permissions = READS) =>
  hooked("shared", `return ${edition};`, permissions) +
  hooked("mine", `return ${edition};`, READS) +
  chain(
    "waits",
    ["return pause();", "return callWorkflow(reads, { input: null });"],
    `triggers: [trigger("webhook", { name: "waits" })], permissions: ["secrets:read"]`,
  ) +
  hooked("viaChild", "return callWorkflow(reads, { input: null });", []) +
  `export const reads = defineWorkflow(({ defineBoundary }) => ({ permissions: ["secrets:read"], steps: [defineBoundary({ run: ({ host }) => host.secrets.list() })] }));`;

const PERSON = { workflows: ["mine", "viaChild", "waits"], permissions: READS };

beforeAll(async () => {
  project = await newProject(stack);
  projectId = project.projectId;
  const files = roleFiles({
    person: PERSON,
    automator: { permissions: ["automations:write", "program:publish"] },
    publisher: { permissions: ["program:publish"] },
  });
  await project.deploy(source(1), { files, enable: false });
});

const deliver = async (url: string) => project.ended((await post(url, "{}")).body.runIds[0]);

async function enabledByMember(workflowName: string) {
  const { id: memberId, token } = await newMember(stack);
  await project.client.memberships.set({ projectId, memberId, roles: ["person"] });
  const { ownEnablements } = createClient({ ...stack, token });
  const { digest } = await ownEnablements.preview({ projectId, workflowName });
  const { webhooks } = await ownEnablements.enable({ projectId, workflowName, digest });
  return { memberId, ownEnablements, url: String(webhooks?.[0]?.url) };
}

test("a workflow is enabled by its preview's digest, and follows deployments until that changes", async () => {
  const { enablements, webhooks } = project.client;
  const shared = { projectId, workflowName: "shared" };
  expect((await webhooks.list({ projectId })).items).toEqual([]);
  const preview = await enablements.preview(shared);
  expect(preview).toMatchObject({ triggers: [{ kind: "webhook" }], permissions: READS, secrets: [] });
  const automator = await tokenWith(stack, project, ["automator"]);
  await expect(automator.client.enablements.enable({ ...shared, digest: preview.digest })).rejects.toThrow(
    "secrets:read",
  );
  await expect(automator.client.deployments.create({ projectId, enable: true })).rejects.toThrow("secrets:read");
  expect(await enablements.enable({ ...shared, digest: preview.digest })).toMatchObject({ status: "active" });
  const url = await project.webhookUrl("shared");

  await project.deploy(source(2), { enable: false });
  expect((await deliver(url)).result).toBe(2);
  await project.deploy(source(3, ["secrets:write"]), { enable: false });
  const publisher = await tokenWith(stack, project, ["publisher"]);
  await expect(publisher.client.deployments.create({ projectId, enable: true })).rejects.toThrow("automations:write");
  await expect(enablements.enable({ ...shared, digest: preview.digest })).rejects.toThrow("Preview it again");
  expect((await enablements.list({ projectId })).items).toMatchObject([{ workflowName: "shared", status: "stale" }]);
  expect((await deliver(url)).result).toBe(2);

  const user = newUser();
  const enable = (...more: string[]) =>
    user.foldwork(["enable", "shared", "--project", projectId, ...more], {
      env: { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token },
    });
  const asked = await enable();
  expect(asked).toMatchObject({ code: 1, stderr: expect.stringMatching(/Permissions +secrets:write/) });
  expect(await enable("--digest", String(/--digest (\w+)/.exec(asked.stderr)?.[1]))).toMatchObject({ code: 0 });
  await user.leave();
  expect((await deliver(url)).result).toBe(3);
  await enablements.disable(shared);
  expect(await post(url, "{}")).toMatchObject({ status: 404 });
});

test("a workflow that was disabled stays so through deploys, until it is enabled by name", async () => {
  const own = await newProject(stack);
  const { enablements } = own.client;
  const shared = { projectId: own.projectId, workflowName: "shared" };
  const isEnabled = async (source: string) => (await own.deploy(source)).workflows[0]?.enabled;
  expect(await isEnabled(hooked("shared", "return 1;", []))).toBe(true);
  await enablements.disable(shared);
  expect(await isEnabled(hooked("shared", "return 2;", READS))).toBe(false);
  await enablements.enable({ ...shared, digest: (await enablements.preview(shared)).digest });
  expect(await isEnabled(hooked("shared", "return 3;", []))).toBe(true);
  expect(await isEnabled(chain("shared", ["return 4;"]))).toBe(false);
  expect(await isEnabled(hooked("shared", "return 5;", []))).toBe(true);
});

test("a workflow is not enabled onto a webhook that a stale one has with other settings", async () => {
  const own = await newProject(stack);
  const both = (settings: string) =>
    ["one", "two"].map((name) => chain(name, [""], `triggers: [trigger("webhook", { name: "in", ${settings} })]`));
  await own.deploy(both("").join(""));
  await own.deploy(both("maxBodyBytes: 10").join(""), { enable: false });
  const { enablements } = own.client;
  const one = { projectId: own.projectId, workflowName: "one" };
  const enable = async () => enablements.enable({ ...one, digest: (await enablements.preview(one)).digest });
  await expect(enable()).rejects.toThrow(/webhook "in".*two/);
  await enablements.disable({ ...one, workflowName: "two" });
  await enable();
  expect(await post(await own.webhookUrl("in"), '"more than ten bytes"')).toMatchObject({ status: 413 });
});

test("a member's enablement runs as that member, on its commit, at a URL that nobody else is shown", async () => {
  await project.deploy(source(4), { enable: false });
  const [one, other] = [await enabledByMember("mine"), await enabledByMember("mine")];
  const { digest } = await one.ownEnablements.preview({ projectId, workflowName: "mine" });
  await project.deploy(source(5), { enable: false });
  expect(await deliver(one.url)).toMatchObject({
    result: 4,
    caller: { kind: "member", id: one.memberId, roles: ["person"] },
  });
  expect(await project.list({ workflow: "mine" })).toHaveLength(1);
  await expect(one.ownEnablements.enable({ projectId, workflowName: "mine", digest })).rejects.toThrow(
    "Preview it again",
  );
  const shown = [
    await project.client.enablements.list({ projectId }),
    await project.client.webhooks.list({ projectId }),
    await other.ownEnablements.list({ projectId }),
  ];
  expect(JSON.stringify(shown)).not.toContain(one.url);
  await one.ownEnablements.disable({ projectId, workflowName: "mine" });
  expect([(await post(one.url, "{}")).status, (await post(other.url, "{}")).status]).toEqual([404, 202]);

  const mine = { projectId, workflowName: "mine" };
  const again = await one.ownEnablements.enable({ ...mine, digest: (await one.ownEnablements.preview(mine)).digest });
  const statuses = [one.url, String(again.webhooks?.[0]?.url)].map(async (url) => (await post(url, "{}")).status);
  expect(await Promise.all(statuses)).toEqual([404, 202]);
});

test("it gets no more through a child than its member agreed to", async () => {
  const { url } = await enabledByMember("viaChild");
  expect((await deliver(url)).error?.message).toContain("secrets:read");
});

test("its run holds nothing on a commit that its member never agreed to", async () => {
  const { url, ownEnablements } = await enabledByMember("waits");
  const [before, after] = [(await post(url, "{}")).body.runIds[0], (await post(url, "{}")).body.runIds[0]];
  await project.deploy(source(6), { enable: false });
  const moveOn = async (runId: string) => {
    const wait = await waitingOn(project, runId);
    await project.client.runs.move({ projectId, runId });
    await project.client.runs.answer(wait);
    return project.ended(runId);
  };
  expect((await moveOn(before)).error?.message).toContain("was never enabled on the commit");
  const waits = { projectId, workflowName: "waits" };
  await ownEnablements.enable({ ...waits, digest: (await ownEnablements.preview(waits)).digest });
  expect(await moveOn(after)).toMatchObject({ result: { items: [] } });
});

test("it is suspended while its member lacks a permission, and once the member is removed", async () => {
  const { memberId, ownEnablements, url } = await enabledByMember("mine");
  await project.commit(roleFiles({ person: { ...PERSON, permissions: [] } }));
  expect(await post(url, "{}")).toMatchObject({ status: 403 });
  expect((await ownEnablements.list({ projectId })).items).toMatchObject([
    { status: "suspended", reason: expect.stringContaining("secrets:read") },
  ]);
  await project.commit(roleFiles({ person: PERSON }));
  expect(await deliver(url)).toMatchObject({ status: "completed" });
  await project.client.members.remove({ memberId });
  expect(await post(url, "{}")).toMatchObject({ status: 403 });
});
