// An agent's connections as its tools, with the built-in agent and the official MCP servers of both protocols.
import { McpServer as Server2025 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { UrlElicitationRequiredError } from "@modelcontextprotocol/sdk/types.js";
import { inputRequired, McpServer } from "@modelcontextprotocol/server";
import { afterAll, describe, expect, inject, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import type { AskResponse } from "../../core/sessions/items.ts";
import type { Client } from "../../sdk/client/index.ts";
import { connectionsOf, keyed } from "../support/connections.ts";
import { say, startCurrentServer, startOlderServer } from "../support/mcp-servers.ts";
import { newMember } from "../support/members.ts";
import { startModel } from "../support/model.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { startService } from "../support/service.ts";
import { agentFile, newSession, obeying, sessionAt } from "../support/sessions.ts";
import { newProject, post } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const KEY = "connector-key-8d1f";
const PAGE = "https://pay.example.com/confirm";
const FORM = {
  type: "object" as const,
  properties: { seats: { type: "integer" as const, minimum: 1 } },
  required: ["seats"],
};
const stack = inject("stack");
const reading = { annotations: { readOnlyHint: true }, inputSchema: z.object({}) };
const LONG_NAME = "a-very.long".repeat(8);

const current = await startCurrentServer(KEY, () => {
  const server = new McpServer({ name: "current", version: "1" });
  const inputSchema = z.object({ word: z.string().describe("What to find") });
  server.registerTool("find", { ...reading, description: "Finds a word", inputSchema }, ({ word }) => say(word + KEY));
  for (const name of ["wipe", "a-b", "a.b", LONG_NAME]) server.registerTool(name, {}, () => say(`${name} ran`));
  const questions = {
    book: inputRequired.elicit({ message: "How many?", requestedSchema: FORM }),
    pay: inputRequired.elicitUrl({ message: "Pay there", url: PAGE }),
    script: inputRequired.elicitUrl({ message: "Click", url: "javascript:void(0)" }),
  };
  for (const [name, question] of Object.entries(questions))
    server.registerTool(name, reading, (_, { mcpReq: { inputResponses } }) =>
      inputResponses ? say(JSON.stringify(inputResponses.question)) : inputRequired({ inputRequests: { question } }),
    );
  return server;
});

let lockedCalls = 0;
const older = await startOlderServer(KEY, () => {
  const server = new Server2025({ name: "older", version: "1" });
  const page = { mode: "url" as const, message: "Pay there", url: PAGE, elicitationId: "1" };
  const form = { message: "How many?", requestedSchema: FORM };
  for (const [name, params, timeout] of [
    ["book", form, 60_000],
    ["pay", page, 60_000],
    ["hasty", form, 1000],
  ] as const)
    server.registerTool(name, reading, async (_, { requestId }) =>
      say(JSON.stringify(await server.server.elicitInput(params, { relatedRequestId: requestId, timeout }))),
    );
  server.registerTool("locked", reading, () => {
    if (lockedCalls++ === 0) throw new UrlElicitationRequiredError([page]);
    return say("unlocked");
  });
  return server;
});

const [project, model, api, hung] = await Promise.all([
  newProject(stack),
  startModel(obeying),
  startService(),
  startService(() => {}),
]);
const { client, projectId } = project;
const owner = connectionsOf(project);
const provider = `connectors-${projectId.slice(-8)}`;
const agent = (more: object) => agentFile(`${provider}/claude-sonnet-4-5`, more);
const mcp = (url: string) => ({ kind: "mcp", baseUrl: `${url}/mcp`, auth: { type: "bearer" } }) as const;

await model.addTo(client, provider);
await client.connections.setMany({
  projectId,
  connections: [
    { name: "crm", ...keyed(api.url, KEY) },
    { name: "crm/acme", credential: { key: "acme-key-1" } },
    { name: "crm/globex", credential: { key: "globex-key-1" } },
    { name: "bank", ...keyed(api.url, KEY), toolPolicy: { tools: { remove: "ask" } }, approvers: ["role:finance"] },
    { name: "unlisted", ...keyed(api.url, KEY) },
    { name: "current", ...mcp(current.url), credential: { key: KEY } },
    { name: "older", ...mcp(older.url), credential: { key: KEY } },
    { name: "notes", ...mcp(current.url) },
    { name: "hung", ...mcp(hung.url), credential: { key: KEY } },
  ],
});
await project.commit({
  ".work/agents/proposer.json": agent({ connections: ["crm", "current", "older", "absent"] }),
  ".work/agents/contained.json": agent({ connections: ["crm", "current", "hung"], sandboxing: "contained" }),
  ".work/agents/publisher.json": agent({
    connections: ["crm", "bank", "current"],
    sandboxing: "publish",
    toolPolicies: { current: { tools: { wipe: "deny", find: "ask" } } },
  }),
  ".work/agents/claude.json": agent({ kind: "claude-code", connections: ["crm", "current"] }),
  ".work/agents/personal.json": agent({ connections: ["notes"] }),
  ".work/agents/boss.json": agent({ connections: ["notes"], delegation: { agents: ["personal"] } }),
  ...roleFiles({
    customer: { agents: ["*"], connections: ["crm/{customer}"], toolPolicies: { crm: { tools: { remove: "deny" } } } },
    finance: { permissions: ["sessions:write", "program:read"], agents: ["*"] },
    bystander: { agents: ["*"], permissions: ["sessions:write", "program:read"] },
    staff: { agents: ["*"], connections: ["notes"] },
  }),
});

afterAll(async () => {
  for (const server of [current, older, model, api, hung]) server.stop();
  await client.modelProviders.delete({ name: provider });
});

async function talk(slug: string, as: Client = client) {
  const session = await newSession(as, projectId, slug);
  const pending = async () => (await session.get()).requests.filter(({ status }) => status === "pending");
  const result = async () => {
    await vi.waitFor(async () => expect((await session.rested()).turns.at(-1)?.status).toBe("completed"), 30_000);
    return String((await session.get()).items.findLast(({ type }) => type === "tool_call")?.text);
  };
  const answer = async (response: AskResponse, by: Client = as) => {
    const requestId = String((await pending())[0]?.id);
    await sessionAt(by, projectId, session.at.sessionId).command({ type: "respond", requestId, response });
  };
  const begin = (tool: string, input: object) => session.say(`${tool} ${JSON.stringify(input)}`);
  return {
    ...session,
    pending,
    result,
    answer,
    use: (tool: string, input = {}) => begin(tool, input).then(result),
    /** Gives the request at which the call waits. */
    async reach(tool: string, input = {}) {
      await begin(tool, input);
      const requests = await pending();
      expect(requests).toHaveLength(1);
      return requests[0];
    },
  };
}

type Offered = { name: string; description: string; input_schema: unknown };
const offered = (): Offered[] => model.requests.at(-1)?.json.tools;
const offeredNames = () => offered().flatMap(({ name }) => (name.includes("__") ? name : []));
const removals = () => api.received.filter(({ method }) => method === "DELETE").map(({ path }) => path);
const use = (connection: string, operation?: string, args = {}) => ({ connection, operation, arguments: args });

const proposer = await talk("proposer");

test("operations and tools are offered under safe names, and the credential stays outside", async () => {
  expect(await proposer.use("current__find", { word: "hay" })).toBe("hay[secret credential]");
  expect(offered().find(({ name }) => name === "current__find")).toMatchObject({
    description: expect.stringContaining("Finds a word"),
    input_schema: { properties: { word: { description: "What to find" } }, required: ["word"] },
  });
  const names = offeredNames();
  expect(names.filter((name) => /^\w{1,48}$/.test(name))).toHaveLength(2 + 8 + 4);
  expect(names.filter((name) => name.startsWith("current__a_b_"))).toHaveLength(2);

  expect(await proposer.use("crm__list", { page: 2 })).toContain("/contacts?page=2");
  expect(api.received.at(-1)?.headers.authorization).toBe(`Bearer ${KEY}`);
  expect(await proposer.use("use_connection", use("unlisted", "list"))).toContain("no connection");
  expect(JSON.stringify([model.requests, await proposer.get()])).not.toContain(KEY);
});

test("with propose, a write waits for an approval of that call", async () => {
  expect((await proposer.reach("crm__remove", { id: "1" }))?.text).toMatch(
    /"remove" on the connection crm.*"id": "1"/s,
  );
  await proposer.answer({ approved: false });
  expect(await proposer.result()).toContain("denied");
  await proposer.reach("crm__remove", { id: "2" });
  await proposer.answer({ approved: true });
  await proposer.result();
  expect(removals()).toEqual(["/contacts/2"]);

  await proposer.reach(String(offeredNames().find((name) => name.startsWith("current__a_very"))));
  await proposer.answer({ approved: true });
  expect(await proposer.result()).toBe(`${LONG_NAME} ran`);
});

test("a policy that is tightened during the wait holds", async () => {
  onTestFinished(async () => void (await owner.set("crm", { toolPolicy: null })));
  await proposer.reach("crm__remove", { id: "3" });
  await owner.set("crm", { toolPolicy: { default: "deny" } });
  await proposer.answer({ approved: true });
  expect(await proposer.result()).toContain("was not made");
  expect(removals()).not.toContain("/contacts/3");
});

test("a contained agent only reads, and a connector that hangs is asked once and hides nothing", async () => {
  const session = await talk("contained");
  expect(await session.use("use_connection", use("crm", "remove", { id: "4" }))).toContain("may only read");
  expect(offeredNames().sort().join()).toBe("crm__list,current__book,current__find,current__pay,current__script");
  expect(offered().find(({ name }) => name === "use_connection")?.description).toMatch(/reaches: hung\.$/);
  const asked = hung.received.length;
  expect(await session.use("use_connection", use("current", "wipe"))).toContain("may only read");
  expect(asked).toBeGreaterThan(0);
  expect(hung.received).toHaveLength(asked);
});

test("a customer's alias is their own connection, under their role's policy", async () => {
  const customer = await tokenWith(stack, project, ["customer"], { customer: ["acme"] });
  const session = await talk("publisher", customer.client);
  await session.use("crm__list");
  expect(api.received.at(-1)?.headers.authorization).toBe("Bearer acme-key-1");
  expect(offeredNames()).toEqual(["crm__list"]);
  expect(offered().map(({ name }) => name)).not.toContain("search_connectors");
  expect(await session.use("use_connection", use("crm", "remove", { id: "5" }))).toContain("policy denies");
  expect(await session.use("use_connection", use("crm/globex", "list"))).toContain("no connection");
});

test("a policy's ask is for the connection's approvers, in the session or outside it", async () => {
  const [session, finance] = await Promise.all([talk("publisher"), tokenWith(stack, project, ["finance"])]);
  await session.use("crm__remove", { id: "6" });
  expect(offeredNames()).not.toContain("current__wipe");
  expect(await session.use("use_connection", use("current", "wipe"))).toContain("policy denies");

  await session.reach("bank__remove", { id: "7" });
  await expect(session.answer({ approved: true })).rejects.toMatchObject({ code: "forbidden" });
  await session.answer({ approved: true }, finance.client);
  await session.result();

  const approver = connectionsOf(project, finance.client);
  await session.reach("bank__remove", { id: "8" });
  const [ask] = await approver.asks();
  expect(ask).toMatchObject({ sessionId: session.at.sessionId, args: { id: "8" } });
  await approver.answer(String(ask?.id), true);
  await session.result();
  expect((await session.get()).requests.at(-1)).toMatchObject({
    status: "resolved",
    response: { approved: true },
    respondedBy: { id: finance.id },
  });

  await session.reach("bank__remove", { id: "9" });
  await session.command({ type: "interrupt" });
  await vi.waitFor(async () => expect(await approver.asks()).toEqual([]), 30_000);
  expect(removals().slice(-3)).toEqual(["/contacts/6", "/contacts/7", "/contacts/8"]);

  await vi.waitFor(async () => expect((await session.get()).turns.at(-1)?.status).toBe("interrupted"), 30_000);
  await session.reach("current__find", { word: "asked " });
  await session.answer({ approved: true });
  expect(await session.result()).toBe("asked [secret credential]");
});

describe.each(["current", "older"])("a question of the %s protocol", (name) => {
  test("has its form, and takes only an answer that fits", async () => {
    expect(await proposer.reach(`${name}__book`)).toMatchObject({
      kind: "question",
      text: "How many?",
      schema: FORM,
      call: { connector: { name } },
    });
    for (const value of [{ seats: 0 }, { seats: "2" }, {}, { seats: 1, more: 1 }, null])
      await expect(proposer.answer({ value })).rejects.toMatchObject({ code: "invalid_input" });
    await expect(proposer.answer({ text: "2" })).rejects.toMatchObject({ code: "invalid_request" });
    await proposer.answer({ value: { seats: 2 } });
    expect(JSON.parse(await proposer.result())).toEqual({ action: "accept", content: { seats: 2 } });
  });

  test.each([
    ["book", "decline"],
    ["book", "cancel"],
    ["pay", "accept"],
  ] as const)("of %s takes %s", async (tool, action) => {
    expect((await proposer.reach(`${name}__${tool}`))?.call?.connector?.url).toBe(tool === "pay" ? PAGE : undefined);
    await proposer.answer({ action });
    expect(JSON.parse(await proposer.result())).toEqual({ action });
  });
});

test("a call that is refused until a page is visited is made again", async () => {
  expect((await proposer.reach("older__locked"))?.call?.connector?.url).toBe(PAGE);
  await proposer.answer({ action: "accept" });
  expect(await proposer.result()).toBe("unlocked");
});

test("a question that its server gives up expires, and one with a script's address is not shown", async () => {
  expect(await proposer.use("older__hasty")).toContain("timed out");
  expect((await proposer.get()).requests.at(-1)?.status).toBe("expired");
  expect(await proposer.use("current__script")).toContain("plain http");
});

test("foldwork chat shows a connector's question, which only one who has the connection answers", async () => {
  const user = newUser();
  onTestFinished(user.leave);
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const chat = (text: string) =>
    user.foldwork(["chat", "--project", projectId, "--session", proposer.at.sessionId, text], { env });
  expect((await chat("current__book {}")).stderr).toMatch(/from the connector current.*How many.*seats \(integer\)/s);
  const bystander = await tokenWith(stack, project, ["bystander"]);
  await expect(proposer.answer({ action: "decline" }, bystander.client)).rejects.toMatchObject({ code: "forbidden" });
  expect((await chat("3")).stdout).toContain('{"seats":3}');
});

test("Claude Code calls a connector, and waits for the answer to its question", async () => {
  const session = await talk("claude");
  await session.reach("mcp__foldwork__current__book");
  expect(offeredNames().filter((name) => !/^\w{1,64}$/.test(name))).toEqual([]);
  await session.answer({ value: { seats: 4 } });
  expect(await session.result()).toContain('{"seats":4}');
});

test("a member's own credential is used only once they have agreed to that definition", async () => {
  const member = await newMember(stack, { projects: [{ projectId, roles: ["staff"] }] });
  await member.client.ownConnections.set({ projectId, name: "notes", credential: { key: KEY } });
  const session = await talk("personal", member.client);
  const find = use("notes", "find", { word: "mine " });
  const asked = current.received.length;
  await session.reach("use_connection", find);
  await expect(session.answer({ approved: true }, client)).rejects.toMatchObject({ code: "forbidden" });
  await session.answer({ approved: false });
  expect(await session.result()).toContain("did not agree");
  expect(current.received).toHaveLength(asked);

  async function agree() {
    const request = await session.reach("use_connection", find);
    await session.answer({ approved: true });
    expect(await session.result()).toBe("mine [secret credential]");
    const { items } = await member.client.consents.list({ projectId });
    expect(items).toMatchObject([{ agent: "personal" }]);
    expect(request?.text).toContain(items[0]?.hash);
    return items[0]?.hash;
  }
  const first = await agree();
  expect(await session.use("notes__find", { word: "again " })).toBe("again [secret credential]");
  await project.commit({ ".work/agents/personal.md": "Be brief." });
  expect(await agree()).not.toBe(first);
  await member.client.consents.withdraw({ projectId, agent: "personal" });
  expect((await session.reach("use_connection", find))?.kind).toBe("approval");
  await session.command({ type: "interrupt" });
});

test("a subagent uses a member's own credential only once they have agreed to its parent too", async () => {
  const member = await newMember(stack, { projects: [{ projectId, roles: ["staff"] }] });
  await member.client.ownConnections.set({ projectId, name: "notes", credential: { key: KEY } });
  const parent = await talk("boss", member.client);
  const task = `use_connection ${JSON.stringify(use("notes", "find", { word: "mine " }))}`;
  await parent.use("start_subagent", { name: "finder", task });
  const pending = async () => (await parent.get()).subagents[0]?.requests[0];
  for (const slug of ["boss", "personal"]) {
    await expect.poll(async () => (await pending())?.text).toContain(`the agent ${slug} `);
    const { sessionId = "", id: requestId } = (await pending()) ?? {};
    const response = { approved: true };
    await member.client.sessions.command({
      projectId,
      sessionId,
      commandId: slug,
      type: "respond",
      requestId,
      response,
    });
  }
  await expect.poll(async () => JSON.stringify((await parent.get()).items)).toContain("mine [secret credential]");
});

test("an agent searches the registry, and a holder of secrets:write approves what it proposes", async () => {
  const server = `com.example/${projectId}`;
  const remotes = [{ type: "streamable-http", url: `${current.url}/mcp` }];
  await post(stack.registryUrl, JSON.stringify([{ server: { name: server, version: "1", remotes } }]));
  expect(await proposer.use("search_connectors", { query: projectId })).toContain(server);
  expect((await proposer.reach("add_connector", { server, name: "found" }))?.text).toContain(`${current.url}/mcp`);
  const bystander = await tokenWith(stack, project, ["bystander"]);
  await expect(proposer.answer({ approved: true }, bystander.client)).rejects.toMatchObject({ code: "forbidden" });
  await expect(owner.get("found")).rejects.toMatchObject({ code: "not_found" });
  await proposer.answer({ approved: true });
  expect(JSON.parse(await proposer.result())).toMatchObject({ name: "found", needs: "key" });
});
