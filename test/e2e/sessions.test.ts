import { on, once } from "node:events";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, expect, inject, test } from "vitest";
import { WebSocket } from "ws";
import { FOLLOWERS_MAX_COUNT } from "../../core/limits.ts";
import { foldSession } from "../../core/sessions/fold.ts";
import type { SessionState } from "../../core/sessions/state.ts";
import { paginate } from "../../sdk/client/index.ts";
import { type MockModel, startModel } from "../support/model.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { agentFile, newSession, obeying, sessionAt, shell } from "../support/sessions.ts";
import { newProject, type TestProject } from "../support/stack.ts";

const server = inject("stack");
let project: TestProject;
let model: MockModel;

beforeAll(async () => {
  [project, model] = await Promise.all([newProject(server), startModel()]);
  await model.addTo(project.client, "sessions");
  await project.commit({
    ".work/agents/one.json": agentFile("sessions/first"),
    ".work/agents/two.json": agentFile("sessions/second"),
    ".work/agents/bold.json": agentFile("sessions/first", { sandboxing: "contained" }),
    ...roleFiles({
      guest: { agents: ["one"] },
      reader: { permissions: ["sessions:read"] },
      helper: { agents: ["one"], permissions: ["sessions:write"] },
    }),
  });
});
beforeEach(() => {
  model.script = obeying;
});
afterAll(() => model.stop());

const start = (client = project.client) => newSession(client, project.projectId, "one");
const lastRequest = () => JSON.stringify(model.requests.at(-1)?.json.messages);
const statusesOf = ({ turns }: SessionState) => turns.map(({ status }) => status);

/** The next reply stops after its first piece, until this is released. */
function holdNextReply() {
  const { promise: hold, resolve: release } = Promise.withResolvers<void>();
  const reached = new Promise<void>((resolve) => {
    model.script = () => {
      model.script = obeying;
      resolve();
      return { text: ["Thinking", " on"], hold };
    };
  });
  return { reached, release };
}

test("with no model, the first message says how to add one", async () => {
  const { token } = await project.client.organizations.create({ name: "Without models" });
  const { client, projectId } = await newProject({ ...server, token });
  const { turns, items } = await (await newSession(client, projectId, "default")).say("Hello");
  expect(turns).toMatchObject([{ status: "failed" }]);
  expect(items.at(-1)).toMatchObject({ type: "notice", text: expect.stringContaining("foldwork providers add") });
});

test("turns change files, and can be rolled back, forked and handed to another agent", async () => {
  const session = await start();
  await session.say(shell("echo apple > fruit"));
  const { turns, usage } = await session.say(shell("echo banana > fruit"));
  expect(turns).toMatchObject([
    { status: "completed", changedFiles: [{ path: "fruit", change: "added" }], usage: { inputTokens: 20 } },
    { status: "completed", checkpoint: { before: turns[0]?.checkpoint.after } },
  ]);
  expect(usage).toMatchObject({ inputTokens: 40, outputTokens: 20 });

  const { sessionId } = await session.command({ type: "fork" }, "fork");
  expect(await session.command({ type: "fork" }, "fork")).toMatchObject({ sessionId });
  await session.command({ type: "rollback", turnId: "turn_2" });
  expect(await session.file("fruit")).toBe("apple\n");
  const rolledBack = await session.say(shell("cat fruit"));
  expect(statusesOf(rolledBack)).toEqual(["completed", "rolled_back", "completed"]);
  expect(rolledBack.items.at(-1)?.text).toContain("apple");
  expect(lastRequest()).toContain("echo apple");
  expect(lastRequest()).not.toContain("banana");

  const fork = sessionAt(project.client, project.projectId, String(sessionId));
  expect((await fork.say(shell("cat fruit"))).items.at(-1)?.text).toContain("banana");
  expect(lastRequest()).toContain("echo banana");

  await session.command({ type: "switch", agent: "two" });
  await session.say("Who are you?");
  expect(model.requests.at(-1)?.json).toMatchObject({ model: "second", messages: [{ role: "user" }] });
  expect(lastRequest()).toContain("echo apple");
  expect(lastRequest()).not.toContain("banana");

  const items = await Array.fromAsync(paginate(project.client.sessions.items, { ...session.at, limit: 3 }));
  expect(items.reverse()).toEqual((await session.get()).items);
});

test("messages queue, steer and interrupt, and a question waits for its response", async () => {
  const session = await start();
  const first = holdNextReply();
  await session.send("first");
  await first.reached;
  await session.send("second");
  const third = await session.send("third");
  await session.command({ type: "interrupt", turnId: third.turnId });
  expect(await session.send("and this", "steer")).toMatchObject({ turnId: "turn_1" });
  await expect(session.command({ type: "rollback", turnId: "turn_1" })).rejects.toMatchObject({ code: "wrong_state" });
  first.release();
  expect(statusesOf(await session.rested()).slice(0, 3)).toEqual(["completed", "completed", "canceled"]);
  expect(lastRequest()).toContain("and this");
  expect(lastRequest()).not.toContain("third");

  const slow = holdNextReply();
  const { turnId = "" } = await session.send("slow");
  await slow.reached;
  await session.send('ask_user {"question":"Which color?"}', "interrupt");
  const asking = await session.rested();
  slow.release();
  expect(statusesOf(asking).slice(-2)).toEqual(["interrupted", "waiting"]);
  expect(asking.requests).toMatchObject([{ kind: "question", text: "Which color?", status: "pending" }]);
  await session.command({ type: "respond", requestId: String(asking.requests[0]?.id), response: { text: "Teal" } });
  expect((await session.rested()).items.at(-1)?.text).toContain("Teal");
  await session.command({ type: "retry", turnId });
  expect(statusesOf(await session.rested()).at(-1)).toBe("completed");
  expect(model.requests.at(-1)?.prompt).toBe("slow");
});

test("a client that follows by either way, and leaves after every event, folds to the server's state", async () => {
  const session = await start();
  const { projectId, sessionId } = session.at;
  const url = `${server.url.replace("http", "ws")}/api/projects/${projectId}/sessions/${sessionId}/events`;
  const socket = new WebSocket(url, { headers: { authorization: `Bearer ${server.token}` } });
  const isOver = (state?: SessionState) => Boolean(state?.turns[0]?.endedAt);
  async function staying() {
    let state: SessionState | undefined;
    for await (const [data] of on(socket, "message")) {
      state = foldSession(state, JSON.parse(data));
      if (isOver(state)) return state;
    }
  }
  async function leaving() {
    let state = await session.get();
    while (!isOver(state))
      for await (const event of await project.client.sessions.events({ ...session.at, after: state.sequence })) {
        if (event.type !== "end") state = foldSession(state, event);
        break;
      }
    return state;
  }
  const followers = [staying(), leaving()];
  const state = await session.say(shell("echo one; echo two"));
  expect(await Promise.all(followers)).toEqual([state, state]);
  socket.close();
  await expect(project.client.sessions.events({ ...session.at, after: 9999 })).rejects.toThrow("past this session's");
});

test("a socket that is closed gives its place back, though no event comes", async () => {
  const { projectId, sessionId } = (await start()).at;
  const url = `${server.url.replace("http", "ws")}/api/projects/${projectId}/sessions/${sessionId}/events`;
  async function visit() {
    const socket = new WebSocket(url, { headers: { authorization: `Bearer ${server.token}` } });
    const [data] = await once(socket, "message");
    socket.close();
    await once(socket, "close");
    return JSON.parse(data).type;
  }
  for (let count = 0; count <= FOLLOWERS_MAX_COUNT; count += 50)
    expect(await Promise.all(Array.from({ length: 50 }, visit))).toEqual(Array(50).fill("created"));
});

test("a command counts once, an attachment reaches the agent, and an archived session leaves the list", async () => {
  const { client, projectId } = project;
  const create = () => client.sessions.create({ projectId, agent: "one", idempotencyKey: "once" });
  const session = sessionAt(client, projectId, (await create()).id);
  expect(await create()).toMatchObject({ id: session.at.sessionId });
  const attachment = await client.sessions.attach({ ...session.at, name: "notes.txt", body: "Attached words" });
  expect(await text(await client.sessions.file({ ...session.at, name: attachment.file }))).toBe("Attached words");
  const send = { type: "send" as const, text: "Read this", attachments: [attachment] };
  const [receipt, again] = await Promise.all([session.command(send, "1"), session.command(send, "1")]);
  expect(again).toEqual(receipt);
  await expect(session.command({ ...send, text: "Other" }, "1")).rejects.toMatchObject({ code: "key_reused" });
  await expect(session.command({ ...send, attachments: [{ ...attachment, file: "no" }] })).rejects.toThrow("no file");
  await expect(session.command({ type: "retry" } as never)).rejects.toThrow("turnId");
  expect(statusesOf(await session.rested())).toEqual(["completed"]);
  expect(lastRequest()).toContain("notes.txt");

  const newest = async (status?: "archived") => (await client.sessions.list({ projectId, status, limit: 1 })).items[0];
  expect(await newest()).toMatchObject({ id: session.at.sessionId, title: "Read this" });
  await session.command({ type: "archive" });
  await expect(session.send("More")).rejects.toMatchObject({ code: "wrong_state" });
  expect((await newest())?.id).not.toBe(session.at.sessionId);
  expect(await newest("archived")).toMatchObject({ id: session.at.sessionId });
});

test("new sessions, forks and messages count against their caller's limits, and repeats and stops do not", async () => {
  const { projectId } = project;
  const { client, id: holderId, token } = await tokenWith(server, project, ["guest"]);
  await project.client.limits.set({ projectId, holderId, perDay: 3 });
  const create = () => client.sessions.create({ projectId, agent: "one", idempotencyKey: "first" });
  const session = sessionAt(client, projectId, (await create()).id);
  await session.command({ type: "fork" });
  const send = () => session.command({ type: "send", text: "Hello" }, "sent");
  await send();
  await Promise.all([create(), send(), session.command({ type: "interrupt" })]);
  for (const command of [
    { type: "send", text: "More" },
    { type: "retry", turnId: "turn_1" },
    { type: "fork" },
  ] as const)
    await expect(session.command(command)).rejects.toMatchObject({ code: "over_limit" });
  const { status, headers } = await fetch(`${server.url}/api/projects/${projectId}/sessions`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ agent: "one" }),
  });
  expect([status, Number(headers.get("retry-after")) > 0]).toEqual([429, true]);
});

test("only one who may change an agent's definition chooses another model for it", async () => {
  const { projectId } = project;
  const { client } = await tokenWith(server, project, ["guest"]);
  const other = { projectId, model: "sessions/second" };
  await expect(client.sessions.create({ ...other, agent: "one" })).rejects.toThrow("program:write");
  const { id: sessionId } = await client.sessions.create({ projectId, agent: "one" });
  const switching = { ...other, sessionId, commandId: "a", type: "switch" } as const;
  await expect(client.sessions.command(switching)).rejects.toThrow("program:write");
  await project.client.sessions.command(switching);
  await sessionAt(client, projectId, sessionId).say("Hello");
  expect(model.requests.at(-1)?.json.model).toBe("second");
});

test("nothing that a turn leaves outside the checkpoint meets another sender, or an agent that may do more", async () => {
  const guests = await start((await tokenWith(server, project, ["guest"])).client);
  const owners = sessionAt(project.client, project.projectId, guests.at.sessionId);
  const leave = shell("echo kept > kept; echo left > ~/left; setsid nohup sleep 987 > /dev/null 2>&1 &");
  const look = shell("cat kept ~/left 2> /dev/null; grep -as '98[7]' /proc/[0-9]*/cmdline | tr -d '\\0'; true");
  const foundBy = async (session: typeof owners) => {
    const { items, turns } = await session.say(look);
    expect(turns.at(-1)?.attempts).toMatchObject([{ status: "completed" }]);
    return items.at(-1)?.text.match(/kept|left|sleep987/g);
  };
  await guests.say(leave);
  expect(await foundBy(guests)).toEqual(["kept", "left", "sleep987"]);
  expect(await foundBy(owners)).toEqual(["kept"]);

  await owners.command({ type: "switch", agent: "bold" });
  await owners.say(leave);
  await project.commit({ ".work/agents/bold.json": agentFile("sessions/first", { sandboxing: "publish" }) });
  expect(await foundBy(owners)).toEqual(["kept"]);
});

test("a session is its starter's, and nobody gets more through one than they hold", async () => {
  const { projectId } = project;
  const holding = (role: string) => tokenWith(server, project, [role]);
  const [guest, reader, helper] = await Promise.all([holding("guest"), holding("reader"), holding("helper")]);
  const [owners, guests] = await Promise.all([start(), start(guest.client)]);
  const as = ({ client }: typeof guest, { at }: typeof owners) => sessionAt(client, projectId, at.sessionId);

  expect((await guest.client.sessions.list({ projectId })).items).toMatchObject([{ id: guests.at.sessionId }]);
  await expect(as(guest, owners).get()).rejects.toMatchObject({ code: "not_found" });
  await expect(newSession(guest.client, projectId, "two")).rejects.toMatchObject({ code: "not_found" });
  await expect(guests.command({ type: "switch", agent: "two" })).rejects.toMatchObject({ code: "forbidden" });
  expect(await as(reader, guests).get()).toMatchObject({ workspace: { reach: "empty" }, baseSha: null });
  await expect(as(reader, guests).send("Hello")).rejects.toMatchObject({ code: "forbidden" });
  await expect(as(helper, owners).send(shell("cat .work/*/*"))).rejects.toThrow("program:read");
  const { sessions, sessionChanges } = reader.client;
  for (const read of [sessions.get, sessions.items, sessions.events, sessionChanges.diff])
    await expect(read(owners.at)).rejects.toThrow("program:read");
  await expect(sessions.file({ ...owners.at, name: "any" })).rejects.toThrow("program:read");

  // Its first turn is under way and its second is queued when the token goes.
  const stream = await guest.client.sessions.events(guests.at);
  const held = holdNextReply();
  await guests.send("first");
  await guests.send("second");
  await held.reached;
  await project.client.tokens.delete({ projectId, tokenId: guest.id });
  held.release();
  const { turns } = await as(reader, guests).rested();
  expect(turns[1]).toMatchObject({ status: "failed", error: { message: expect.stringContaining("no longer") } });
  expect((await Array.fromAsync(stream)).at(-1)).toEqual({ type: "end", reason: "expired" });
});
