// Foldwork's own tools, as a scripted model uses them.
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { text as textOf } from "node:stream/consumers";
import { afterAll, expect, inject, onTestFinished, test } from "vitest";
import type { Client } from "../../sdk/client/index.ts";
import { DEFAULT_SEEDS } from "../../worker/agents/seeds.ts";
import { connectionsOf, keyed } from "../support/connections.ts";
import { CLAUDE_CODE_TOOLS, newAgent, type ToolCall } from "../support/conversation.ts";
import { startGitHub } from "../support/github/server.ts";
import { holdAttempt } from "../support/grants.ts";
import { connectMcp, expectPortable, PROTOCOLS, toolError } from "../support/mcp.ts";
import { newMember } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { startService } from "../support/service.ts";
import { agentFile, newSession, sessionAt } from "../support/sessions.ts";
import { IMPORTS, oneStep, post } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
const usual = { agents: ["*"], workflows: ["*"], documents: [{ path: "store/**", access: "write" }] };
const agent = await newAgent(
  stack,
  "anthropic",
  { kind: "builtin" },
  roleFiles({
    writer: { ...usual, connections: ["notes"], permissions: ["program:write", "sessions:write"] },
    releaser: { agents: ["*"], permissions: ["program:*", "automations:write", "sessions:write"] },
    reader: { agents: ["*"], permissions: ["program:read"], documents: [{ path: "store/own/**", access: "write" }] },
  }),
);
const { project } = agent;
const { client, projectId } = project;
const { model } = (await new Response(
  await client.files.read({ projectId, path: ".work/agents/tester.json" }),
).json()) as { model: string };
await project.commit({
  ".work/agents/contained.json": agentFile(model, { sandboxing: "contained" }),
  ".work/agents/trusted.json": agentFile(model, { sandboxing: "publish" }),
});
const { id: ownerId } = await client.members.me({});
afterAll(() => agent.stop());

type Session = ReturnType<typeof sessionAt>;

const tool = (name: string, input: object = {}): ToolCall => ({ name, input });
const write = (name: string, source: string) =>
  tool("write", { path: `.work/workflows/${name}.ts`, content: IMPORTS + source });
const open = (slug = "tester", as: Client = client) => newSession(as, projectId, slug);
const results = () => agent.heard().toolResults;
const offered = (): string[] => agent.heard().json.tools.map(({ name }: { name: string }) => name);
const mainSha = async () => (await client.history.log({ projectId, limit: 1 })).items[0]?.sha;
const audited = async ({ at }: Session) =>
  (await client.audit.ofProject({ projectId, action: "agent" })).items
    .filter(({ target }) => target === at.sessionId)
    .reverse();

/** Gives the request that the turn then waits for, if any. */
async function act(session: Session, ...calls: ToolCall[]) {
  agent.script(...calls);
  return (await session.say("Go")).requests.find(({ status }) => status === "pending");
}

async function answer(session: Session, request: { id: string } | undefined, approved: boolean, as = client) {
  const response = { approved };
  await sessionAt(as, projectId, session.at.sessionId).command({
    type: "respond",
    requestId: String(request?.id),
    response,
  });
  return (await session.rested()).requests.find(({ status }) => status === "pending");
}

const GREET = (greeting: string) =>
  `export const greet = defineWorkflow(({ defineBoundary }) => ({
  triggers: [trigger("webhook", { name: "hello" })],
  documents: [{ path: "store/greetings/**", access: "write" }],
  steps: [defineBoundary({ run: async ({ input }: BoundaryContext<WebhookInput<{ name: string }>>): Promise<string> => {
    console.log("Greeting", input.payload.body.name);
    if (!input.payload.body.name) throw new Error("Nobody to greet");
    return ${greeting};
  } })],
}));`;
const delivery = (name: string) => ({
  source: "webhook",
  payload: { name: "hello", headers: {}, query: {}, contentType: "application/json", body: { name } },
});

test("an agent writes a workflow, tests it, and publishes it after approval; a webhook then runs it", async () => {
  const session = await open();
  const before = await mainSha();
  const request = await act(
    session,
    write("greet", GREET("42")),
    tool("check_draft"),
    write("greet", GREET('"Hello, " + input.payload.body.name')),
    tool("test_workflow", { workflowName: "greet", input: delivery("") }),
    tool("test_workflow", { workflowName: "greet", input: delivery("Ada") }),
    tool("publish", { message: "Greet people", enable: ["greet"] }),
  );
  const [, problems, , failed, tested] = results();
  expect(problems).toContain(".work/workflows/greet.ts:9");
  expect(JSON.parse(String(failed)).error).toMatchObject({
    message: "Nobody to greet",
    stack: expect.stringContaining("greet.ts:8"),
  });
  expect(JSON.parse(String(tested))).toMatchObject({ status: "completed", result: "Hello, Ada" });
  expect(tested).toContain("Greeting Ada");
  for (const { name, input_schema } of agent.heard().json.tools) expectPortable({ name, inputSchema: input_schema });

  const { sha } = await client.sessionChanges.diff(session.at);
  expect(request).toMatchObject({ kind: "approval", call: { tool: "publish" } });
  for (const shown of [sha, before, 'adds ".work/workflows/greet.ts"', '"name":"hello"', "store/greetings/**"])
    expect(request?.text).toContain(shown);
  expect([await mainSha(), (await client.deployments.list({ projectId })).items]).toEqual([before, []]);

  const [writer, releaser] = [
    await tokenWith(stack, project, ["writer"]),
    await tokenWith(stack, project, ["releaser"]),
  ];
  await expect(answer(session, request, true, writer.client)).rejects.toThrow("program:publish");
  await expect(answer(session, request, true, releaser.client)).rejects.toThrow("store/greetings");
  await answer(session, request, true);
  const { commitSha, webhooks } = JSON.parse(String(results().at(-1)));
  expect(commitSha).toBe(await mainSha());
  const { body } = await post(webhooks[0].url, JSON.stringify({ name: "Grace" }));
  expect(await project.ended(body.runIds[0])).toMatchObject({ result: "Hello, Grace", source: "webhook", commitSha });

  const actor = { id: ownerId, sessionId: session.at.sessionId };
  expect(await audited(session)).toMatchObject([
    { action: "agent.approved", actor: { id: ownerId }, details: { tool: "publish" } },
    { action: "agent.acted", actor, details: { approvedBy: ownerId, what: expect.stringContaining(String(sha)) } },
  ]);
  for (const action of ["deployment.created", "enablement.given"])
    expect((await client.audit.ofProject({ projectId, action })).items).toMatchObject([{ actor }]);
});

test("a denial does nothing, an approval is used once, and one that is left unanswered is audited", async () => {
  const session = await open();
  const run = tool("run_workflow", { workflowName: "greet", input: delivery("Once") });
  const count = async () => (await project.list({ workflow: "greet" })).filter(({ isDraft }) => !isDraft).length;
  const before = await count();
  const first = await act(session, run, run, run);
  expect(first?.text).toMatch(/"greet".*"Once"/s);
  const second = await answer(session, first, false);
  expect([results(), await count()]).toEqual([[expect.stringContaining("denied")], before]);
  const third = await answer(session, second, true);
  expect(results()[1]).toContain("Hello, Once");
  await session.command({ type: "interrupt" });
  await expect(answer(session, third, true)).rejects.toThrow("expired");
  expect(await count()).toBe(before + 1);
  expect((await audited(session)).map(({ action }) => action)).toEqual(
    ["denied", "approved", "acted", "unanswered"].map((outcome) => `agent.${outcome}`),
  );
});

test("files or a main that change before the approval is used are not published", async () => {
  const session = await open();
  const branch = `work/${session.at.sessionId}`;
  const later = `until git fetch -q origin go; do sleep 0.1; done; git fetch -q origin ${branch}; git push -q origin $(git -c user.name=a -c user.email=a@a.a commit-tree -m More -p FETCH_HEAD HEAD^{tree}):refs/heads/${branch}`;
  const publish = tool("publish", { message: "Add notes", enable: [] });
  const request = await act(
    session,
    tool("shell", { command: `echo a > notes.txt; (${later}) >/dev/null 2>&1 &` }),
    publish,
  );
  const [before, { sha }] = [await mainSha(), await client.sessionChanges.diff(session.at)];
  await client.branches.create({ projectId, name: "go" });
  await expect.poll(async () => (await client.sessionChanges.diff(session.at)).sha).not.toBe(sha);
  await answer(session, request, true);
  expect([results().at(-1), await mainSha()]).toEqual([expect.stringContaining("nothing was published"), before]);

  const other = await open();
  const another = await act(other, tool("shell", { command: "echo b > notes.txt" }), publish);
  const moved = await project.commit({ "unreviewed.txt": "new" });
  await answer(other, another, true);
  expect([results().at(-1), await mainSha()]).toEqual([expect.stringContaining("nothing was published"), moved]);

  // The merge of the two has not been built, so nobody is asked until the agent has made it.
  expect([await act(other, publish), await mainSha()]).toEqual([undefined, moved]);
  const command = String(/`(git .*)`/.exec(String(results()[0]))?.[1]);
  await answer(other, await act(other, tool("shell", { command }), publish), true);
  expect(JSON.parse(String(results()[1])).commitSha).toBe((await client.sessionChanges.diff(other.at)).sha);
});

test("a call whose body arrives after an interrupt does nothing", async () => {
  const held = await holdAttempt(project, { dataDir: stack.dataDir, model: agent.model, agent: "trusted" });
  const session = sessionAt(client, projectId, held.sessionId);
  const headers = {
    authorization: `Bearer ${held.grant}`,
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
  };
  const slow = httpRequest(`${stack.url}/gateway/mcp`, { method: "POST", headers });
  const answered = once(slow, "response");
  slow.write(" ");
  await session.get();
  await session.command({ type: "interrupt" });
  const params = { name: "write_document", arguments: { path: "store/late", text: "Late" } };
  slow.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }));
  expect(await textOf((await answered)[0])).toMatch(/has been stopped|ends with its attempt/);
  await expect(client.documents.read({ projectId, path: "store/late" })).rejects.toMatchObject({ code: "not_found" });
  await held.end();
});

test("a change of roles is approved only by one who could make it, and others who may publish can deny it", async () => {
  const [session, releaser] = [await open(), await tokenWith(stack, project, ["releaser"])];
  const [[path, content] = []] = Object.entries(roleFiles({ releaser: { permissions: ["*"] } }));
  const request = await act(
    session,
    tool("write", { path, content }),
    tool("publish", { message: "More", enable: [] }),
  );
  await expect(answer(session, request, true, releaser.client)).rejects.toThrow("roles:write");
  await answer(session, request, false, releaser.client);
  expect(results()[1]).toContain("denied");
});

test("Claude Code's check is of the files as they are at its call", async () => {
  await project.commit({ ".work/agents/claude.json": agentFile(model, { kind: "claude-code" }) });
  const broken = "echo 'let a: number = null;' > .work/workflows/broken.ts";
  await act(
    await open("claude"),
    CLAUDE_CODE_TOOLS.shell(`mkdir -p .work/workflows; ${broken}`),
    tool("mcp__foldwork__check_draft"),
  );
  expect(results().at(-1)).toContain(".work/workflows/broken.ts:1");
});

test("a contained agent builds and tests, and neither it nor its code changes anything", async () => {
  const service = await startService((_, response) => void response.end());
  onTestFinished(service.stop);
  const reach = `export const reach = defineWorkflow(({ defineBoundary }) => ({
  documents: [{ path: "store/**", access: "write" }],
  steps: [defineBoundary({ run: async ({ now }: BoundaryContext<null>) => [
    (await now.documents.read({ path: "store/given" })).text,
    await now.documents.write({ path: "store/reached", text: "x" }).then(() => "wrote", () => "refused"),
    await fetch("${service.url}").then(({ ok }) => (ok ? "fetched" : "refused"), () => "refused"),
  ] })],
}));`;
  await client.documents.write({ projectId, path: "store/given", text: "read" });
  const tests = [false, true].map((withEffects) =>
    tool("test_workflow", { workflowName: "reach", input: null, withEffects }),
  );
  expect(await act(await open("contained"), write("reach", reach), ...tests, tool("publish"))).toBeUndefined();
  expect(JSON.parse(String(results()[1])).result).toEqual(["read", "refused", "refused"]);
  expect(results().slice(2)).toEqual([expect.stringContaining("contained"), expect.stringContaining("no such tool")]);
  expect(offered().join()).not.toMatch(/publish|pull_request|run_workflow|(write|delete)_document/);
  expect(service.received).toEqual([]);

  const session = await open();
  const request = await act(session, write("reach", reach), ...tests.slice(1));
  expect(request?.text).toMatch(/effects are real.*"reach": documents/s);
  await answer(session, request, true);
  expect(JSON.parse(String(results()[1])).result).toEqual(["read", "wrote", "fetched"]);
});

test("an agent that may publish is not asked, and holds no more than its sender", async () => {
  const note = { path: "store/own/note", text: "Quince jam" };
  const session = await open("trusted", (await tokenWith(stack, project, ["reader"])).client);
  const request = await act(
    session,
    ...[
      tool("write_document", note),
      tool("write_document", note),
      tool("write_document", { ...note, path: "store/other" }),
    ],
    ...[tool("read_document", { path: note.path }), tool("read_document", { path: "store/given" })],
    ...[tool("list_documents", { prefix: "store/" }), tool("search_documents", { query: "quince" })],
    ...[tool("delete_document", { path: note.path }), tool("delete_document", { path: note.path })],
    tool("list_workflows"),
  );
  expect(request).toBeUndefined();
  const expected = ['"version":1', '"version":1', "needs a role", "Quince jam", "no document", note.path, "Quince"];
  expect(results()).toEqual(
    [...expected, "is deleted", "no such document", "greet"].map((text) => expect.stringContaining(text)),
  );
  expect(results()[5]).not.toContain("store/given");
  expect(offered().join()).not.toMatch(/publish|draft|test_workflow|run_workflow/);
  expect((await audited(session)).map(({ details }) => details?.tool)).toEqual(["write_document", "delete_document"]);

  const before = await mainSha();
  const releaser = await open("trusted", (await tokenWith(stack, project, ["releaser"])).client);
  await act(releaser, write("greet", GREET('"Hi"')), tool("publish", { message: "Be brief", enable: ["greet"] }));
  expect([results()[1], await mainSha()]).toEqual([expect.stringContaining("which you do not hold"), before]);
});

test("one that may publish is asked before its test reaches a connection that it lacks or may not use freely", async () => {
  const listing = { sandboxing: "publish", connections: ["crm"] };
  await project.commit({
    ".work/agents/free.json": agentFile(model, listing),
    ".work/agents/limited.json": agentFile(model, { ...listing, toolPolicies: { crm: { tools: { remove: "deny" } } } }),
    ".work/workflows/sync.ts": IMPORTS + oneStep("sync", "return 1;").replace("steps:", 'connections: ["crm"], steps:'),
  });
  const sync = tool("test_workflow", { workflowName: "sync", withEffects: true });
  for (const slug of ["trusted", "limited"]) {
    const session = await open(slug);
    expect((await act(session, sync))?.text).toContain('connections ["crm"]');
    await session.command({ type: "interrupt" });
  }
  expect(await act(await open("free"), sync)).toBeUndefined();
  expect(JSON.parse(String(results()[0]))).toMatchObject({ status: "completed" });
});

test("a member's own connections need their consent before a workflow runs for them, and again if it is withdrawn", async () => {
  const member = await newMember(stack, { projects: [{ projectId, roles: ["writer"] }] });
  await connectionsOf(project).set("notes", keyed("https://notes.example.com", "the-project's-key"));
  await member.client.ownConnections.set({ projectId, name: "notes", credential: { key: "the-member's-key" } });
  const session = await open("tester", member.client);
  const consent = await act(session, tool("run_workflow", { workflowName: "greet", input: delivery("Own") }));
  expect(consent?.text).toContain("use your own credentials");
  await expect(answer(session, consent, true)).rejects.toThrow("Only the member");
  const approval = await answer(session, consent, true, member.client);
  await member.client.consents.withdraw({ projectId, agent: "tester" });
  await answer(session, await answer(session, approval, true), false, member.client);
  expect(results()).toEqual([expect.stringContaining("did not agree")]);
});

test("the seeded skill's examples build and run, and runs can be read", async () => {
  const skill = String(DEFAULT_SEEDS.skills["writing-workflows"]);
  const examples = Array.from(skill.matchAll(/```ts\n\/\/ (\S+)\n(.*?)```/gs), ([, path, content]) =>
    tool("write", { path, content }),
  );
  const run = (workflowName: string, input: object, more = {}) =>
    tool("test_workflow", { workflowName, input, ...more });
  const session = await open();
  await act(
    session,
    ...examples,
    run("quote", { seats: 2 }),
    run("squares", { count: 150 }),
    tool("list_runs", { workflow: "quote" }),
  );
  const [quote, squares, listed] = results()
    .slice(examples.length)
    .map((text) => JSON.parse(text));
  expect(quote.result).toEqual({ dollars: 18 });
  expect(squares.result.summary).toMatchObject({ succeeded: 149, skipped: 1 });
  expect(listed.items).toMatchObject([{ runId: quote.runId, isDraft: true }]);
  await act(session, tool("get_run", { runId: quote.runId }));
  expect(JSON.parse(String(results()[0]))).toEqual(quote);
  for (const named of `${skill} ${DEFAULT_SEEDS.standingPrompt}`.match(/\b(?!fail_|node_)[a-z]+(_[a-z]+)+\b/g) ?? [])
    expect(offered()).toContain(named);
});

test.each(PROTOCOLS)(
  "a client of protocol %s that calls again while it waits gets the one approval",
  async (protocol) => {
    const held = await holdAttempt(project, { dataDir: stack.dataDir, model: agent.model, agent: "tester" });
    const session = sessionAt(client, projectId, held.sessionId);
    const { call } = await connectMcp(`${stack.url}/gateway/mcp`, held.grant, protocol);
    const note = { path: `store/${protocol}`, text: "Once" };
    const first = call("write_document", note);
    const [request] = (await session.rested()).requests;
    const second = call("write_document", { text: note.text, path: note.path });
    expect(await first).toMatchObject(toolError("made again"));
    await session.command({ type: "respond", requestId: String(request?.id), response: { approved: true } });
    expect((await second).structuredContent).toMatchObject({ version: 1 });
    expect((await session.get()).requests).toHaveLength(1);
    await held.end();
    await expect(call("list_documents")).rejects.toThrow();
  },
);

test("foldwork chat shows an approval and takes its answer, which opens a pull request", async () => {
  const [github, user] = [await startGitHub(), newUser()];
  onTestFinished(() => user.leave().finally(github.stop));
  await connectionsOf(project).set("github", github.person("author", "acme"));
  await client.codeHost.publish({ projectId, repository: "author/tools" });
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const { at } = await open();
  const chat = (text: string) =>
    user.foldwork(["chat", "--project", projectId, "--session", at.sessionId, text], { env });
  agent.script(write("spare", oneStep("spare", "return 1;")), tool("open_pull_request", { title: "A spare" }));
  const { stderr } = await chat("Propose it");
  expect(stderr).toMatch(/\[approval\] Push checkpoint.*spare\.ts.*"A spare"/s);
  expect(await chat("yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("Push checkpoint") });
  expect((await chat(String(/yes req_\d+/.exec(stderr)))).code).toBe(0);
  const { sha } = await client.sessionChanges.diff(at);
  expect(JSON.parse(String(results()[1]))).toMatchObject({ title: "A spare", head: { commitSha: sha } });
});
