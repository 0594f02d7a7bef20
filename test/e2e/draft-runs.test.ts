import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { waitingOn } from "../support/chains.ts";
import { newMember } from "../support/members.ts";
import { roleFiles } from "../support/roles.ts";
import { IMPORTS, newProject, oneStep, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
const user = newUser();
let project: TestProject;
let projectId: string;
let member: Awaited<ReturnType<typeof newMember>>;

const FILE = ".work/workflows/main.ts";
const MARK = "const mark = '/tmp/mark'; const { existsSync, writeFileSync } = await import('node:fs');";

const ONE_AN_HOUR = `rateLimits: [{ globalKey: "${crypto.randomUUID()}", capacity: 1, refillRatePerSecond: 1 / 3600 }]`;

const sourceOf = (edition: string, more = "") =>
  [
    "const secrets = defineSecrets({ KEY: { default: 'unset' }, NEEDED: {} });",
    oneStep("say", `return ["${edition}", secrets.KEY, input];`, { input: "number" }),
    oneStep("mark", `${MARK} const found = existsSync(mark); writeFileSync(mark, ''); return found;`),
    oneStep("reach", "return fetch(input).then(({ status }) => status, () => 'failed');"),
    oneStep("wait", "return context.pause();").replace("triggers:", "concurrency: { key: 'key' }, triggers:"),
    oneStep("spend", "return attempt;", { options: ONE_AN_HOUR }),
    more,
  ].join("\n");

const ADDED = [
  oneStep("needy", "return secrets.NEEDED;"),
  oneStep("asks", "return context.approval({ title: 'Refund?' });"),
  oneStep("hooked", "return context.callWorkflow(say, { input: 2 });", {
    triggers: 'trigger("webhook", { name: "new" })',
  }),
  oneStep("names", "return context.now.host.secrets.list();").replace("triggers:", "permissions: ['*'], triggers:"),
].join("\n");

const tryDraft = ({ client }: Pick<TestProject, "client">, workflowName: string, input?: unknown, waitMs = 60_000) =>
  client.draftRuns.start({ projectId, workflowName, input, waitMs });
const save = ({ client }: Pick<TestProject, "client">, source: string) =>
  client.drafts.save({ projectId, files: { [FILE]: IMPORTS + source } });

beforeAll(async () => {
  project = await newProject(stack);
  projectId = project.projectId;
  await project.setSecret("KEY", "production");
  await project.deploy(sourceOf("live"), { files: roleFiles({ writer: { permissions: ["program:write"] } }) });
  member = await newMember(stack);
  await project.client.memberships.set({ projectId, memberId: member.id, roles: ["writer"] });
  await expect(tryDraft(member, "say", 1)).rejects.toThrow("You have no draft");
  await save(member, sourceOf("member's", ADDED));
  await save(project, sourceOf("owner's"));
});
afterAll(() => user.leave());

test("a draft runs marked as one and with no secret, and changes nothing that is live", async () => {
  const { client } = project;
  const { sha } = await member.client.drafts.get({ projectId });
  const run = await tryDraft(member, "say", 1);
  expect(run).toMatchObject({ isDraft: true, commitSha: sha, result: ["member's", "unset", 1] });
  const parent = await tryDraft(member, "hooked");
  const child = (await project.list({ workflow: "say" })).find(({ parentRunId }) => parentRunId === parent.id);
  expect(child).toMatchObject({ isDraft: true, status: "completed" });

  const live = await project.run("say", 1);
  expect([live.isDraft, live.result]).toEqual([undefined, ["live", "production", 1]]);
  expect((await client.webhooks.list({ projectId })).items).toEqual([]);
  expect((await client.deployments.list({ projectId })).items).toHaveLength(1);
  await expect(client.deployments.create({ projectId, ref: run.commitSha })).rejects.toMatchObject({
    code: "not_found",
  });
  await expect(client.files.list({ projectId, ref: run.commitSha })).rejects.toMatchObject({ code: "not_found" });
});

test("a draft shares its sandbox with nobody, and gets no more than its member holds", async () => {
  expect((await tryDraft(member, "mark")).result).toBe(false);
  expect((await tryDraft(member, "mark")).result).toBe(true);
  expect((await tryDraft(project, "mark")).result).toBe(false);
  expect((await project.run("mark")).result).toBe(false);
  expect((await tryDraft(member, "names")).error?.message).toContain("secrets:read");
  const url = `${stack.url}/api/openapi.json`;
  expect((await tryDraft(project, "reach", url)).result).toBe(200);
  expect((await tryDraft(member, "reach", url)).result).toBeOneOf([403, "failed"]);
});

test("a test run waits beside a live one with its key, and is never moved onto the live deployment", async () => {
  const { client } = project;
  const live = await project.start("wait", { key: "a" });
  const { id: runId } = await tryDraft(member, "wait", { key: "a" }, 0);
  const { pauseId } = await waitingOn(project, runId, 0);
  await expect(client.runs.move({ projectId, runId })).rejects.toThrow("is a test run of a draft");
  await client.runs.answer({ projectId, runId, pauseId });
  expect((await project.ended(runId)).status).toBe("completed");
  await expect(client.runs.retry({ projectId, runId, deployment: "live" })).rejects.toThrow("is a test run of a draft");
  expect((await project.get(live.id)).endedAt).toBeNull();
});

test("a draft's rate budgets are its own, and hold", async () => {
  expect((await tryDraft(member, "spend")).status).toBe("completed");
  expect((await project.run("spend")).status).toBe("completed");
  const { id: runId } = await tryDraft(member, "spend", undefined, 0);
  await expect.poll(() => project.get(runId)).toMatchObject({ status: "waiting" });
});

test("an approver is told that a draft asks, and its author that it gets no secrets", async () => {
  const { id: runId } = await tryDraft(member, "asks", undefined, 0);
  await waitingOn(project, runId);
  expect((await project.client.runs.approvals({ projectId })).items).toMatchObject([{ runId, isDraft: true }]);
  expect((await tryDraft(member, "needy")).error?.message).toContain("draft gets no secrets");
});

test("what is wrong with a draft or its input is named, and the command line runs it", async () => {
  await expect(tryDraft(project, "say", "one")).rejects.toMatchObject({ code: "invalid_input" });
  await expect(tryDraft(project, "hooked")).rejects.toThrow("in your draft. It has: ");
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const { stdout } = await user.foldwork(["run", "say", "3", "--draft", "--project", projectId], { env });
  expect(JSON.parse(stdout)).toEqual(["owner's", "unset", 3]);
  await save(project, "export const broken = ;");
  await expect(tryDraft(project, "say", 1)).rejects.toMatchObject({
    code: "build_failed",
    message: expect.stringContaining(`${FILE}:3`),
  });
});
