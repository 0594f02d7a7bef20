// Agents that a workflow or an MCP client sets to work, with the built-in agent in real sandboxes.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { z } from "zod";
import { familyActivityOf } from "../../core/sessions/state.ts";
import type { Client } from "../../sdk/client/index.ts";
import { type CodeHost, HOST_PASSWORD, startCodeHost } from "../support/code-host.ts";
import { connectionsOf } from "../support/connections.ts";
import { connectMcp, expectPortable, toolError } from "../support/mcp.ts";
import { type MockModel, startModel } from "../support/model.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { agentFile, obeying, sessionAt, shell } from "../support/sessions.ts";
import { newProject, post, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
const MODEL = "hosts/mock";
const SCHEMA = {
  type: "object",
  properties: { score: { type: "integer", maximum: 5 }, tags: { type: "array", items: { type: "string" } } },
  required: ["score"],
  additionalProperties: false,
};

let model: MockModel;
let host: CodeHost;
let project: TestProject;
let projectId: string;

const asking = (name: string, declared: string, input = "input") =>
  `export const ${name} = defineWorkflow(({ defineBoundary }) => ({ ${declared}, steps: [
  defineBoundary({ run: ({ input, host }: BoundaryContext) => host.sessions.deliver({ ...${input}, signal: "done" }) }),
  defineBoundary({ run: ({ pause }) => pause<TurnOutcome>({ signal: "done" }) }),
  defineBoundary({ run: ({ input }: BoundaryContext<{ value: TurnOutcome }>) => input.value }),
] }));\n`;

const calling = (name: string, declared: string) =>
  `export const ${name} = defineWorkflow(({ defineBoundary }) => ({ ${declared}, steps: [defineBoundary({
  run: ({ input, now }: BoundaryContext): Promise<any> => now.host.sessions[input.call](input.args).catch(({ code }: any) => ({ code })),
})] }));\n`;

const SOURCE = `import type { TurnOutcome } from "foldwork/workflow";
${asking("ask", 'agents: ["helper"], connections: ["code"]')}
${asking("hooked", 'agents: ["helper"], triggers: [trigger("webhook", { name: "hooked" })]', "input.payload.body")}
${calling("call", 'agents: ["helper"]')}
${calling("undeclared", "permissions: []")}
export const retried = defineWorkflow(({ defineFlow }) => ({ agents: ["helper"], steps: [defineFlow({ run: ({ step }) =>
  step("send", async ({ now, attempt }) => {
    const first = await now.host.sessions.deliver({ key: "retried", content: "one " + attempt });
    const second = await now.host.sessions.deliver({ key: "retried", content: "two " + attempt });
    const third = await now.host.sessions.deliver({ sessionId: first.sessionId, content: "three " + attempt });
    if (attempt < 3) throw new Error("Again");
    return [first, second, third];
  }, { retry: { maxAttempts: 3, backoff: { initial: "1ms" } } }),
})] }));`;

async function run(workflowName: string, input: unknown, client: Client = project.client) {
  const ended = await client.runs.start({ projectId, workflowName, input, waitMs: 60_000 });
  expect(ended).toMatchObject({ status: "completed" });
  // biome-ignore lint/suspicious/noExplicitAny: Tests assert its shape.
  return { ...(ended.result as any), runId: ended.id };
}
const call = (name: string, args: object, client?: Client) => run("call", { call: name, args }, client);
const customer = () => tokenWith(stack, project, ["customer"]);
const submit = (input: object) => ({ toolCalls: [{ name: "submit_result", input }] });

function script(replies: MockModel["script"]) {
  model.script = replies;
  onTestFinished(() => {
    model.script = obeying;
  });
}

beforeAll(async () => {
  [model, host, project] = await Promise.all([startModel(obeying), startCodeHost(), newProject(stack)]);
  ({ projectId } = project);
  await model.addTo(project.client, "hosts");
  await connectionsOf(project).set("code", host.connection());
  await project.deploy(SOURCE, {
    files: {
      ".work/workflows/manual.ts": String(
        /```ts\n(.*?)```/s.exec(readFileSync("docs/agents-in-workflows.md", "utf8"))?.[1],
      ),
      "notes.md": "the project's\n",
      ".work/agents/helper.json": agentFile(MODEL, { description: "Helps out." }),
      ".work/agents/other.json": agentFile(MODEL),
      ...roleFiles({
        customer: { agents: ["helper"], workflows: ["*"] },
        agentless: { workflows: ["*"] },
        auditor: { permissions: ["sessions:read", "program:read"] },
        watcher: { agents: ["helper"], permissions: ["sessions:write"] },
      }),
    },
  });
});
afterAll(() => Promise.all([model.stop(), host.stop()]));

describe("host.sessions", () => {
  test("a run waits for a turn, which holds no more than the run, and a key leads to the same session", async () => {
    const first = await run("ask", { key: "k", content: shell("ls; echo kept > file") });
    expect(first).toMatchObject({ status: "completed", turnId: "turn_1", text: expect.stringContaining("Done") });
    expect(first.text).not.toContain("notes.md");
    const { sessionId, runId } = first;
    expect(await call("close", { key: "k" })).toMatchObject({ sessionId });
    expect(await call("deliver", { sessionId, content: "Hi" })).toMatchObject({ code: "wrong_state" });
    const second = await run("ask", { key: "k", content: shell("cat file") });
    expect(second).toMatchObject({ sessionId, turnId: "turn_2", text: expect.stringContaining("kept") });

    const { items } = await project.client.sessions.list({ projectId });
    expect(items).toMatchObject([{ id: sessionId, source: { kind: "workflow", runId, workflowName: "ask" } }]);
    expect(await call("inspect", { key: "k" })).toMatchObject({ isArchived: false, turn: { turnId: "turn_2" } });
    expect((await call("results", { sessionId })).items).toMatchObject([{ text: second.text }, { text: first.text }]);
    expect((await call("history", { key: "k", limit: 1 })).items).toMatchObject([{ text: second.text }]);
    const { outputTokens } = await call("usage", { key: "k" });
    expect(outputTokens).toBeGreaterThan(0);
    expect(outputTokens).toBe(first.usage.outputTokens + second.usage.outputTokens);
  });

  test("a step that is retried sends each of its messages once", async () => {
    const { 0: first } = await run("retried", null);
    const { items } = await sessionAt(project.client, projectId, first.sessionId).rested();
    const sent = items.filter(({ type }) => type === "user_message").map(({ text }) => text);
    expect(sent).toEqual(["one 1", "two 1", "three 1"]);
  });

  test("runs that repeat a delivery are each told of its one turn, and can relay its question", async () => {
    const delivery = { key: "q", content: 'ask_user {"question": "Which?"}', idempotencyKey: "event" };
    const asked = await run("ask", { ...delivery, signalOnRequest: true });
    expect(asked).toMatchObject({ status: "waiting", request: { text: "Which?", takesText: true } });
    const repeat = run("ask", delivery);
    const answered = await run("ask", { key: "q", requestId: asked.request.id, content: "The red one" });
    for (const outcome of [answered, await repeat])
      expect(outcome).toMatchObject({ turnId: "turn_1", text: expect.stringContaining("The red one") });
  });

  test("a run hears that the session it waits for was deleted, and its key is then free", async () => {
    const content = 'ask_user {"question": "Still there?"}';
    const { sessionId } = await call("deliver", { key: "doomed", content });
    const waiting = await project.start("ask", { key: "doomed", content: "Behind it" });
    await expect.poll(async () => (await project.get(waiting.id)).status).toBe("waiting");
    await project.client.sessions.delete({ projectId, sessionId });
    expect((await project.ended(waiting.id)).result).toMatchObject({ status: "canceled", turnId: "turn_2" });
    expect(await run("ask", { key: "doomed", content: "Again" })).toMatchObject({
      status: "completed",
      turnId: "turn_1",
    });
  });

  test("a run reaches only the sessions that workflows opened for its caller, with agents that both have", async () => {
    const [one, other, agentless] = await Promise.all([
      customer(),
      customer(),
      tokenWith(stack, project, ["agentless"]),
    ]);
    const { sessionId } = await call("deliver", { key: "shared", content: "Mine" }, one.client);
    expect(await call("history", { key: "shared" }, other.client)).toMatchObject({ code: "not_found" });
    for (const name of ["inspect", "history", "results", "usage", "interrupt", "close"])
      expect(await call(name, { sessionId }, other.client)).toMatchObject({ code: "not_found" });
    expect(await call("deliver", { sessionId, content: "Hi" }, other.client)).toMatchObject({ code: "not_found" });
    expect(await call("history", { sessionId })).toMatchObject({ code: "not_found" });

    const chat = await one.client.sessions.create({ projectId, agent: "helper" });
    expect(chat.source).toEqual({ kind: "api" });
    expect(await call("history", { sessionId: chat.id }, one.client)).toMatchObject({ code: "not_found" });
    expect(await call("deliver", { content: "Hi", agentSlug: "other" })).toMatchObject({ code: "not_found" });
    expect(await call("deliver", { content: "Hi" }, agentless.client)).toMatchObject({ code: "forbidden" });
    expect(await run("undeclared", { call: "deliver", args: { content: "Hi" } })).toMatchObject({ code: "forbidden" });
  });

  test.each(["enablement", "token"])("a turn outlasts its run, and stops when its %s goes", async (lost) => {
    const held = Promise.withResolvers<void>();
    const heard = Promise.withResolvers<void>();
    const content = `Work until the ${lost} goes\n${shell("true")}`;
    script(async (request) => {
      if (request.prompt === content) heard.resolve();
      await held.promise;
      return obeying(request);
    });
    const { client } = project;
    const token = await customer();
    if (lost === "token") await call("deliver", { content }, token.client);
    else {
      expect(await client.enablements.preview({ projectId, workflowName: "hooked" })).toMatchObject({
        agents: ["helper"],
      });
      await post(await project.webhookUrl("hooked"), JSON.stringify({ content }));
    }
    await heard.promise;
    const [newest] = (await client.sessions.list({ projectId })).items;
    if (lost === "token") await client.tokens.delete({ projectId, tokenId: token.id });
    else await client.enablements.disable({ projectId, workflowName: "hooked" });
    held.resolve();
    const { turns } = await sessionAt(client, projectId, String(newest?.id)).rested();
    expect(turns).toMatchObject([{ status: "failed", error: { message: expect.stringContaining("no longer") } }]);
  });

  test("a turn fails once its run has been canceled", async () => {
    const waiting = await project.start("ask", { key: "canceled", content: 'ask_user {"question": "Go on?"}' });
    await expect.poll(async () => (await call("inspect", { key: "canceled" })).request).toBeDefined();
    const { id, request } = await call("inspect", { key: "canceled" });
    await project.client.runs.cancel({ projectId, runId: waiting.id });
    await expect.poll(async () => (await project.get(waiting.id)).status).toBe("canceled");
    const session = sessionAt(project.client, projectId, id);
    await session.command({ type: "respond", requestId: request.id, response: { text: "Yes" } });
    const { turns } = await session.rested();
    expect(turns).toMatchObject([{ status: "failed", error: { message: expect.stringContaining("was canceled") } }]);
  });

  test("a subagent of a run's turn holds no more than the run", async () => {
    const content = `start_subagent ${JSON.stringify({ name: "reader", task: "list_documents {}" })}`;
    const { sessionId, runId } = await run("ask", { content });
    const { subagents } = await project.client.sessions.get({ projectId, sessionId });
    const { turns, items } = await sessionAt(project.client, projectId, String(subagents[0]?.id)).rested();
    expect(turns).toMatchObject([{ sentBy: { run: { id: runId } } }]);
    expect(items.at(-1)?.text).toContain("no such tool");
    await expect
      .poll(async () => familyActivityOf(await project.client.sessions.get({ projectId, sessionId })))
      .toBe("idle");
  });
});

describe("a result", () => {
  test("is checked, and demanded again of an agent that stops without one", async () => {
    const replies = [
      submit({ score: 9, tags: [1], extra: true }),
      "I give up.",
      submit({ score: 4 }),
      "x€".repeat(30_000),
    ];
    script(() => replies.shift() ?? "Done.");
    const outcome = await run("ask", { content: "Rate it", resultSchema: SCHEMA });
    expect(outcome).toMatchObject({ status: "completed", result: { score: 4 }, isTextCut: true });
    const { items } = await project.client.sessions.get({ projectId, sessionId: outcome.sessionId });
    expect(items.find(({ title }) => title?.includes("submit_result"))?.text.split("\n")).toEqual([
      "The result does not fit its schema.",
      "- At result/score: 9 is greater than 5.",
      '- At result/tags/0: Instance type "number" is invalid. Expected "string".',
      '- At result: Property "extra" does not match additional properties schema.',
      "Call submit_result again, with all of it.",
    ]);
  });

  test("can have the formats that zod writes", async () => {
    const shape = z.object({ to: z.email(), at: z.iso.datetime(), links: z.record(z.string(), z.url()) });
    const result = { to: "ada@example.com", at: "2027-01-04T10:00:00Z", links: { home: "https://example.com" } };
    const replies = [submit(result), submit({ ...result, to: "Ada" }), submit({ ...result, links: { a: "b c" } })];
    script(() => replies.shift() ?? "Done.");
    expect((await run("ask", { content: "Address it", resultSchema: z.toJSONSchema(shape) })).result).toEqual(result);
  });

  test("that never comes fails the turn, and a schema that cannot be used is refused", async () => {
    const session = sessionAt(project.client, projectId, (await call("inspect", { key: "k" })).id);
    const send = (resultSchema: Record<string, unknown>) =>
      session.command({ type: "send", text: "Rate it", resultSchema });
    await expect(send({ type: "array" })).rejects.toThrow('"type": "object"');
    await expect(send({ type: "object", properties: { a: { pattern: "a+" } } })).rejects.toThrow(
      /properties\.a.*pattern/,
    );
    await send(SCHEMA);
    const turn = (await session.rested()).turns.at(-1);
    expect(turn).toMatchObject({ status: "failed", error: { message: expect.stringContaining("reminded 2 times") } });
    expect(turn?.attempts).toHaveLength(3);
  });
});

describe("ask_agent", () => {
  test("answers, goes on, relays a question, and is only for those with an agent", async () => {
    const [own, other, agentless] = await Promise.all([
      customer(),
      customer(),
      tokenWith(stack, project, ["agentless"]),
    ]);
    expect((await connectMcp(project.mcpUrl, agentless.token)).names).not.toContain("ask_agent");
    const { call, tools } = await connectMcp(project.mcpUrl, own.token, "2025");
    expectPortable(tools.ask_agent);
    expect(tools.ask_agent.description).toMatch(/agents:\n- helper: Helps out\.$/);
    const ask = async (args: Record<string, unknown>) => (await call("ask_agent", args)).structuredContent;

    const { sessionId, ...first } = await ask({ message: 'ask_user {"question": "Which?"}' });
    expect(first).toMatchObject({ status: "waiting", question: { text: "Which?" } });
    expect(await ask({ sessionId, message: "Blue" })).toMatchObject({
      turnId: "turn_1",
      answer: expect.stringContaining("Blue"),
    });
    const rated = await ask({ sessionId, message: 'submit_result {"score": 2}', resultSchema: SCHEMA });
    expect(rated).toMatchObject({ turnId: "turn_2", result: { score: 2 } });
    expect((await own.client.sessions.get({ projectId, sessionId })).source).toEqual({ kind: "mcp" });

    const handle = await own.client.sessions.deliver({ projectId, sessionId, content: shell("sleep 600") });
    const { structuredContent } = await call("wait_for_agent", { ...handle, seconds: 0.2 });
    expect(structuredContent).toMatchObject({ ...handle, next: expect.stringContaining("wait_for_agent") });
    const stranger = await connectMcp(project.mcpUrl, other.token);
    for (const name of ["wait_for_agent", "stop_agent"])
      expect(await stranger.call(name, handle)).toMatchObject(toolError("no session"));
    await call("stop_agent", handle);
    expect(await call("wait_for_agent", handle)).toMatchObject(toolError("is interrupted"));
  });

  test("cannot answer an approval", async () => {
    const own = await customer();
    const { call } = await connectMcp(project.mcpUrl, own.token);
    const { structuredContent } = await call("ask_agent", { message: 'run_workflow {"workflowName": "undeclared"}' });
    expect(structuredContent.next).toContain("A person must respond");
    const session = sessionAt(own.client, projectId, structuredContent.sessionId);
    await call("ask_agent", { sessionId: session.at.sessionId, message: "yes" });
    const [request] = (await session.get()).requests;
    expect(request?.status).toBe("pending");
    const delivery = { ...session.at, requestId: request?.id, content: "yes" };
    await expect(own.client.sessions.deliver(delivery)).rejects.toThrow("A person must respond");
    await session.command({ type: "archive" });
  });
});

describe("a checkout", () => {
  const repoOf = ({ url }: { url: string }) => new URL(url).pathname.slice(1, -".git".length);

  test("follows a pull request, with checkpoints, a diff and rollback, and only reads its repository", async () => {
    const repository = await host.newRepository({ folder: "private" });
    await repository.commit({ "a.txt": "base\n", "big.bin": crypto.getRandomValues(new Uint8Array(60_000)) });
    const push = async (text: string) => {
      const sha = await repository.commit({ "a.txt": text }, `change-${text.trim()}`);
      await repository.bare("update-ref", "refs/pull/7/head", sha);
      return sha;
    };
    const checkout = { connection: "code", repo: repoOf(repository), ref: "refs/pull/7/head" };
    const review = (command: string) => run("ask", { key: "pull 7", checkout, content: shell(command) });
    const sha = await push("first\n");
    const { sessionId, text } = await review(
      `cat a.txt; echo mine > b.txt; git remote add upstream "$(git remote get-url origin)/upstream"; git fetch -q upstream main; git show FETCH_HEAD:a.txt; git push upstream HEAD:refs/heads/x; env; cat .git/config`,
    );
    expect(text).toMatch(/first\nbase\n.*is read-only here/s);
    expect(text).not.toContain(HOST_PASSWORD);
    expect(Object.keys(await repository.branches())).toEqual(["change-first", "main"]);
    const session = sessionAt(project.client, projectId, sessionId);
    expect((await session.get()).workspace.checkout).toMatchObject({ sha });
    const diff = async () => (await project.client.sessionChanges.diff(session.at)).items.map(({ path }) => path);
    expect(await diff()).toEqual(["b.txt"]);
    await expect(project.client.sessionChanges.merge(session.at)).rejects.toThrow("cannot be merged");
    expect((await review("cat b.txt")).text).toContain("mine");

    await push("second\n");
    expect((await review("cat a.txt; ls")).text).toMatch(/second\na.txt\nbig.bin\n(?!b.txt)/);
    expect(await diff()).toEqual([]);
    // Another sender gets another sandbox, and the code host is not asked.
    const requestCount = repository.requests().length;
    await session.command({ type: "rollback", turnId: "turn_2" });
    expect((await session.say(shell("cat a.txt b.txt"))).items.at(-1)?.text).toContain("first\nmine");
    expect(repository.requests()).toHaveLength(requestCount);

    const watcher = (await tokenWith(stack, project, ["watcher"])).client;
    await expect(watcher.sessions.get(session.at)).rejects.toThrow("needs the connection code");
    await expect(sessionAt(watcher, projectId, sessionId).send("Hi")).rejects.toThrow("needs the connection code");
    const elsewhere = { projectId, sessionId, content: "Hi", checkout: { ...checkout, repo: "private/another" } };
    await expect(project.client.sessions.deliver(elsewhere)).rejects.toThrow("cannot change its repository");
  });

  test("is no easier to read when it takes a deleted session's key, or through another session", async () => {
    const repository = await host.newRepository({ folder: "private" });
    await repository.commit({ "a.txt": "one\n" });
    const { client } = await tokenWith(stack, project, ["auditor"]);
    const create = (more = {}) => project.client.sessions.create({ projectId, agent: "helper", ...more });
    const at = { projectId, sessionId: (await create({ idempotencyKey: "again" })).id };
    await client.sessions.get(at);
    await project.client.sessions.delete(at);
    await create({ idempotencyKey: "again", checkout: { connection: "code", repo: repoOf(repository) } });
    await expect(client.sessions.get(at)).rejects.toThrow("needs the connection code");

    const other = sessionAt(project.client, projectId, (await create()).id);
    const { items } = await other.say(`read_session ${JSON.stringify({ sessionId: at.sessionId })}`);
    expect(items.at(-1)?.text).toContain("that its readers may not see");
  });

  test("takes a commit from an old server too, and is refused outside the connection", async () => {
    const repository = await host.newRepository({ folder: "old" });
    await repository.commit({ "a.txt": "one\n" });
    const sha = await repository.commit({ "a.txt": "two\n" });
    await repository.bare("tag", "-a", "-m", "Tag", "v1", sha);
    await connectionsOf(project).set("old", { ...host.connection(), gitUrl: `${host.url}/old` });
    const create = (more: object, client: Client = project.client) =>
      client.sessions.create({
        projectId,
        agent: "helper",
        checkout: { connection: "old", repo: repoOf(repository), ...more },
      });
    for (const ref of [undefined, "main", sha])
      expect((await create({ ref })).workspace.checkout).toMatchObject({ sha });
    await expect(create({ ref: "absent" })).rejects.toThrow('has no ref "absent"');
    await expect(create({ ref: "v1" })).rejects.toThrow("annotated tag");
    await expect(create({ connection: "code" })).rejects.toThrow("only for the repositories under");
    await expect(create({}, (await customer()).client)).rejects.toThrow("no connection");
  });
});
