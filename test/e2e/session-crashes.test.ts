import { afterAll, beforeAll, expect, test } from "vitest";
import { type MockModel, startModel } from "../support/model.ts";
import { agentFile, newSession, obeying, shell } from "../support/sessions.ts";
import { killAll, newProject, startStack, type TestStack } from "../support/stack.ts";

let stack: TestStack;
let model: MockModel;
let session: Awaited<ReturnType<typeof newSession>>;

beforeAll(async () => {
  [stack, model] = await Promise.all([startStack(), startModel(obeying)]);
  const { client, projectId, commit } = await newProject(stack);
  await model.addTo(client, "mock");
  await commit({ ".work/agents/one.json": agentFile("mock/model") });
  session = await newSession(client, projectId, "one");
  await session.say(shell("echo from-the-first-turn > kept"));
});
afterAll(async () => {
  model.stop();
  await stack.stop();
});

async function expectItGoesOn() {
  model.script = obeying;
  const { turns, items } = await session.say(shell("cat kept"));
  expect(turns.at(-1)).toMatchObject({ status: "completed", attempts: [{ status: "completed" }] });
  expect(items.at(-1)?.text).toContain("from-the-first-turn");
  expect(JSON.stringify(model.requests.at(-1)?.json.messages)).toContain("echo from-the-first-turn > kept");
}

test("a sandbox killed in mid-turn gives a lost attempt, an uncertain call and one continuation", async () => {
  const commands = ["echo saved > earlier", "echo begun; sleep 600"];
  model.script = ({ prompt, toolResults }) => {
    const command = prompt.includes("was lost") ? undefined : commands[toolResults.length];
    return command ? { toolCalls: [{ name: "shell", input: { command } }] } : "Going on.";
  };
  await session.send("Do two things");
  await expect.poll(() => stack.processes("sleep 600").length).toBeGreaterThan(0);
  await expect.poll(async () => (await session.get()).items.at(-1)?.title).toBe(commands[1]);
  killAll(stack.processes("daemon.js"));

  const { turns, items } = await session.rested();
  expect(turns[1]).toMatchObject({
    status: "completed",
    attempts: [{ status: "lost" }, { status: "completed" }],
    changedFiles: [{ path: "earlier" }],
  });
  expect(items.filter(({ title }) => title === commands[1])).toMatchObject([{ status: "uncertain" }]);
  expect(model.requests.at(-1)?.prompt).toMatch(/uncertain.*sleep 600/s);
  expect(await session.file("earlier")).toBe("saved\n");
  await expectItGoesOn();
});

test("the whole stack killed between turns loses nothing", async () => {
  const before = await session.get();
  await stack.kill();
  await stack.restart();
  expect(await session.get()).toEqual(before);
  await expectItGoesOn();
});

test("a subagent that was at work when the whole stack was killed reports once", async () => {
  const task = shell("test -e begun || { touch begun; sleep 601; }");
  const inbound = async () => (await session.get()).items.filter(({ type }) => type === "inbound_message");
  await session.say(`start_subagent ${JSON.stringify({ name: "survivor", task })}`);
  await expect.poll(() => stack.processes("sleep 601").length).toBeGreaterThan(0);
  model.script = () => "Still here.";
  await stack.kill();
  await stack.restart();
  await expect.poll(inbound).toHaveLength(1);
  const { turns, subagents } = await session.rested();
  expect(await inbound()).toMatchObject([{ text: expect.stringContaining("Still here."), turnId: turns.at(-1)?.id }]);
  expect(subagents).toMatchObject([{ name: "survivor", activity: "idle" }]);
  await expectItGoesOn();
});

test("a closed socket is not a lost sandbox", async () => {
  await session.send(shell("sleep 2.01; echo once >> counted"));
  await expect.poll(() => stack.processes("sleep 2.01").length, { interval: 10 }).toBeGreaterThan(0);
  killAll(stack.processes("workerd serve"));
  await expect.poll(() => session.rested().catch(() => undefined)).toBeDefined();
  expect((await session.get()).turns.at(-1)).toMatchObject({
    status: "completed",
    attempts: [{ status: "completed" }],
  });
  expect(await session.file("counted")).toBe("once\n");
});

test("a call that waits for an approval outlasts the Worker, and is made once", async () => {
  const { requests } = await session.say('write_document {"path":"store/note","text":"Kept"}');
  killAll(stack.processes("workerd serve"));
  await expect.poll(() => session.get().catch(() => undefined)).toBeDefined();
  await session.command({ type: "respond", requestId: String(requests[0]?.id), response: { approved: true } });
  expect(await session.rested()).toMatchObject({ requests: [{ status: "resolved" }] });
  expect(model.requests.at(-1)?.toolResults).toEqual([expect.stringContaining('"version":1')]);
});

test("an idle session gives its sandbox back, and the next message brings all back", async () => {
  await expect.poll(() => stack.processes("daemon.js"), { interval: 500 }).toEqual([]);
  await expectItGoesOn();
});

test("a run waits for a turn through a kill of the whole stack, and its message is sent once", async () => {
  const project = await newProject(stack);
  await project.deploy(
    `export const asks = defineWorkflow(({ defineFlow }) => ({ agents: ["default"], steps: [defineFlow({ run: async ({ now, waitFor }) => {
      await now.host.sessions.deliver({ content: "Take your time " + Math.random(), signal: "done" });
      return (await waitFor("answer", { signal: "done" })).value;
    } })] }));`,
  );
  model.script = () => new Promise(() => {});
  const { id: runId } = await project.start("asks");
  await expect.poll(async () => (await project.get(runId)).status).toBe("waiting");
  await stack.kill();
  model.script = () => "At last.";
  await stack.restart();
  expect((await project.ended(runId)).result).toMatchObject({
    turnId: "turn_1",
    status: "completed",
    text: "At last.",
  });
  const { items } = await project.client.sessions.list({ projectId: project.projectId });
  expect(items).toMatchObject([{ activity: expect.any(String), source: { runId } }]);
  expect(
    (await project.client.sessions.get({ projectId: project.projectId, sessionId: String(items[0]?.id) })).turnCount,
  ).toBe(1);
});

test("an approval that outlasts its sandbox lets the next attempt publish that checkpoint", async () => {
  const publish = { name: "publish", input: { message: "Keep it", enable: [] } };
  model.script = ({ toolResults }) => (toolResults.length === 0 ? { toolCalls: [publish] } : toolResults.join());
  const request = (await session.say("Publish")).requests.at(-1);
  expect(request).toMatchObject({ status: "pending", call: { tool: "publish" } });
  killAll(stack.processes("daemon.js"));
  await expect.poll(async () => (await session.get()).turns.at(-1)?.attempts).toMatchObject([{ status: "lost" }]);
  await session.command({ type: "respond", requestId: String(request?.id), response: { approved: true } });
  const { requests, items, turns } = await session.rested();
  expect(requests.at(-1)?.id).toBe(request?.id);
  expect(JSON.parse(String(items.at(-1)?.text)).commitSha).toBe(turns.at(-1)?.checkpoint.after);
});
