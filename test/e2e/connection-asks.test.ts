// Tool policies, and the calls that wait for a person.
import { afterAll, beforeAll, beforeEach, expect, inject, test } from "vitest";
import { calling, connectionsOf, keyed } from "../support/connections.ts";
import { newMember } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { startService } from "../support/service.ts";
import { newProject, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
const api = await startService();
const REMOVE = { alias: "crm", action: "remove", args: { id: 7 } };
let project: TestProject;
let owner: ReturnType<typeof connectionsOf>;

async function holder(...roles: string[]) {
  const { id, client } = await tokenWith(stack, project, roles);
  return { id, client, ...connectionsOf(project, client) };
}

async function onlyAsk(answerer = owner) {
  await expect.poll(answerer.asks).toHaveLength(1);
  const [ask] = await answerer.asks();
  return ask ?? expect.unreachable();
}

beforeAll(async () => {
  project = await newProject(stack);
  owner = connectionsOf(project);
  const files = roleFiles({
    user: { workflows: "*", connections: ["crm"] },
    careful: { toolPolicies: { crm: { tools: { list: "ask" } } } },
    reader: { toolPolicies: { crm: { default: "deny", tools: { list: "allow" } } } },
    manager: { permissions: ["secrets:write"] },
    lead: {},
    local: { connections: ["open"] },
  });
  const answering = `export const answering = defineWorkflow(({ defineBoundary }) => ({ permissions: ["*"], connections: ["*"],
    steps: [defineBoundary({ run: ({ input, now }: BoundaryContext<any>): Promise<any> => now.host[input.group][input.action](input.args) })] }));`;
  const hurried = calling("hurried", '["crm"]', 'timeout: "3s", retry: { maxAttempts: 2 },');
  await project.deploy(calling("call", '["crm"]') + hurried + answering, { files });
});
beforeEach(async () => {
  await owner.set("crm", { ...keyed(api.url, "the-key"), toolPolicy: { tools: { remove: "ask" } }, approvers: null });
  api.received.length = 0;
});
afterAll(api.stop);

test("a run's call waits for a person, whose answer is audited and cannot come from code", async () => {
  const { client, projectId } = project;
  const { id: runId } = await project.start("call", REMOVE);
  const { id: askId, ...ask } = await onlyAsk();
  expect(ask).toMatchObject({ connection: "crm", action: "remove", args: { id: 7 }, runId });
  for (const input of [
    { group: "connections", action: "answer", args: { askId, allowed: true } },
    { group: "ownConnections", action: "set", args: { name: "crm", credential: { key: "a-key" } } },
  ])
    expect((await project.run("answering", input)).error?.message).toContain("not a workflow's code");
  expect(api.received).toEqual([]);
  await owner.answer(askId, true);
  expect((await project.ended(runId)).result).toMatchObject({ method: "DELETE", path: "/contacts/7" });
  await expect(owner.answer(askId, false)).rejects.toMatchObject({ code: "not_found" });

  const denied = await project.start("call", REMOVE);
  await owner.answer((await onlyAsk()).id, false);
  expect((await project.ended(denied.id)).error?.message).toContain("A person denied remove on crm");
  expect(api.received).toHaveLength(1);
  expect((await client.audit.ofProject({ projectId, action: "ask" })).items).toMatchObject([
    { action: "ask.denied" },
    { action: "ask.allowed", target: "crm", actor: { id: ask.caller.id }, details: { askId, action: "remove", runId } },
  ]);
});

test("an unanswered ask is denied before the attempt's deadline", async () => {
  expect((await project.run("hurried", REMOVE)).error?.message).toContain("Nobody allowed remove on crm in time");
  await expect(owner.call("crm", "remove", { id: 1 }, 50)).rejects.toMatchObject({
    details: { outcome: "unanswered" },
  });
  expect([await owner.asks(), api.received]).toEqual([[], []]);
});

test("the strictest policy wins, and nobody lifts a limit of their own role", async () => {
  const reader = await holder("user", "reader");
  await expect(reader.call("crm", "remove", { id: 1 })).rejects.toThrow("The tool policy denies remove on crm");
  expect((await reader.client.connections.actions({ projectId: project.projectId, alias: "crm" })).items).toEqual([
    { name: "list", verdict: "allow" },
    { name: "remove", verdict: "deny" },
  ]);

  const careful = await holder("user", "careful", "manager");
  const called = careful.call("crm", "list");
  const manager = await holder("manager");
  const { id } = await onlyAsk(manager);
  for (const unfit of [careful, await holder("careful", "manager"), await holder("user")]) {
    expect(await unfit.asks()).toEqual([]);
    await expect(unfit.answer(id, true)).rejects.toMatchObject({ code: "not_found" });
  }
  await manager.answer(id, true);
  expect(await called).toMatchObject({ path: "/contacts" });
});

test("an operation does not slip out of the policy by being renamed", async () => {
  const operations = { erase: { method: "DELETE", path: "/contacts/{id}" } } as const;
  await expect(owner.set("crm", { operations })).rejects.toThrow('names "remove", which is no operation of crm');
  await owner.set("crm", { operations, toolPolicy: { tools: { erase: "deny" } } });
  await expect(owner.call("crm", "erase", { id: 1 })).rejects.toThrow("denies erase");
});

test("where a connection names approvers, only they answer", async () => {
  await owner.set("crm", { approvers: ["role:lead"] });
  const called = owner.call("crm", "remove", { id: 1 });
  const lead = await holder("lead");
  const { id } = await onlyAsk(lead);
  expect(await owner.asks()).toEqual([]);
  await lead.answer(id, true);
  expect(await called).toMatchObject({ method: "DELETE" });
});

test("what was allowed is not done once its caller, its run or its operation has gone", async () => {
  const { client, projectId } = project;
  const user = await holder("user");
  async function allowAfter(change: () => Promise<unknown>, called: Promise<unknown>) {
    const outcome = called.catch(({ code }) => code);
    const { id } = await onlyAsk();
    await change();
    await owner.answer(id, true);
    return outcome;
  }
  const { id: runId } = await project.start("call", REMOVE);
  await allowAfter(() => client.runs.cancel({ projectId, runId }), Promise.resolve());
  const revoke = () => client.tokens.delete({ projectId, tokenId: user.id });
  expect(await allowAfter(revoke, user.call("crm", "remove", { id: 1 }))).toBe("not_found");
  const redefine = () => owner.set("crm", { operations: { remove: { method: "DELETE", path: "/all" } } });
  expect(await allowAfter(redefine, owner.call("crm", "remove", { id: 1 }))).toBe("unavailable");
  expect(api.received).toEqual([]);
});

test("a project's manager does not answer for the organization's connection, or for a member's own", async () => {
  const { client, projectId } = project;
  const manager = await holder("manager");
  const name = `asked-${projectId.slice(-6)}`;
  const settings = { ...keyed(api.url, "the-key"), toolPolicy: { default: "ask" as const }, projects: [projectId] };
  await client.organizationConnections.set({ name, ...settings });
  await client.ownConnections.set({ projectId, name: "crm", credential: { key: "own-key" } });
  for (const alias of [name, "crm"]) {
    const called = owner.call(alias, "remove", { id: 1 });
    const { id } = await onlyAsk();
    await expect(manager.answer(id, true)).rejects.toMatchObject({ code: "not_found" });
    await owner.answer(id, true);
    await called;
  }
  expect(api.received.map(({ headers }) => headers.authorization)).toEqual(["Bearer the-key", "Bearer own-key"]);
  await client.ownConnections.delete({ projectId, name: "crm" });
});

test("a member does not take over the asks of a connection that has no credential", async () => {
  const { client, projectId } = project;
  await owner.set("open", { ...keyed(api.url), auth: { type: "none" }, toolPolicy: { default: "ask" } });
  const member = await newMember(stack);
  await client.memberships.set({ projectId, memberId: member.id, roles: ["local"] });
  await member.client.ownConnections.set({ projectId, name: "open", description: "Mine" });
  const own = connectionsOf(project, member.client);
  const called = own.call("open", "list");
  const { id } = await onlyAsk();
  await expect(own.answer(id, true)).rejects.toMatchObject({ code: "not_found" });
  await owner.answer(id, true);
  expect(await called).toMatchObject({ path: "/contacts" });
});
