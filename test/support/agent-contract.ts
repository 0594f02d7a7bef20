// What every kind of agent must do. A harness joins with a row that says how its model calls its tools.
import { randomInt } from "node:crypto";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import type { AgentKind } from "../../core/agents/definition.ts";
import { newAgent, type TestAgent, type TestSession, type ToolCall } from "./conversation.ts";
import { MODEL_KEY } from "./model.ts";
import { descendantsOf } from "./process-tree.ts";
import { killAll } from "./stack.ts";

export interface ContractRow {
  kind: AgentKind;
  api: "anthropic" | "openai";
  /** As its provider names it. */
  model?: string;
  tools: {
    /** Several, where a file must be read first. */
    edit(path: string, oldText: string, newText: string): ToolCall | ToolCall[];
    shell(command: string): ToolCall;
    ask(question: string): ToolCall;
  };
}

export function agentContract({ kind, api, model, tools }: ContractRow) {
  const stack = inject("stack");
  let agent: TestAgent;
  let session: TestSession;
  beforeAll(async () => {
    agent = await newAgent(stack, api, { kind }, { "notes.md": "one\ntwo\n", "old.txt": "old\n" }, model);
    session = await agent.open();
  });
  afterAll(() => agent.stop());

  test("an edit reaches the session's branch, and not main", async () => {
    agent.script(...[tools.edit("notes.md", "two", "three")].flat(), { text: ["I changed ", "it."] });
    const turn = await session.say("Change the notes");
    expect(turn).toMatchObject({ status: "completed", changedFiles: [{ path: "notes.md", change: "modified" }] });
    expect(turn.items.filter(({ type }) => type !== "tool_call" && type !== "notice")).toMatchObject([
      { type: "user_message", text: "Change the notes" },
      { type: "file_change", title: expect.stringContaining("notes.md"), status: "completed" },
      { type: "assistant_message", text: "I changed it." },
    ]);
    expect(String(await session.read("notes.md"))).toBe("one\nthree\n");
    // A first turn is where a program would make calls of its own, as for a title.
    const calls = agent.model.requests.length;
    expect(turn.usage).toMatchObject({ inputTokens: 10 * calls, outputTokens: 5 * calls });
    const { client, projectId } = agent.project;
    expect(await new Response(await client.files.read({ projectId, path: "notes.md" })).text()).toBe("one\ntwo\n");
  });

  test("a command's output reaches the log and the model, also when it fails", async () => {
    agent.script(tools.shell("echo $((6 * 7))"), tools.shell("echo $((2 ** 10)) > /dev/stderr; exit 3"));
    const turn = await session.say("Run them");
    expect(turn.status).toBe("completed");
    expect(turn.items.filter(({ type }) => type === "command")).toMatchObject([
      { text: expect.stringContaining("42"), status: "completed" },
      { text: expect.stringContaining("1024"), status: "failed" },
    ]);
    expect(agent.heard().toolResults).toEqual([expect.stringContaining("42"), expect.stringContaining("1024")]);
  });

  test("an answer that reads like an error is none", async () => {
    agent.script({ text: "Error: that file is missing." });
    expect((await session.say("What did it print?")).status).toBe("completed");
  });

  test("the provider's key is in no environment or file of the sandbox", async () => {
    // In two parts, or the conversation's own record would hold it.
    const key = `${MODEL_KEY.slice(0, 10)}''${MODEL_KEY.slice(10)}`;
    const count = (text: string) => `{ cat /proc/*/environ; tar cf - ..; } 2>/dev/null | grep -ac ${text}`;
    agent.script(tools.shell(`echo key=$(${count(key)}) message=$(${count("'Run'' them'")})`));
    await session.say("Look around");
    expect(agent.heard().toolResults.join()).toMatch(/key=0 message=[1-9]/);
  });

  test("a question waits for its answer", async () => {
    agent.script(tools.ask("Which colour?"));
    const { status, requests } = await session.say("Paint it");
    expect([status, requests]).toMatchObject(["waiting", [{ kind: "question", text: "Which colour?" }]]);
    await session.command({ type: "respond", requestId: requests[0]?.id, response: { text: "Vermilion" } });
    expect((await session.settled()).status).toBe("completed");
    expect(agent.heard().toolResults).toEqual([expect.stringContaining("Vermilion")]);
  });

  test("an interrupt ends the commands that the turn started, and keeps its work", async () => {
    const sleep = `sleep 100.${randomInt(1e9)}`;
    const sleepers = () => descendantsOf(stack.pid).filter(({ command }) => command === sleep);
    agent.script(
      tools.shell(`${sleep} >/dev/null 2>&1 &`),
      tools.shell(`echo a > begun.txt; timeout 200 ${sleep} | cat`),
    );
    await session.command({ type: "send", text: "Take your time" });
    await expect.poll(sleepers, { interval: 200 }).toHaveLength(2);
    await session.command({ type: "interrupt" });
    const turn = await session.settled();
    expect(turn).toMatchObject({ status: "interrupted", changedFiles: [{ path: "begun.txt" }] });
    expect(turn.items.filter(({ status }) => status === "running")).toEqual([]);
    await expect.poll(sleepers, { interval: 200 }).toEqual([]);
    expect((await session.say("Are you there?")).status).toBe("completed");
  });

  test("a turn ends in a checkpoint only if it changed files", async () => {
    agent.script(tools.shell("rm old.txt; mkdir new; echo new > new/file.txt"));
    const changed = await session.say("Swap the files");
    expect(changed.changedFiles).toEqual([
      { path: "new/file.txt", change: "added" },
      { path: "old.txt", change: "deleted" },
    ]);
    const { before, after } = changed.checkpoint;
    expect(after).not.toBe(before);
    expect(await session.say("Thanks")).toMatchObject({ checkpoint: { before: after, after }, changedFiles: [] });
  });

  test("a rollback undoes a turn and those after it, in the files and in the conversation", async () => {
    agent.script(...[tools.edit("notes.md", "three", "four")].flat());
    const { id: turnId } = await session.say("A mistaken request");
    agent.script(tools.shell("echo stray > stray.txt"));
    await session.say("A later request");
    await session.command({ type: "rollback", turnId });
    agent.script(tools.shell("cat notes.md; ls"));
    expect((await session.say("What is there?")).status).toBe("completed");
    const { body, toolResults } = agent.heard();
    expect(toolResults).toEqual([expect.stringContaining("one\nthree\n")]);
    expect(body).toContain("Change the notes");
    expect(body).not.toMatch(/mistaken|later request|stray/);
    expect(String(await session.read("notes.md"))).toBe("one\nthree\n");
  });

  test("a call that the provider refuses fails the turn, with its words", async () => {
    const body = { type: "error", error: { type: "invalid_request_error", message: "Not on a Sunday" } };
    agent.model.script = () => ({ status: 400, body });
    expect(await session.say("Try it")).toMatchObject({
      status: "failed",
      error: { message: expect.stringContaining("Not on a Sunday") },
    });
  });

  test("after its sandbox is killed in mid-turn, it knows which call ended and which is uncertain", async () => {
    const sleep = `sleep 100.${randomInt(1e9)}`;
    agent.script(tools.shell("echo $((111 * 111)) | tee kept.txt"), tools.shell(sleep));
    await session.command({ type: "send", text: "Do two things" });
    const runsIt = ({ pid }: { pid: number }) => descendantsOf(pid).some(({ command }) => command === sleep);
    const daemons = () =>
      descendantsOf(stack.pid).filter((one) => one.command.startsWith("foldwork-agent") && runsIt(one));
    await expect.poll(daemons, { interval: 200 }).toHaveLength(1);
    const statuses = async () => (await session.items()).filter(({ type }) => type === "command").slice(-2);
    await expect.poll(statuses).toMatchObject([{ status: "completed" }, { status: "running" }]);
    killAll(daemons());

    expect(await session.settled()).toMatchObject({
      attempts: [{ status: "lost" }, { status: "completed" }],
      changedFiles: [{ path: "kept.txt" }],
    });
    expect(await statuses()).toMatchObject([{ status: "completed" }, { status: "uncertain" }]);
    const { body, prompt } = agent.heard();
    expect(prompt).toMatch(new RegExp(`uncertain.*${sleep}`, "s"));
    // A program's own record may be too late for the save.
    if (kind === "builtin") expect(body).toContain("12321");
    else expect(prompt).toMatch(/- completed: .*tee kept.txt/);
    expect(body).toContain("Change the notes");
    expect(body).not.toContain("taking over");
  });

  test("a new sandbox resumes the harness's own conversation, also on another model", async () => {
    agent.script(tools.shell("touch /tmp/earlier; echo sum=$((11 * 101))"));
    await session.say("Leave a mark");
    // An agent that may do other things gets another sandbox.
    await agent.redefine({ sandboxing: "contained", model: `${agent.modelName}-other` });
    agent.script(tools.shell("test -e /tmp/earlier || echo $((13 * 101))"));
    expect(await session.say("Go on")).toMatchObject({ status: "completed" });
    const { body, json, toolResults } = agent.heard();
    expect(json.model).toMatch(/-other$/);
    expect(toolResults).toEqual([expect.stringContaining("1313")]);
    expect(body).toContain("sum=1111");
    expect(body).not.toContain("taking over");
  });

  test("a later turn that asks for a result has the tool for it", async () => {
    const ask = tools.ask("");
    agent.script({ ...ask, name: ask.name.replace("ask_user", "submit_result"), input: { count: 7 } });
    const resultSchema = { type: "object", properties: { count: { type: "number" } } };
    const { result, items } = await session.say("Count", { resultSchema });
    expect(result).toEqual({ count: 7 });
    expect(items).toContainEqual(
      expect.objectContaining({ type: "tool_call", text: expect.stringMatching(/^The result is accepted/) }),
    );
  });
}
