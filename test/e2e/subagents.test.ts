import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { familyActivityOf, type SessionState } from "../../core/sessions/state.ts";
import { storedGrant } from "../support/grants.ts";
import { connectMcp } from "../support/mcp.ts";
import { type MockModel, type ModelReply, type ModelRequest, startModel } from "../support/model.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { agentFile, newSession, sessionAt, shell } from "../support/sessions.ts";
import { newProject, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const server = inject("stack");
const user = newUser();
let project: TestProject;
let model: MockModel;

/** Each line of a message may be a tool's name and its input. The last reply repeats their results. */
function obeyingLines({ prompt, toolResults }: ModelRequest): ModelReply {
  const [, name, input] = [...prompt.matchAll(/^(\w+) (\{.*\})$/gm)][toolResults.length] ?? [];
  const usage = { input: 10_000, output: 0 };
  if (name && input) return { toolCalls: [{ name, input: JSON.parse(input) }], usage };
  return { text: `Done. ${toolResults.join("\n")}`, usage };
}

beforeAll(async () => {
  [project, model] = await Promise.all([newProject(server), startModel(obeyingLines)]);
  await model.addTo(project.client, "family");
  const delegation = { agents: ["bold"], models: ["family/small"] };
  await project.commit({
    ".work/agents/one.json": agentFile("family/claude-haiku-4-5"),
    ".work/agents/strict.json": agentFile("family/large", { sandboxing: "contained", delegation }),
    ".work/agents/bold.json": agentFile("family/large", { sandboxing: "publish" }),
    ".work/agents/thrifty.json": agentFile("family/claude-haiku-4-5", { budgetUsd: 0.025 }),
    "notes.txt": "one\ntwo\nthree\nfour\nfive\n",
    ...roleFiles({ guest: { agents: ["one"] } }),
  });
});
afterAll(() => Promise.all([model.stop(), user.leave()]));

type Session = ReturnType<typeof sessionAt>;
const open = (agent = "one", client = project.client) => newSession(client, project.projectId, agent);
const call = (name: string, input: object = {}) => `${name} ${JSON.stringify(input)}`;
const start = (name: string, task: string, more = {}) => call("start_subagent", { name, task, ...more });
const childOf = async (parent: Session) =>
  sessionAt(project.client, project.projectId, String((await parent.get()).subagents.at(-1)?.id));
const resultsOf = ({ items }: SessionState, tool: string) =>
  items.filter(({ title }) => title === tool).map(({ text }) => text);
const reportsOf = ({ items }: SessionState) => items.filter(({ type }) => type === "inbound_message");

async function familyIs(session: Session, activity = "idle") {
  await expect.poll(async () => familyActivityOf(await session.get())).toBe(activity);
  return session.get();
}
const sayAll = (session: Session, ...lines: string[]) => session.send(lines.join("\n")).then(() => familyIs(session));

test("a subagent begins with its parent's files, reports into its turn, and has its changes merged", async () => {
  const parent = await open();
  const task = shell("sed -i s/five/child/ notes.txt; cat draft > copy; rm draft");
  const state = await sayAll(
    parent,
    shell("echo unmerged > draft"),
    start("writer", task),
    start("writer", task),
    start("writer", "Something else"),
    shell("sed -i s/one/parent/ notes.txt"),
    call("wait_for_subagents"),
  );
  const child = await childOf(parent);
  const { sessionId: id } = child.at;
  const started = expect.stringContaining(id);
  expect(resultsOf(state, "start_subagent")).toEqual([started, started, expect.stringContaining("another name")]);
  expect(state.items.filter(({ type }) => type === "subagent")).toMatchObject([{ sessionId: id, text: task }]);
  expect(reportsOf(state)).toMatchObject([{ sessionId: id, text: expect.stringContaining("copy, draft, notes.txt") }]);
  expect(model.requests.filter(({ prompt }) => /^Your subagent writer.*\n> Its turn ended/.test(prompt))).toHaveLength(
    1,
  );
  expect(await child.get()).toMatchObject({ parentId: state.id, turnCount: 1, usage: state.subagentUsage });
  expect(state.subagentUsage.costUsd).toBeCloseTo(0.02);
  const listed = await project.client.sessions.list({ projectId: project.projectId, parentId: state.id });
  expect(listed.items).toMatchObject([{ id, parentId: state.id }]);

  await parent.say(shell("sed -i s/one/parent/ notes.txt"));
  const [changes] = resultsOf(await parent.say(call("subagent_changes", { subagent: "writer" })), "subagent_changes");
  await parent.say(shell(String(changes?.split("\n").at(-1))));
  expect(await parent.file("notes.txt")).toBe("parent\ntwo\nthree\nfour\nchild\n");
  expect(await parent.file("copy")).toBe("unmerged\n");
  await expect(parent.file("draft")).rejects.toMatchObject({ code: "not_found" });

  const resultSchema = { type: "object", properties: { count: { type: "number" } }, required: ["count"] };
  const text = call("submit_result", { count: 7 });
  const after = await sayAll(parent, call("message_subagent", { subagent: id, text, resultSchema }));
  expect(reportsOf(after)[1]?.text).toContain('Its result: {"count":7}');
});

test("a read-only subagent is offered nothing that changes anything, and neither is its fork", async () => {
  const parent = await open();
  await sayAll(parent, start("reviewer", call("read", { path: "notes.txt" }), { readOnly: true }));
  const child = await childOf(parent);
  const fork = sessionAt(project.client, project.projectId, String((await child.command({ type: "fork" })).sessionId));
  await fork.command({ type: "switch", agent: "bold" });
  const { turns } = await fork.say(call("write", { path: "notes.txt", content: "" }));
  const offered = model.requests.at(-1)?.json.tools.map(({ name }: { name: string }) => name);
  expect(offered).toContain("read");
  for (const name of ["write", "edit", "shell", "start_subagent"]) expect(offered).not.toContain(name);
  expect(turns).toMatchObject([{ status: "completed", changedFiles: [] }]);
  expect(reportsOf(await parent.get())).toMatchObject([{ text: expect.stringContaining("three") }]);
  await expect(child.file("notes.txt")).rejects.toMatchObject({ code: "not_found" });
});

test("delegation limits the agent and the model, also for a subagent's own", async () => {
  const parent = await open("strict");
  const state = await sayAll(
    parent,
    start("copy", "Work", { agent: "strict" }),
    start("costly", "Work", { model: "family/large" }),
    start("allowed", start("deeper", "Work", { model: "family/large" })),
  );
  const [copy, costly] = resultsOf(state, "start_subagent");
  expect([copy, costly]).toEqual([expect.stringContaining("agents: bold"), expect.stringContaining("family/small")]);
  const child = await (await childOf(parent)).get();
  expect(child).toMatchObject({ agent: "bold", model: "family/small", subagents: [] });
  expect(resultsOf(child, "start_subagent")).toEqual([expect.stringContaining("family/small")]);
});

test("a subagent is as contained as its parent has become, whoever sends to it, switches it or forks it", async () => {
  const mayPublish = async (session: Session) => {
    const text = `Report for ${randomUUID()}`;
    await session.say(text);
    const request = model.requests.find(({ prompt }) => prompt.endsWith(text));
    return request?.json.tools.some(({ name }: { name: string }) => name === "publish");
  };
  const parent = await open("bold");
  await sayAll(parent, start("copy", "Work"));
  const child = await childOf(parent);
  expect(await mayPublish(child)).toBe(true);
  await parent.command({ type: "switch", agent: "strict" });
  await child.command({ type: "switch", agent: "one" });
  expect(await mayPublish(child)).toBe(false);
  const { sessionId } = await child.command({ type: "fork" });
  expect(await mayPublish(sessionAt(project.client, project.projectId, String(sessionId)))).toBe(false);
});

test("a guest's agent chooses no other model, and sees only the guest's sessions", async () => {
  const others = await open();
  const { client } = await tokenWith(server, project, ["guest"]);
  const [own, session] = [await open("one", client), await open("one", client)];
  await own.say("The word is heron");
  const state = await sayAll(
    session,
    start("costly", "Work", { model: "family/large" }),
    call("list_sessions"),
    ...[own, others].map(({ at: { sessionId } }) => call("read_session", { sessionId })),
  );
  expect(resultsOf(state, "start_subagent")).toEqual([expect.stringContaining("program:write")]);
  expect(JSON.parse(String(resultsOf(state, "list_sessions"))).sessions).toMatchObject([{ id: own.at.sessionId }]);
  expect(resultsOf(state, "read_session")).toEqual([
    expect.stringContaining("The word is heron"),
    expect.stringContaining("There is no session"),
  ]);
});

test("a family has its root's budget, and goes on when that cap is raised", async () => {
  const parent = await open("thrifty");
  await parent.send(start("spender", [call("list_sessions"), call("list_sessions")].join("\n")));
  await expect.poll(async () => (await parent.get()).subagents[0]?.activity).toBe("waiting");
  const child = await childOf(parent);
  expect((await child.get()).usage.costUsd).toBeLessThan(0.025);
  await project.client.spendingCaps.setOfSession({ ...child.at, capUsd: 100 });
  expect(reportsOf(await familyIs(parent)).at(-1)?.text).toContain("completed");
});

test("a parent interrupts a subagent, whose question then expires", async () => {
  const parent = await open();
  await parent.send(start("stuck", call("ask_user", { question: "Which?" })));
  await expect.poll(async () => (await parent.get()).subagents[0]?.activity).toBe("waiting");
  await sayAll(parent, call("interrupt_subagent", { subagent: "stuck" }));
  const { turns, requests } = await (await childOf(parent)).get();
  expect([turns, requests]).toMatchObject([[{ status: "interrupted" }], [{ status: "expired" }]]);
});

test("the gateway refuses a read-only subagent's push and its writing tools", async () => {
  const parent = await open("bold");
  await parent.send(start("reviewer", call("ask_user", { question: "Which?" }), { readOnly: true }));
  await expect.poll(async () => (await parent.get()).subagents[0]?.activity).toBe("waiting");
  const grant = storedGrant(server.dataDir, (await childOf(parent)).at.sessionId);
  const { call: callTool } = await connectMcp(`${server.url}/gateway/mcp`, grant);
  expect((await callTool("list_documents")).isError).toBeFalsy();
  for (const name of ["write_document", "check_draft", "start_subagent"])
    await expect(callTool(name)).rejects.toThrow("has no tool");
  const statusOf = async (service: string) => {
    const headers = { authorization: `Bearer ${grant}` };
    return (await fetch(`${server.url}/gateway/git/info/refs?service=${service}`, { headers })).status;
  };
  expect([await statusOf("git-upload-pack"), await statusOf("git-receive-pack")]).toEqual([200, 403]);
  await parent.command({ type: "archive" });
});

test("a subagent that is deleted lets its parent rest, and a parent takes the others with it", async () => {
  const parent = await open();
  await parent.send([start("done", "Work"), start("stuck", call("ask_user", { question: "Which?" }))].join("\n"));
  await expect.poll(async () => (await parent.get()).subagents.map((one) => one.activity)).toEqual(["idle", "waiting"]);
  await project.client.sessions.delete((await childOf(parent)).at);
  const { id: parentId, subagents } = await familyIs(parent);
  expect(subagents).toMatchObject([{ isArchived: false }, { isArchived: true, requests: [] }]);
  await project.client.sessions.delete(parent.at);
  expect((await project.client.sessions.list({ projectId: project.projectId, parentId })).items).toEqual([]);
});

test("the command line shows a subagent's question, and what archiving would stop", async () => {
  const env = { FOLDWORK_URL: server.url, FOLDWORK_TOKEN: server.token };
  const foldwork = (...args: string[]) => user.begin([...args, "--project", project.projectId], { env }).ended;
  const task = start("inner", call("ask_user", { question: "Which?" }));
  const { stderr } = await foldwork("chat", "--agent", "one", start("outer", task));
  const parent = sessionAt(project.client, project.projectId, String(/ses_\w+/.exec(stderr)));
  const { items } = await project.client.sessions.subagents(parent.at);
  expect(items).toMatchObject([{ name: "outer" }, { name: "inner", activity: "waiting" }]);
  expect(stderr).toMatch(/\[subagent\] outer.*From the subagent inner: Which\?/s);
  expect(stderr).toContain(`foldwork chat --session ${items[1]?.id} ANSWER`);
  const { stdout } = await foldwork("sessions", "archive", parent.at.sessionId, "--dry-run");
  expect(stdout).toMatch(/outer.*inner.*waiting.*Which\?/s);
  expect((await parent.get()).isArchived).toBe(false);

  await foldwork("sessions", "archive", parent.at.sessionId);
  await familyIs(parent);
  const inner = await sessionAt(project.client, project.projectId, String(items[1]?.id)).get();
  expect(inner).toMatchObject({ isArchived: true, turns: [{ status: "interrupted" }] });
  const alone = sessionAt(project.client, project.projectId, inner.id).command({ type: "archive", isArchived: false });
  await expect(alone).rejects.toThrow("Take that back first");
});
