import { globSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { BUILTIN_TOOLS, newAgent, type TestAgent, type TestSession } from "../support/conversation.ts";
import { MODEL_KEY } from "../support/model.ts";

const stack = inject("stack");
const { edit, shell } = BUILTIN_TOOLS;
const call = (name: string, input: object) => ({ name, input });
const having = (text: string) => expect.stringContaining(text);

const FILES = {
  "AGENTS.md": "Indent with tabs.",
  "CLAUDE.md": "@AGENTS.md\n@docs/style.md",
  "docs/style.md": "Spell it colour.",
  "lib/AGENTS.md": "Keep lib pure.",
  "lib/sum.ts": "export const sum = 1;\n",
  "windows.txt": "\ufeffone\r\ntwo\r\nthree",
  "latin.txt": { base64: Buffer.from("café\nthé\n", "latin1").toString("base64") },
};

let agent: TestAgent;
let session: TestSession;
const texts = (turn: Awaited<ReturnType<TestSession["say"]>>, type: string) =>
  turn.items.filter((item) => item.type === type).map(({ text }) => text);

/** No operation lists them, so they are read from the local bucket's own index. */
function savedConversations(): unknown[] {
  return globSync(join(stack.dataDir, "workerd/r2/*/*.sqlite")).flatMap((file) => {
    using database = new DatabaseSync(file, { readOnly: true, timeout: 5000 });
    if (!database.prepare("SELECT 1 FROM sqlite_schema WHERE name = '_mf_objects'").get()) return [];
    return database
      .prepare("SELECT key FROM _mf_objects WHERE instr(key, ?)")
      .all(`${session.ids.sessionId}/conversation`);
  });
}

function onA(api: "anthropic" | "openai") {
  beforeAll(async () => {
    agent = await newAgent(stack, api, { kind: "builtin", effort: "low" }, FILES);
    session = await agent.open();
  });
  afterAll(() => agent.stop());

  test("a 429, a 500 and a cut-off stream are tried again, and no tool runs twice", async () => {
    const count = shell("echo x >> count.txt");
    agent.script(
      { status: 429, headers: { "retry-after": "0" } },
      { text: ["Half", " of it"], toolCalls: [count], isCutOff: true },
      count,
      { status: 500 },
    );
    const turn = await session.say("Count");
    expect(turn.status).toBe("completed");
    expect(texts(turn, "notice")).toEqual([having("429"), having("broke off"), having("500")]);
    expect(String(await session.read("count.txt"))).toBe("x\n");
    expect(agent.heard().body).not.toContain("Half");
  });

  test("a 401 fails the turn at once, and says why", async () => {
    agent.script({ status: 401, body: { type: "error", error: { type: "authentication_error", message: "Bad key" } } });
    expect(await session.say("Hello")).toMatchObject({ status: "failed", error: { message: having("key of") } });
    expect(agent.model.requests).toHaveLength(1);
  });

  test("a call that is in flight when the sandbox is lost is uncertain, and is not repeated", async () => {
    agent.script(
      {
        toolCalls: [call("write", { path: "kept.txt", content: "kept" }), shell("kill -9 $PPID"), shell("touch never")],
      },
      shell("cat kept.txt; ls never"),
    );
    const turn = await session.say("Lose the sandbox");
    expect(turn).toMatchObject({ status: "completed", attempts: [{ status: "lost" }, { status: "completed" }] });
    expect(agent.model.requests[1]?.body).toMatch(/Count.*Created kept.txt.*uncertain whether it took.*was not run,/);
    expect(agent.heard().toolResults).toEqual([expect.stringMatching(/keptls: .*never/)]);
  });
}

describe("on OpenAI", () => {
  onA("openai");

  test("effort is passed on, reasoning is shown, and nothing is stored at the provider", async () => {
    agent.script({ reasoning: "Let me think.", text: "Four." });
    expect(texts(await session.say("Two and two?"), "reasoning")).toEqual(["Let me think."]);
    expect(agent.heard().json).toMatchObject({ reasoning: { effort: "low" }, store: false });
  });

  test("a provider without Responses is spoken to in Chat", async () => {
    agent.script({ status: 404 }, shell("echo chat"));
    expect((await session.say("Hello")).status).toBe("completed");
    expect(agent.model.requests.map(({ dialect }) => dialect)).toEqual(["responses", "chat", "chat"]);
    expect(agent.heard().toolResults).toEqual(["chat\n"]);
  });
});

describe("on Anthropic", () => {
  onA("anthropic");

  test("reasoning is shown and sent back, and the prompt is marked for caching", async () => {
    agent.script({ reasoning: "Let me look.", toolCalls: [call("search", { pattern: "SUM\\b", ignoreCase: true })] });
    expect(texts(await session.say("Find it"), "reasoning")).toEqual(["Let me look."]);
    const { json, toolResults } = agent.heard();
    expect(toolResults).toEqual(["lib/sum.ts:1:export const sum = 1;\n"]);
    expect(json.thinking.type).toBe("enabled");
    expect(json.messages.at(-2).content[0]).toMatchObject({ thinking: "Let me look.", signature: expect.any(String) });
    for (const last of [json.system.at(-1), json.messages.at(-1).content.at(-1)])
      expect(last.cache_control).toBeDefined();
  });

  test("the repository's instructions are given once each, and a folder's with its files", async () => {
    agent.script(call("read", { path: "lib/sum.ts" }), call("search", { path: "lib" }));
    await session.say("Read it");
    const { json, toolResults } = agent.heard();
    expect(JSON.stringify(json.system).match(/with tabs|it colour|lib pure/g)).toEqual(["with tabs", "it colour"]);
    expect(toolResults).toEqual([expect.stringMatching(/^1\texport.*lib pure/s), "lib/AGENTS.md\nlib/sum.ts\n"]);
  });

  test("files keep their encoding and line endings, and a bad call changes nothing", async () => {
    const bad = [
      edit("latin.txt", "café", "€"),
      edit("latin.txt", "c", "k"),
      call("edit", { path: 1 }),
      call("fly", {}),
    ];
    agent.script({
      toolCalls: [edit("windows.txt", "one\ntwo", "$&\n1\n2"), edit("latin.txt", "thé", "crème"), ...bad],
    });
    expect((await session.say("Edit them")).status).toBe("completed");
    expect(agent.heard().toolResults.slice(2)).toEqual(["€", "2 times", "oldText", "no such tool"].map(having));
    expect(await session.read("windows.txt")).toEqual(Buffer.from("\ufeff$&\r\n1\r\n2\r\nthree"));
    expect(await session.read("latin.txt")).toEqual(Buffer.from("café\ncrème\n", "latin1"));
    agent.script(call("write", { path: "windows.txt", content: "a\nb\n" }));
    await session.say("Write it");
    expect(await session.read("windows.txt")).toEqual(Buffer.from("\ufeffa\r\nb\r\n"));
  });

  test("3 MB of output is cut for the model and the log, and stored whole", async () => {
    agent.script(shell("yes é | head -c 3000000; echo $((111 * 3))"));
    const turn = await session.say("Make noise");
    const { text, file } = turn.items.find(({ type }) => type === "command") ?? {};
    expect([turn.status, Number(text?.length) <= 65_536]).toEqual(["completed", true]);
    expect(agent.heard().toolResults[0]).toMatch(/^é\n.{29000,31000}333\n$/s);
    const whole = await agent.project.client.sessions.file({ ...session.ids, name: String(file) });
    expect((await new Response(whole).text()) === `${"é\n".repeat(1_000_000)}333\n`).toBe(true);
  });

  test("text is shown as it comes, and a steering message joins the turn", async () => {
    const { promise: hold, resolve } = Promise.withResolvers<void>();
    agent.script({ text: ["Going ", "left."], hold });
    const { turnId } = await session.command({ type: "send", text: "Go" });
    await expect.poll(async () => (await session.items()).at(-1)).toMatchObject({ text: "Going ", status: "running" });
    await session.command({ type: "send", text: "Go right", dispatch: "steer" });
    resolve();
    const turn = await session.settled();
    expect([turn.id, texts(turn, "assistant_message")]).toEqual([turnId, ["Going left.", "Done."]]);
    expect(agent.heard().prompt).toBe("Go right");
  });

  test("an attachment is a file, also in the next sandbox, and an image that is refused is left out", async () => {
    const attach = (name: string, contentType: string) =>
      agent.project.client.sessions.attach({ ...session.ids, name, contentType, body: `bytes of ${name}` });
    const attachments = [await attach("my data.csv", "text/csv"), await attach("shot.png", "image/png")];
    agent.script();
    await session.say("See these", { attachments });
    const [, path] = /"my data.csv" is at (\S+)/.exec(agent.heard().prompt) ?? [];
    agent.script(shell("kill -9 $PPID"), { status: 400 }, shell(`cat ${path}`));
    await session.say("Read it");
    const hasImage = agent.model.requests.map(({ body }) => body.includes(btoa("bytes of shot.png")));
    expect(hasImage).toEqual([true, true, false, false]);
    expect(agent.heard().toolResults).toEqual(["bytes of my data.csv"]);
  });

  test("images that are too large even after a summary are left out, and a blank text is never sent back", async () => {
    const fresh = await agent.open();
    const image = { ...fresh.ids, name: "big.png", contentType: "image/png", body: "pixels" };
    const attachments = [await agent.project.client.sessions.attach(image)];
    agent.script({ status: 413 }, { text: "A summary." }, { status: 413 }, { text: " ", toolCalls: [shell("true")] });
    expect(await fresh.say("See this", { attachments })).toMatchObject({ status: "completed" });
    const hasImage = agent.model.requests.map(({ body }) => body.includes(btoa("pixels")));
    expect(hasImage).toEqual([true, false, true, false, false]);
    expect(agent.heard().body).not.toContain('" "');
  });

  test("the sandbox holds no key or grant, and reaches nothing of the server's but the gateway", async () => {
    const get = (url: string, flags = "") => `curl -s ${flags} --noproxy '' -o /dev/null -w '%{http_code} ' ${url}`;
    const tries = [
      get(`${stack.url}/api/health`),
      get(`${stack.url}/gateway/../api/health`, "--path-as-is"),
      get(`${stack.url}/gateway/files/x`, "--proxytunnel"),
      get(agent.model.url),
      get(`${stack.url}/gateway/files/x`),
    ];
    agent.script(shell(tries.join("; ")), shell("env; cat .git/config"));
    await session.say("Look around");
    const [statuses, settings] = agent.heard().toolResults;
    expect(statuses).toBe("403 403 000 403 401 ");
    expect(settings).toContain("npm_config_registry");
    expect(settings).not.toMatch(new RegExp(`fwg_|DAEMON_SECRET|${MODEL_KEY}`));
  });

  test("of a turn's saves only the last is kept", async () => {
    const before = savedConversations().length;
    agent.script(shell("true"), shell("true"));
    await session.say("Save often");
    await expect.poll(savedConversations).toHaveLength(before + 1);
  });

  test.each([
    ["is long", { toolCalls: [shell("true")], usage: { input: 1000, cacheRead: 160_000 } }],
    ["is refused as too long", { status: 400, body: { error: { message: "prompt is too long" } } }],
  ])("a conversation that %s is summarized", async (_, reply) => {
    agent.script();
    await session.say("An early remark");
    agent.script(reply, { text: "The gist of it." });
    const turn = await session.say("The present request");
    expect([turn.status, texts(turn, "assistant_message")]).toEqual(["completed", ["Done."]]);
    expect(agent.model.requests[1]?.prompt).toContain("An early remark");
    expect(agent.heard().prompt).toMatch(/The gist of it.*The present request/s);
    expect(agent.heard().body).not.toContain("An early remark");
  });
});
