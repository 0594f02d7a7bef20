// The real Claude Code, beyond the contract that every harness keeps.
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from "vitest";
import { machineProgramsFolder } from "../../cli/harnesses/install.ts";
import { openAcp } from "../../containers/agent/acp/agent.ts";
import { claudeCode } from "../../containers/agent/acp/profiles/claude-code.ts";
import type { TurnHost } from "../../containers/agent/harness.ts";
import type { Agent } from "../../core/agents/definition.ts";
import { CLAUDE_CODE_TOOLS, newAgent, type TestAgent, type TestSession } from "../support/conversation.ts";
import { agentFile, sessionAt } from "../support/sessions.ts";

const stack = inject("stack");
const { shell } = CLAUDE_CODE_TOOLS;
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

let agent: TestAgent;
let session: TestSession;

beforeAll(async () => {
  const files = {
    ".work/agents/tester.md": "Speak like a sailor.",
    "CLAUDE.md": "Indent with tabs. @AGENTS.md",
    "AGENTS.md": "Never use semicolons.",
    ".claude/skills/knots/SKILL.md": "---\nname: knots\ndescription: Ties a bowline\n---\nLoop it.",
  };
  agent = await newAgent(stack, "anthropic", { kind: "claude-code", effort: "low" }, files, "claude-opus-4-6");
  session = await agent.open();
});
afterAll(() => agent.stop());

const toolCallsHeard = () =>
  JSON.stringify(agent.heard().json.messages.filter(({ role }: { role: string }) => role === "assistant"));

test("it is given its model, effort, persona, attachments and the repository's guidance", async () => {
  const body = Buffer.from(PIXEL, "base64");
  const image = await agent.project.client.sessions.attach({
    ...session.ids,
    name: "a.png",
    contentType: "image/png",
    body,
  });
  const task = { name: "TaskCreate", input: { subject: "Hoist the sail", description: "All of it" } };
  agent.script(task, { reasoning: "A calm sea", text: ["A", "hoy"] });
  const { items } = await session.say("The first message", { attachments: [image] });
  expect(items.slice(1)).toMatchObject([
    { type: "plan", text: "- [ ] Hoist the sail" },
    { type: "reasoning", text: "A calm sea", status: "completed" },
    { type: "assistant_message", text: "Ahoy", status: "completed" },
  ]);
  const { json, body: heard } = agent.heard();
  expect(json).toMatchObject({ model: "claude-opus-4-6", output_config: { effort: "low" } });
  expect(JSON.stringify(json.system)).toContain("Speak like a sailor.");
  for (const part of ["Indent with tabs", "Never use semicolons", "Ties a bowline", '"type":"image"'])
    expect(heard).toContain(part);
  expect(heard).not.toContain('"name":"AskUserQuestion"');
  // None for a title.
  expect(agent.model.requests).toHaveLength(2);
});

test("a steering message joins the turn", async () => {
  agent.script();
  agent.model.script = ({ body }) => (body.includes("No, south") ? "Turned." : { toolCalls: [shell("true")] });
  await session.command({ type: "send", text: "Sail north" });
  await expect.poll(() => agent.model.requests).not.toEqual([]);
  await session.command({ type: "send", text: "No, south", dispatch: "steer" });
  const { status, items } = await session.settled();
  expect(status).toBe("completed");
  expect(items.filter(({ type }) => type === "user_message")).toMatchObject([
    { text: "Sail north" },
    { text: "No, south" },
  ]);
});

test("3 MB of output breaks nothing", async () => {
  agent.script(shell("yes | head -c 3000000"));
  const { status, items } = await session.say("Look around");
  expect([status, items.find(({ type }) => type === "command")]).toMatchObject([
    "completed",
    { status: "completed", text: expect.stringMatching(/^y\ny/) },
  ]);
});

test("a provider's 429 and 500 are tried again, and a 401 names the cause", async () => {
  agent.script({ status: 429, headers: { "retry-after": "0" } }, { status: 500 });
  expect((await session.say("Try")).items.at(-1)).toMatchObject({ type: "assistant_message", text: "Done." });
  agent.model.script = () => ({ status: 401 });
  expect(await session.say("Try again")).toMatchObject({
    status: "failed",
    error: { message: expect.stringMatching(/Authentication.*Check the key of the provider "mock-/s) },
  });
});

test("a spending cap suspends the turn, and raising it goes on", async () => {
  const { client, projectId } = agent.project;
  await client.spendingCaps.setOfProject({ projectId, capUsd: 1 });
  agent.script({ toolCalls: [shell("echo dear > dear.txt")], usage: { output: 100_000 } });
  expect(await session.say("Spend it")).toMatchObject({ status: "waiting", waitingFor: "cap" });
  await expect.poll(async () => (await session.settled()).attempts).toMatchObject([{ status: "suspended" }]);
  await client.spendingCaps.setOfProject({ projectId, capUsd: null });
  await expect.poll(session.settled).toMatchObject({ status: "completed", changedFiles: [{ path: "dear.txt" }] });
  expect(toolCallsHeard()).toContain("echo dear");
});

test("a fork has its conversation, and hears a persona that has changed", async () => {
  const { client, projectId, commit } = agent.project;
  await commit({ ".work/agents/tester.md": "Speak like a judge." });
  const { sessionId } = await session.command({ type: "fork" });
  agent.script();
  await sessionAt(client, projectId, String(sessionId)).say("In the fork");
  expect(toolCallsHeard()).toContain("echo dear");
  expect(agent.heard().body).toContain("Speak like a judge.");
});

test("a session switches to the built-in agent and back, and each is told what the other did", async () => {
  await agent.project.commit({ ".work/agents/plain.json": agentFile(agent.modelName) });
  await session.command({ type: "switch", agent: "plain" });
  agent.script(
    { name: "shell", input: { command: "cat dear.txt; echo plain > plain.txt" } },
    { text: "Plainly done." },
  );
  await session.say("Over to you");
  expect(agent.heard()).toMatchObject({
    prompt: expect.stringMatching(/The first message.*Ahoy.*Over to you/s),
    toolResults: ["dear\n"],
  });
  await session.command({ type: "switch", agent: "tester" });
  agent.script(shell("cat plain.txt"));
  expect((await session.say("And back")).status).toBe("completed");
  expect(agent.heard()).toMatchObject({
    prompt: expect.stringMatching(/Over to you.*Plainly done.*And back/s),
    toolResults: [expect.stringMatching(/^plain/)],
  });
});

test("read-only, it can search, and cannot write even where the project's settings allow it", async () => {
  const home = mkdtempSync(join(tmpdir(), "claude-"));
  const workspace = join(home, "project");
  mkdirSync(join(workspace, ".claude"), { recursive: true });
  writeFileSync(join(workspace, ".claude/settings.json"), '{"permissions": {"allow": ["Write", "Bash"]}}');
  const { env } = process;
  process.env = { PATH: env.PATH, FOLDWORK_PROGRAMS: machineProgramsFolder() };
  onTestFinished(() => {
    process.env = env;
    rmSync(home, { recursive: true });
  });
  const reader = {
    name: "Reader",
    model: agent.modelName,
    api: "anthropic",
    instructions: "",
    isReadOnly: true,
  } as Agent;
  const { url } = agent.model;
  const setting = { agent: reader, workspace, home, stateFolder: home, gatewayUrl: url, gatewayKey: "none" };
  const harness = await openAcp(setting, (given) => claudeCode({ ...given, modelUrl: url }));
  const write = { name: "Write", input: { file_path: "written.txt", content: "x" } };
  agent.script(write, shell("touch touched.txt"), { name: "Grep", input: { pattern: "permissions" } });
  const host = { signal: new AbortController().signal, item() {}, text() {}, takeSteering: () => [], async save() {} };
  await harness.turn({ text: "Review", attachments: [] }, host as unknown as TurnHost).finally(() => harness.close());
  expect(agent.heard().toolResults.at(-1)).toContain("settings.json");
  expect(readdirSync(workspace)).toEqual([".claude"]);
});
