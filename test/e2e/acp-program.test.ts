// The kind `acp`, with a program that lives in the project.
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { newAgent, type TestAgent, type TestSession } from "../support/conversation.ts";

let agent: TestAgent;
let session: TestSession;

beforeAll(async () => {
  const files = {
    "tiny.mjs": readFileSync("test/support/tiny-acp.mjs", "utf8"),
    ".work/agents/tester.md": "Speak like a sailor.",
  };
  agent = await newAgent(inject("stack"), "anthropic", { kind: "acp", acp: { command: ["node", "tiny.mjs"] } }, files);
  session = await agent.open();
});
afterAll(() => agent.stop());

function run(order: string, message = "Go ahead") {
  agent.script({ text: order });
  return session.say(message);
}

test("it reaches its model through the gateway, hears its persona once, and edits without asking", async () => {
  expect(await run("write new.txt", "The first message")).toMatchObject({
    status: "completed",
    usage: { outputTokens: 5 },
    changedFiles: [{ path: "new.txt", change: "added" }],
    items: [
      {},
      { type: "file_change", title: "new.txt", status: "completed", text: expect.stringContaining("+written") },
    ],
  });
  expect(agent.heard().prompt).toMatch(/Speak like a sailor.*The first message/s);
  expect((await run("plan Sail")).items).toMatchObject([{}, { type: "plan", text: "- [x] Sail" }]);
  expect(agent.heard().prompt).toBe("Go ahead");
});

test("it inherits none of the daemon's own variables", async () => {
  const names = (await run("environment")).items[1]?.text.split(" ");
  expect(names).toEqual(expect.arrayContaining(["PATH", "HOME", "ANTHROPIC_BASE_URL", "FOLDWORK_STATE"]));
  expect(names?.filter((name) => /^FOLDWORK_(?!MODEL|STATE|PROGRAM)/.test(name))).toEqual([]);
});

test("3 MB of output is cut in the log, and whole in a file", async () => {
  const { status, items } = await run("flood 3");
  expect([status, items[1]]).toMatchObject(["completed", { type: "command", status: "completed" }]);
  const whole = await agent.project.client.sessions.file({ ...session.ids, name: items[1]?.file as string });
  expect((await text(whole)).length).toBe(3e6);
});

test("a crash fails the turn with the program's last words, and the next turn resumes", async () => {
  expect(await run("crash Overboard")).toMatchObject({
    status: "failed",
    error: { message: expect.stringMatching(/"node tiny.mjs" failed: It ended with exit code 7.*Overboard/s) },
  });
  expect((await run("Aboard")).items).toMatchObject([{}, { type: "assistant_message", text: "Aboard" }]);
  expect(agent.heard()).toMatchObject({ prompt: "Go ahead", body: expect.stringContaining("The first message") });
});

test("one that ignores a cancel is ended, and a steering message that it cannot take becomes a turn", async () => {
  agent.script({ text: "hang" });
  await session.command({ type: "send", text: "Hang on" });
  await expect.poll(async () => (await session.items()).at(-1)?.text).toBe("Hanging");
  await session.command({ type: "send", text: "Turn about", dispatch: "steer" });
  await session.command({ type: "interrupt" });
  await session.settled();
  const { turns } = await agent.project.client.sessions.get(session.ids);
  expect(turns.slice(-2)).toMatchObject([{ status: "interrupted" }, { status: "completed" }]);
  expect(agent.heard().prompt).toBe("Turn about");
});

test("one that cannot resume gets the hand-off, and its instructions again", async () => {
  await run("forget");
  await session.command({ type: "switch", effort: "low" });
  agent.script({ status: 400 });
  expect((await session.say("This one fails before it is heard")).status).toBe("failed");
  const { items } = await run("Hello");
  expect(items[1]).toMatchObject({ type: "notice", text: expect.stringContaining("could not resume") });
  expect(agent.heard().prompt).toMatch(/like a sailor.*taking over.*The first message/s);
});
