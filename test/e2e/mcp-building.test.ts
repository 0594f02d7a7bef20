import { beforeAll, expect, inject, test } from "vitest";
import { connectMcp, expectPortable, PROTOCOLS, type Protocol, toolError } from "../support/mcp.ts";
import { newMember, newOrganization } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject } from "../support/stack.ts";

let owner: Awaited<ReturnType<typeof newOrganization>>;

beforeAll(async () => {
  owner = await newOrganization(inject("stack"));
});

async function connect(token = owner.token, protocol?: Protocol) {
  const mcp = await connectMcp(`${owner.url}/mcp`, token, protocol);
  async function ok(name: string, args: Record<string, unknown> = {}) {
    const result = await mcp.call(name, args);
    expect(result.isError, result.content[0].text).toBeFalsy();
    return result.structuredContent ?? result.content[0].text;
  }
  return { ...mcp, ok };
}

test.each(PROTOCOLS)("a client of protocol %s gets instructions, a guide and a few tools", async (protocol) => {
  const { client, tools, ok } = await connect(owner.token, protocol);
  expect(client.getInstructions()).toContain("read_guide");
  for (const tool of Object.values(tools)) expectPortable(tool);
  expect(JSON.stringify(tools).length).toBeLessThan(16_000);
  expect(tools.read_operation.annotations.readOnlyHint).toBe(true);
  expect(tools.deploy.annotations.destructiveHint).toBe(true);
  const uri = String((await client.listResources()).resources[0]?.uri);
  expect((await client.readResource({ uri })).contents).toMatchObject([{ text: await ok("read_guide") }]);
});

test("a client builds, deploys, runs and inspects a project from the guide's examples, through /mcp alone", async () => {
  const { ok, call } = await connect();
  const guide: string = await ok("read_guide");
  const files = Object.fromEntries(
    Array.from(guide.matchAll(/```ts\n\/\/ (\S+)\n(.*?)```/gs), (match) => match.slice(1)),
  );
  expect(Object.keys(files)).toHaveLength(4);
  files[".work/roles/customer.json"] = /```json\n(.*?)```/s.exec(guide)?.[1];
  const built = ["quote", "refund", "squares", "welcome"].map((name) => ({ name }));
  const { id: projectId } = await ok("create_project", { name: "Built by an agent" });
  const broken = ".work/workflows/broken.ts";
  await ok("commit_files", { projectId, message: "Begin", files: { ...files, [broken]: '\nlet a: number = "";' } });
  expect(await call("deploy", { projectId })).toMatchObject(toolError(`${broken}:2`));
  expect(await ok("read_file", { projectId, path: broken })).toContain("let a");
  await ok("commit_files", { projectId, message: "Mend it", files: { [broken]: null } });
  expect(await ok("deploy", { projectId, enable: true })).toMatchObject({
    workflows: built,
    missingSecrets: ["MAIL_KEY", "SIGNUPS_KEY"],
  });

  expect((await ok("list_workflows", { projectId })).items).toMatchObject(built);
  const run = await ok("start_run", { projectId, workflowName: "quote", input: { seats: 2 } });
  expect(run).toMatchObject({ status: "completed", result: { dollars: 18 } });
  const long = { seats: 0, note: "x".repeat(70_000) };
  expect(await ok("start_run", { projectId, workflowName: "quote", input: long })).toContain("at least one seat");
  const { items: failed } = await ok("list_runs", { projectId, status: "failed" });
  const logs = await ok("get_run_logs", { projectId, runId: failed[0].id });
  expect(logs.items).toMatchObject([{ error: { message: "Ask for at least one seat." } }]);

  const [match] = (await ok("find_operations", { query: "list the roles" })).matches;
  expect(match).toMatchObject({ operation: "roles.list", arguments: { required: ["projectId"] } });
  expect((await ok(match.tool, { operation: match.operation, arguments: { projectId } })).items).toMatchObject([
    { role: { name: "Customer" } },
  ]);
  const branch = { operation: "branches.create", arguments: { projectId, name: "next" } };
  expect(await call("read_operation", branch)).toMatchObject(toolError("makes a change"));
  await ok("call_operation", branch);

  const token = String((await owner.client.webhooks.list({ projectId })).items[0]?.url.split("/").at(-1));
  const listed = JSON.stringify(await call("read_operation", { operation: "webhooks.list", arguments: { projectId } }));
  expect(listed).toContain("/signups/(hidden");
  expect(listed).not.toContain(token);
});

test("secrets, new tokens, members and people's decisions stay out of a model's reach", async () => {
  const { projectId } = await newProject(owner);
  const { ok, call } = await connect();
  const { names } = await ok("find_operations");
  expect(names).toEqual(
    expect.arrayContaining(["secrets.list", "tokens.delete", "enablements.preview", "runs.signal"]),
  );
  for (const operation of [
    "secrets.set",
    "secrets.setMany",
    "tokens.create",
    "signInLinks.create",
    "signInProviders.set",
    "connections.set",
    "ownConnections.setMany",
    "organizationConnections.finishAuthorizing",
    "publications.create",
    "alertChannels.create",
    "runs.approve",
    "modelProviders.set",
    "spendingCaps.setOfProject",
    "documents.download",
    "invitations.create",
    "members.setRole",
    "members.remove",
    "memberships.set",
    "signInProviders.delete",
    "organizationConnections.share",
    "connectedClients.revoke",
  ]) {
    expect(names).not.toContain(operation);
    expect((await ok("find_operations", { query: operation })).matches).toMatchObject([
      { withheld: expect.any(String) },
    ]);
    const args = { projectId, name: "KEY", value: "value" };
    expect(await call("call_operation", { operation, arguments: args })).toMatchObject(toolError("is not offered"));
  }
  expect((await owner.client.secrets.list({ projectId })).items).toEqual([]);
  const { id: sessionId } = await owner.client.sessions.create({ projectId, agent: "default" });
  const respond = (response: object) =>
    call("call_operation", {
      operation: "sessions.command",
      arguments: { projectId, sessionId, commandId: "1", type: "respond", requestId: "none", response },
    });
  expect(await respond({ approved: true })).toMatchObject(toolError("a person's decision"));
  expect(await respond({ text: "Teal" })).toMatchObject(toolError("no pending request"));
});

test("a caller is offered what it holds where it may read the program", async () => {
  const project = await newProject(owner);
  const { projectId } = project;
  await project.commit(roleFiles({ reader: { permissions: ["program:read"] }, customer: { workflows: "*" } }));
  const member = await newMember(owner);
  await expect(connect(member.token)).rejects.toThrow("program:read");
  await expect(connect((await tokenWith(owner, project, ["customer"])).token)).rejects.toThrow("its own MCP URL");
  await project.client.memberships.set({ projectId, memberId: member.id, roles: ["reader"] });
  for (const token of [member.token, (await tokenWith(owner, project, ["reader"])).token]) {
    const { names, ok } = await connect(token);
    expect(names).toContain("read_file");
    for (const name of ["create_project", "commit_files", "deploy", "start_run"]) expect(names).not.toContain(name);
    expect((await ok("find_operations")).names).not.toContain("secrets.list");
    expect((await ok("list_projects")).items).toMatchObject([{ id: projectId }]);
  }
});
