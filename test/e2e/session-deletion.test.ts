import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from "vitest";
import { paginate } from "../../sdk/client/index.ts";
import { type MockModel, startModel } from "../support/model.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { agentFile, newSession, obeying, sessionAt, shell } from "../support/sessions.ts";
import { newProject, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const DAY_MS = 86_400_000;
const GONE = { code: "not_found" };

const server = inject("stack");
let project: TestProject;
let model: MockModel;

beforeAll(async () => {
  [project, model] = await Promise.all([newProject(server), startModel(obeying)]);
  await model.addTo(project.client, "deletion");
  await project.commit({
    ".work/agents/one.json": agentFile("deletion/model"),
    ...roleFiles({ guest: { agents: ["one"] }, reader: { permissions: ["sessions:read"] } }),
  });
});
afterAll(() => model.stop());

test("a session is deleted in mid-turn, and its fork, its branch and its usage stay", async () => {
  const { client, projectId } = project;
  const session = await newSession(client, projectId, "one");
  const { file } = await client.sessions.attach({ ...session.at, name: "notes.txt", body: "Attached" });
  await session.say(shell("echo apple > fruit"));
  const fork = sessionAt(client, projectId, String((await session.command({ type: "fork" })).sessionId));
  await session.say('ask_user {"question":"Go on?"}');
  const stream = await client.sessions.events(session.at);
  const usage = await client.modelUsage.ofProject({ projectId });

  const user = newUser();
  onTestFinished(user.leave);
  const env = { FOLDWORK_URL: server.url, FOLDWORK_TOKEN: server.token };
  const deleted = await user.foldwork(["sessions", "delete", session.at.sessionId, "--project", projectId], { env });
  expect(deleted).toMatchObject({ code: 0, stderr: "" });
  expect((await Array.fromAsync(stream)).at(-1)).toEqual({ type: "end", reason: "interrupted" });
  for (const call of [session.get, () => session.send("Hello"), () => client.sessions.delete(session.at)])
    await expect(call()).rejects.toMatchObject(GONE);
  expect((await client.sessions.list({ projectId })).items).toMatchObject([{ id: fork.at.sessionId }]);
  expect(await client.modelUsage.ofProject({ projectId })).toEqual(usage);
  expect(await session.file("fruit")).toBe("apple\n");
  expect((await fork.say(shell("cat fruit"))).items.at(-1)?.text).toContain("apple");
  expect(JSON.stringify(model.requests.at(-1)?.json.messages)).toContain("echo apple");
  expect(await text(await client.sessions.file({ ...fork.at, name: file }))).toBe("Attached");
});

test("only its starter or a writer deletes one, and its key then makes a session with nothing of the first", async () => {
  const { projectId } = project;
  const [{ client, id }, other, reader] = await Promise.all([
    tokenWith(server, project, ["guest"]),
    tokenWith(server, project, ["guest"]),
    tokenWith(server, project, ["reader"]),
  ]);
  const create = async () =>
    sessionAt(client, projectId, (await client.sessions.create({ projectId, agent: "one", idempotencyKey: "a" })).id);
  const first = await create();
  const { file } = await client.sessions.attach({ ...first.at, name: "notes.txt", body: "Attached" });
  await first.say(shell("echo secret | tee old ~/old"));
  await expect(other.client.sessions.delete(first.at)).rejects.toMatchObject(GONE);
  await expect(reader.client.sessions.delete(first.at)).rejects.toMatchObject({ code: "forbidden" });
  await client.sessions.delete(first.at);
  const { items } = await project.client.audit.ofProject({ projectId, action: "session.deleted" });
  expect(items[0]).toMatchObject({ target: first.at.sessionId, actor: { id } });

  const second = await create();
  expect(second.at).toEqual(first.at);
  await expect(client.sessions.file({ ...second.at, name: file })).rejects.toMatchObject(GONE);
  const { turns } = await second.say(shell("cat old ~/old; touch new"));
  expect(turns).toMatchObject([{ status: "completed", changedFiles: [{ path: "new" }] }]);
  expect(JSON.stringify(model.requests.at(-1)?.json.messages)).not.toContain("secret");
});

test("retention deletes what has been archived for long enough, and a list goes on past a deleted entry", async () => {
  const { id: organizationId, token } = await project.client.organizations.create({ name: "Forgetful" });
  await project.client.policies.set({ organizationId, retentionDays: 10 });
  const { client, projectId } = await newProject({ ...server, token });
  const start = () => newSession(client, projectId, "default");
  const [archived, restored] = await Promise.all([start(), start(), start()]);
  for (const session of [archived, restored]) await session.command({ type: "archive" });
  await restored.command({ type: "archive", isArchived: false });
  const archivedAfter = async (days: number) => {
    const asOf = new Date(Date.now() + days * DAY_MS).toISOString();
    expect(await project.client.retention.sweep({ organizationId, asOf })).toMatchObject({ failures: [] });
    return (await client.sessions.list({ projectId, status: "archived" })).items.length;
  };
  expect([await archivedAfter(9), await archivedAfter(11)]).toEqual([1, 0]);
  await expect(archived.get()).rejects.toMatchObject(GONE);

  const deleted = [];
  for await (const { id: sessionId } of paginate(client.sessions.list, { projectId, limit: 1 }))
    deleted.push(await client.sessions.delete({ projectId, sessionId }));
  expect(deleted).toHaveLength(2);
});
