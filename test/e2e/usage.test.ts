import { beforeAll, expect, inject, onTestFinished, test } from "vitest";
import type { OwnLimits } from "../../core/access/limits.ts";
import { createClient, paginate } from "../../sdk/client/index.ts";
import { newMember, newOrganization } from "../support/members.ts";
import { askMcp, newOAuthClient } from "../support/oauth.ts";
import { roleFiles } from "../support/roles.ts";
import { newProject, oneStep, post, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const { url } = inject("stack");
let owner: Awaited<ReturnType<typeof newOrganization>>;
let project: TestProject;
let projectId: string;

beforeAll(async () => {
  owner = await newOrganization(inject("stack"));
  project = await newProject(owner);
  projectId = project.projectId;
  const tools = ["find", "look_up"].map((name) => `trigger("tool", { name: "${name}", description: "Finds" })`);
  await project.deploy(
    oneStep("search", 'return "found";', { input: "{ text?: string }", triggers: tools.join() }) +
      oneStep("holds", "return context.pause();") +
      oneStep("hooked", "", { triggers: 'trigger("webhook", { name: "in" })' }),
    { files: roleFiles({ customer: { workflows: "*" } }) },
  );
});

const overLimit = (limit: string) => ({ code: "over_limit", details: { limit } });
const callTool = async (token: string, name = "find") =>
  (await askMcp(project.mcpUrl, token, "tools/call", { name, arguments: {} })).text;

async function newHolder(limits?: OwnLimits) {
  const made = { projectId, name: "Acme", roles: ["customer"], externalUserId: "acme", limits };
  const { id, token } = await project.client.tokens.create(made);
  const client = createClient({ url, token });
  const start = (more = {}) => client.runs.start({ projectId, workflowName: "search", input: {}, ...more });
  return { id, token, client, start };
}

test("one quota holds on every surface, and only what starts something counts", async () => {
  const { token, client, start } = await newHolder({ perDay: 5 });
  const first = await start({ idempotencyKey: "once" });
  await expect(start({ input: { text: 1 } })).rejects.toMatchObject({ code: "invalid_input" });
  const keyed = { workflowName: "holds", correlationKey: "quota" };
  for (const onConflict of ["ignore", "ignore", "restart"]) await start({ ...keyed, onConflict });
  await client.tools.call({ projectId, name: "find" });
  expect(await callTool(token)).toContain("found");
  expect(await client.limits.own({ projectId })).toMatchObject({ perMinute: 6000, perDay: 5, usedToday: 5 });

  await expect(start()).rejects.toMatchObject(overLimit("perDay"));
  await expect(start({ ...keyed, onConflict: "restart" })).rejects.toMatchObject(overLimit("perDay"));
  await expect(client.tools.call({ projectId, name: "find" })).rejects.toMatchObject(overLimit("perDay"));
  const refused = await callTool(token);
  expect(refused).toContain('"isError":true');
  expect(refused).toMatch(/Do not try again before \S+T00:00:00/);
  expect(await start({ idempotencyKey: "once" })).toMatchObject({ id: first.id });
  expect(await (await newHolder({ perDay: 5 })).start()).toHaveProperty("id");
});

test("a rate holds for starts that come at once to both shards, and says when to come back", async () => {
  const { token, start } = await newHolder({ perMinute: 2 });
  const starts = await Promise.allSettled(Array.from({ length: 20 }, (_, n) => start({ idempotencyKey: `${n}` })));
  expect(starts.filter(({ status }) => status === "fulfilled")).toHaveLength(2);
  const response = await fetch(`${url}/api/projects/${projectId}/tools/find/runs`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}` },
  });
  expect(response.status).toBe(429);
  expect(await response.text()).toContain(`Wait ${response.headers.get("retry-after")} s`);
});

test("a person keeps one quota through new clients, the API, a webhook of their own and new roles", async () => {
  const person = await newMember(owner, { projects: [{ projectId, roles: ["customer"], limits: { perMonth: 2 } }] });
  const connect = async (client_name: string) =>
    (await (await newOAuthClient(project.mcpUrl, { client_name })).connect(person.browser)).access_token;
  const named = { projectId, workflowName: "hooked" };
  const { digest } = await person.client.ownEnablements.preview(named);
  await person.client.ownEnablements.enable({ ...named, digest });
  const webhookUrl = String(
    /http[^"]*\/hooks\/[^"]*/.exec(JSON.stringify(await person.client.ownEnablements.list({ projectId }))),
  );
  expect(await callTool(await connect("First"))).toContain("found");
  expect((await post(webhookUrl, "{}")).status).toBeLessThan(300);

  await project.client.memberships.set({ projectId, memberId: person.id, roles: ["customer"] });
  const second = await connect("Second");
  expect(await callTool(second)).toContain("each month");
  const refused = await fetch(webhookUrl, { method: "POST", body: "{}" });
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, expect.stringMatching(/^[1-9]\d*$/)]);
  await expect(person.client.tools.call({ projectId, name: "find" })).rejects.toMatchObject(overLimit("perMonth"));
  expect((await post(await project.webhookUrl("in"), "{}")).status).toBeLessThan(300);

  await project.client.limits.set({ projectId, holderId: person.id, perMonth: 3 });
  expect(await callTool(second)).toContain("found");
});

test("usage is by day, holder and tool, and outlives the runs and the token", async () => {
  const { id: holderId, token, client, start } = await newHolder();
  for (const name of ["find", "find", "look_up"]) await callTool(token, name);
  const { createdAt } = await start({ waitMs: 60_000 });
  const row = { day: createdAt.slice(0, 10), holderId, externalUserId: "acme", workflowName: "search" };
  const expected = [
    { ...row, toolName: "look_up", count: 1 },
    { ...row, toolName: "find", count: 2 },
    { ...row, toolName: null, count: 1 },
  ];
  expect(await Array.fromAsync(paginate(client.usage.ownCalls, { projectId, limit: 1 }))).toEqual(expected);
  expect((await client.usage.ownCalls({ projectId, through: "2020-01-01" })).items).toEqual([]);

  await project.client.tokens.delete({ projectId, tokenId: holderId });
  const sweep = { organizationId: owner.id, asOf: "2100-01-01T00:00:00Z" };
  expect((await createClient(inject("stack")).retention.sweep(sweep)).purged).toBeGreaterThan(3);
  expect((await project.client.usage.calls({ projectId, holderId, from: row.day })).items).toEqual(expected);
});

test("a run that reaches history again and again is counted once", async () => {
  const { client, start } = await newHolder();
  const { id: runId } = await start({ workflowName: "holds" });
  await expect.poll(async () => (await client.runs.list({ projectId })).items[0]?.status).toBe("waiting");
  await client.runs.cancel({ projectId, runId });
  expect((await client.usage.ownCalls({ projectId })).items).toMatchObject([{ workflowName: "holds", count: 1 }]);
});

test("the command line sets defaults and a holder's own limits, and shows usage. Owners have no limits", async () => {
  const user = newUser();
  onTestFinished(user.leave);
  const env = { FOLDWORK_URL: url, FOLDWORK_TOKEN: owner.token };
  const foldwork = async (...args: string[]) =>
    (await user.foldwork([...args, "--project", projectId], { env })).stdout;
  const { id, start } = await newHolder();
  onTestFinished(async () => void (await project.client.limits.setDefaults({ projectId })));
  await foldwork("limits", "set", "default", "--per-day", "1");
  await start();
  await expect(start()).rejects.toMatchObject(overLimit("perDay"));
  for (const _ of [1, 2]) await project.start("search", {});
  expect(await foldwork("limits", "set", id, "--per-day", "none", "--per-month", "9")).toMatch(
    /day +no limit +1 used\nEach month +9 +1 used/,
  );
  await start();
  expect(await foldwork("usage", "--holder", id)).toMatch(/acme +search +2\nTotal +2/);
  expect((await project.client.audit.ofProject({ projectId, action: "limits.set" })).items[0]).toMatchObject({
    target: id,
    details: { perDay: null, perMonth: 9 },
  });
  await expect(project.client.limits.set({ projectId, holderId: "tok_none" })).rejects.toMatchObject({
    code: "not_found",
  });
});
