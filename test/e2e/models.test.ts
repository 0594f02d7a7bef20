import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../sdk/client/index.ts";
import { holdAttempt } from "../support/grants.ts";
import { MODEL_KEY, type MockModel, type ModelReply, startModel } from "../support/model.ts";
import { agentFile } from "../support/sessions.ts";
import { newProject, startStack, type TestProject, type TestStack } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const PRICE = { inputPerMtok: 2, outputPerMtok: 10, cacheReadPerMtok: 0.2, cacheWritePerMtok: 2.5 };
const PROVIDERS = { messages: "metered-a", responses: "metered-o", "chat/completions": "metered-o" };
type Endpoint = keyof typeof PROVIDERS;
const ENDPOINTS = Object.keys(PROVIDERS) as Endpoint[];

// Its own, since its files and its log are searched, and it is killed.
let stack: TestStack;
let model: MockModel;
let project: TestProject;
let held: Record<string, Awaited<ReturnType<typeof holdAttempt>>>;

beforeAll(async () => {
  [stack, model] = await Promise.all([startStack(), startModel()]);
  project = await newProject(stack, { shards: 1 });
  await model.addTo(project.client, "metered-a", "anthropic");
  await model.addTo(project.client, "metered-o", "openai");
  await project.commit({
    ".work/agents/metered-a.json": agentFile("metered-a/priced"),
    ".work/agents/metered-o.json": agentFile("metered-o/priced"),
    ".work/agents/dear.json": agentFile("metered-a/dear"),
    ".work/agents/unpriced.json": agentFile("metered-a/unheard-of"),
    ".work/agents/frugal.json": agentFile("metered-a/new", { budgetUsd: 1 }),
  });
  held = {};
  for (const provider of ["metered-a", "metered-o"]) {
    await project.client.modelPrices.set({ provider, model: "priced", ...PRICE });
    held[provider] = await holdAttempt(project, { dataDir: stack.dataDir, model, agent: provider });
  }
});

afterAll(() => stack.stop().finally(model.stop));

function call(endpoint: Endpoint, reply: ModelReply, fields = {}, { path = "", headers = {} } = {}) {
  model.script = () => reply;
  const provider = PROVIDERS[endpoint];
  return fetch(`${stack.url}/gateway/models/${path || `${provider}/v1/${endpoint}`}`, {
    method: "POST",
    headers: { "x-api-key": String(held[provider]?.grant), ...headers },
    body: JSON.stringify({ model: "priced", stream: true, messages: [], ...fields }),
  });
}

/** The ledger's entry for a call whose answer has been read. */
async function metered(...args: Parameters<typeof call>) {
  const text = await (await call(...args)).text();
  const { client, projectId } = project;
  const sessionId = held[PROVIDERS[args[0]]]?.sessionId;
  return { text, entry: (await client.modelUsage.calls({ projectId, sessionId, limit: 1 })).items[0] };
}

describe.each(ENDPOINTS)("%s", (endpoint) => {
  test.each([true, false])("is counted exactly, with stream: %s", async (stream) => {
    const cacheWrite1h = endpoint === "messages" ? 5000 : 0;
    const usage = { input: 1000, output: 200, cacheRead: 30_000, cacheWrite: 400, cacheWrite1h };
    const { text, entry } = await metered(endpoint, { text: "Hello there", usage }, { stream });
    expect(text).toContain("Hello there");
    expect(entry).toMatchObject({
      inputTokens: 1000,
      outputTokens: 200,
      cacheReadTokens: 30_000,
      cacheWriteTokens: 400 + cacheWrite1h,
      cacheWrite1hTokens: cacheWrite1h,
      costUsd: cacheWrite1h ? 0.031 : 0.011,
      isComplete: true,
    });
  });

  test("passes a piece on while the provider still holds the next", async () => {
    const { promise: hold, resolve } = Promise.withResolvers<void>();
    const response = await call(endpoint, { text: ["begins", "ends"], hold });
    let text = "";
    for await (const chunk of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      text += chunk;
      if (text.includes("begins")) resolve();
    }
    expect(text).toContain("ends");
  });

  test("that is cut off ends in an error, and counts what it told", async () => {
    const { text, entry } = await metered(endpoint, { text: ["a", "b"], usage: { input: 500 }, isCutOff: true });
    expect(text).toContain("broke off before its end");
    const told = endpoint === "messages" ? { inputTokens: 500, outputTokens: 1, costUsd: 0.00101 } : { costUsd: null };
    expect(entry).toMatchObject({ ...told, isComplete: false });
  });

  test("that is cut off is charged to the caps by an estimate, and one that is whole by its usage", async () => {
    const { client, projectId } = project;
    const chargeOf = async (...args: Parameters<typeof call>) => {
      const before = await client.spendingCaps.ofProject({ projectId });
      await metered(...args);
      return (await client.spendingCaps.ofProject({ projectId })).spentUsd - before.spentUsd;
    };
    const reply = { text: ["a".repeat(4000), "b"], usage: { input: 1000, output: 100 } };
    const fields = { system: "c".repeat(4000) };
    expect(await chargeOf(endpoint, { ...reply, isCutOff: true }, fields)).toBeCloseTo(0.012, 3);
    expect(await chargeOf(endpoint, reply, fields)).toBeCloseTo(0.003, 9);
  });

  test("never holds the key, wherever the provider echoes it", async () => {
    const headers = { "request-id": MODEL_KEY, "x-echo": MODEL_KEY, location: `/${MODEL_KEY}` };
    const replies: ModelReply[] = [
      { text: MODEL_KEY, toolCalls: [{ name: "echo", input: { key: MODEL_KEY } }] },
      { text: [MODEL_KEY.slice(0, 25), MODEL_KEY.slice(25)] },
      { status: 401, body: { error: { message: `Wrong key: sk-…${MODEL_KEY.slice(-15)}` } } },
      { status: 400, body: { error: { message: MODEL_KEY } } },
      { status: 502, body: MODEL_KEY },
      { status: 307 },
    ];
    for (const reply of replies)
      for (const stream of [true, false]) {
        const response = await call(endpoint, { ...reply, headers }, { stream });
        expect(response.status).toBe(reply.status === 307 ? 424 : (reply.status ?? 200));
        expect(JSON.stringify([...response.headers]) + (await response.text())).not.toContain(MODEL_KEY.slice(-15));
      }
  });
});

test("a provider gets its key and the beta flags, and nothing else of the harness's", async () => {
  const headers = { "anthropic-beta": "one,two", cookie: "a=b", authorization: `Bearer ${held["metered-a"]?.grant}` };
  await metered("messages", {}, {}, { path: "metered-a/v1/messages?beta=true&other=1", headers });
  const sent = model.requests.at(-1);
  expect(sent).toMatchObject({
    path: "/v1/messages?beta=true",
    headers: { "x-api-key": MODEL_KEY, "anthropic-beta": "one,two", "anthropic-version": "2023-06-01" },
  });
  expect(JSON.stringify(sent)).not.toMatch(/fwg_|cookie/);
  await metered("responses", {});
  expect(model.requests.at(-1)?.headers.authorization).toBe(`Bearer ${MODEL_KEY}`);
});

test("only the agent's own model is reached, at the known endpoints", async () => {
  const before = model.requests.length;
  const statusAt = async (path: string, fields = {}) => (await call("messages", {}, fields, { path })).status;
  expect(await statusAt("metered-o/v1/responses")).toBe(403);
  expect(await statusAt("metered-a/v1/messages/batches")).toBe(404);
  expect(await statusAt("metered-a/v1/responses")).toBe(400);
  expect(await statusAt("", { model: "dearer" })).toBe(403);
  expect(await statusAt("metered-a/v1/messages/count_tokens", { model: "dearer" })).toBe(403);
  expect(await statusAt("", { model: 1 })).toBe(400);
  expect((await call("responses", {}, { background: true })).status).toBe(400);
  expect((await call("messages", {}, {}, { headers: { "x-api-key": stack.token } })).status).toBe(401);
  expect(model.requests).toHaveLength(before);
});

test("a provider is not asked to act for the sandbox, to read what it has stored, or for a dearer tier", async () => {
  const before = model.requests.length;
  const refused: [Endpoint, object][] = [
    ["messages", { tools: [{ name: "own" }, { type: "web_fetch_20250910", name: "web_fetch" }] }],
    ["messages", { mcp_servers: [{ type: "url", url: model.url, name: "own" }] }],
    ["messages", { messages: [{ role: "user", content: [{ type: "image", source: { url: model.url } }] }] }],
    ["messages", { fallbacks: [{ model: "dearer" }] }],
    ["responses", { input: [{ role: "user", content: [{ type: "input_file", file_id: "file_1" }] }] }],
    ["messages", { speed: "fast" }],
    ["messages", { thread: { type: "continue", previous_message_id: "msg_1" } }],
    ["messages", { inference_geo: "us" }],
    ["chat/completions", { search_parameters: { mode: "on" } }],
    // Some servers read a field's name in any case.
    ["chat/completions", { Model: "dearer" }],
    ["responses", { tools: [{ type: "web_search" }] }],
    ["responses", { previous_response_id: "resp_1" }],
    ["chat/completions", { web_search_options: {} }],
    ["chat/completions", { service_tier: "priority" }],
  ];
  for (const [endpoint, fields] of refused) {
    const response = await call(endpoint, {}, fields);
    expect([response.status, await response.text()]).toEqual([
      400,
      expect.stringContaining(Object.keys(fields).join()),
    ]);
  }
  expect(model.requests).toHaveLength(before);
});

test("tokens are counted for nothing, and the list of models has the agent's own", async () => {
  const { client, projectId } = project;
  const before = await client.spendingCaps.ofProject({ projectId });
  const paths = {
    messages: "metered-a/v1/messages/count_tokens?beta=true",
    responses: "metered-o/v1/responses/input_tokens",
  };
  for (const [endpoint, path] of Object.entries(paths))
    expect(await (await call(endpoint as Endpoint, {}, {}, { path })).json()).toEqual({ input_tokens: 12 });
  expect(await client.spendingCaps.ofProject({ projectId })).toEqual(before);
  const headers = { "x-api-key": String(held["metered-a"]?.grant) };
  const list = await fetch(`${stack.url}/gateway/models/metered-a/v1/models?limit=9`, { headers });
  expect(await list.json()).toMatchObject({ data: [{ id: "priced" }] });
});

test("a long call that is no stream is charged while it lasts, and then only what it used", async () => {
  const { client, projectId } = project;
  const before = await client.spendingCaps.ofProject({ projectId });
  const charged = async () => (await client.spendingCaps.ofProject({ projectId })).spentUsd - before.spentUsd;
  const ending = Promise.withResolvers<void>();
  const calls = [1, 2].map(() => call("messages", {}, { stream: false, max_tokens: 500 }));
  const replies = [{ usage: { input: 0, output: 30 } }, { status: 500 }];
  model.script = () => ending.promise.then(() => replies.shift() as ModelReply);
  await expect.poll(charged, { interval: 250 }).toBeCloseTo(0.01, 3);
  ending.resolve();
  await Promise.all(calls);
  await expect.poll(charged).toBeCloseTo(0.0003, 9);
});

test("an unknown model is unpriced, and a failed call is not counted", async () => {
  const { client, projectId } = project;
  held.unpriced = await holdAttempt(project, { dataDir: stack.dataDir, model, agent: "unpriced" });
  const asked = [{ model: "unheard-of" }, { headers: { "x-api-key": held.unpriced.grant } }] as const;
  await metered("messages", { usage: { input: 77 } }, ...asked);
  const limited = await call("messages", { status: 429, headers: { "retry-after": "7" } }, ...asked);
  expect([limited.status, limited.headers.get("retry-after")]).toEqual([429, "7"]);
  expect((await client.modelUsage.ofProject({ projectId })).byModel).toContainEqual(
    expect.objectContaining({ model: "metered-a/unheard-of", calls: 1, inputTokens: 77, costUsd: 0, unpricedCalls: 1 }),
  );
});

test("a long stream is in the ledger before it ends, and after its harness has left", async () => {
  const { client, projectId } = project;
  const { promise: hold, resolve } = Promise.withResolvers<void>();
  const response = await call("messages", { text: ["a", "b"], usage: { input: 4321, output: 9 }, hold });
  const latest = async () => (await client.modelUsage.calls({ projectId, limit: 1 })).items[0];
  await expect.poll(latest).toMatchObject({ inputTokens: 4321, outputTokens: 1, isComplete: false });
  await response.body?.cancel();
  resolve();
  await expect.poll(latest).toMatchObject({ inputTokens: 4321, outputTokens: 9 });
});

test("calls that are sent together pass a cap by one call, and one that fails holds nothing", async () => {
  const { client, projectId } = project;
  const attempt = await holdAttempt(project, { dataDir: stack.dataDir, model, agent: "dear" });
  held.crowded = attempt;
  const at = { projectId, sessionId: attempt.sessionId };
  await client.modelPrices.set({ provider: "metered-a", model: "dear", inputPerMtok: 0, outputPerMtok: 1000 });
  // The call that holds the attempt is in flight too, and may cost up to $1.28.
  await client.spendingCaps.setOfSession({ ...at, capUsd: 25 });
  const statusOf = async (reply: ModelReply) => {
    const headers = { "x-api-key": attempt.grant };
    const response = await call("messages", reply, { model: "dear", max_tokens: 10_000 }, { headers });
    return response.text().then(() => response.status);
  };
  for (let count = 0; count < 3; count++) expect(await statusOf({ status: 500 })).toBe(500);
  const statuses = await Promise.all(Array.from({ length: 12 }, () => statusOf({ usage: { output: 10_000 } })));
  expect(statuses.sort()).toEqual([...Array(3).fill(200), ...Array(9).fill(402)]);
  expect((await client.spendingCaps.ofSession(at)).spentUsd).toBeCloseTo(30, 1);
  await client.spendingCaps.setOfSession({ ...at, capUsd: null });
});

test("a grant ends with its attempt, and the sessions' usage adds up to the project's", async () => {
  const { client, projectId } = project;
  for (const attempt of Object.values(held)) await attempt.end();
  for (const endpoint of ENDPOINTS) expect((await call(endpoint, {})).status).toBe(401);
  const sessions = await Promise.all(
    Object.values(held).map(({ sessionId }) => client.sessions.get({ projectId, sessionId })),
  );
  const { total } = await client.modelUsage.ofProject({ projectId });
  for (const name of Object.keys(total) as (keyof typeof total)[])
    expect(sessions.reduce((sum, { usage }) => sum + usage[name], 0)).toBeCloseTo(total[name], 9);
});

async function send(sessionId: string, text: string) {
  const { client, projectId } = project;
  await client.sessions.command({ projectId, sessionId, commandId: text, type: "send", text });
  return (await client.sessions.get({ projectId, sessionId, waitMs: 60_000 })).turns.at(-1);
}

test.each(["metered-a", "metered-o"])(
  "an agent on %s gets past 429, 500 and a cut, and is told of a 401",
  async (name) => {
    const sessionId = String(held[name]?.sessionId);
    const usage = { input: 1000, output: 100 };
    const replies: ModelReply[] = [
      { status: 429 },
      { toolCalls: [{ name: "unknown", input: {} }], usage },
      { status: 500 },
      { toolCalls: [{ name: "unknown", input: {} }], usage },
      { text: ["a", "b"], usage, isCutOff: true },
      { text: "Done.", usage },
    ];
    model.script = () => replies.shift() ?? { status: 401 };
    const counted =
      name === "metered-a" ? { inputTokens: 4000, outputTokens: 301 } : { inputTokens: 3000, unpricedCalls: 1 };
    expect(await send(sessionId, "Try.")).toMatchObject({ status: "completed", usage: counted });
    const refused = await send(sessionId, "Try again.");
    expect(refused).toMatchObject({ status: "failed" });
    expect(JSON.stringify(refused)).toContain(`foldwork providers add ${name}`);
  },
);

test("work waits for a price and at each cap, and goes on by itself, also after kill -9", async () => {
  const { client, projectId } = project;
  const { id: sessionId } = await client.sessions.create({ projectId, agent: "frugal" });
  const state = () => client.sessions.get({ projectId, sessionId });
  const waitsWith = (words: string) =>
    expect
      .poll(async () => {
        const { turns, items } = await state();
        return turns[0]?.status === "waiting" && items.findLast(({ type }) => type === "notice")?.text;
      })
      .toContain(words);
  let calls = 0;
  model.script = () =>
    ++calls < 3 ? { toolCalls: [{ name: "unknown", input: {} }], usage: { input: 1000, output: 0 } } : "Done.";

  await send(sessionId, "Work.");
  await waitsWith("metered-a/new has no price");
  expect(calls).toBe(0);
  await client.modelPrices.set({ provider: "metered-a", model: "new", inputPerMtok: 2000, outputPerMtok: 0 });
  await waitsWith("This session has reached its spending cap of $1");
  expect(calls).toBe(1);
  const { spentUsd } = await client.spendingCaps.ofProject({ projectId });
  await client.spendingCaps.setOfProject({ projectId, capUsd: spentUsd + 1 });
  expect(await client.spendingCaps.setOfSession({ projectId, sessionId, capUsd: 50 })).toEqual({
    capUsd: 50,
    spentUsd: 2,
    isDefault: false,
  });
  await waitsWith("The project has reached");
  expect(calls).toBe(2);

  const before = await client.modelUsage.ofProject({ projectId });
  expect(stack.stderr()).not.toContain(MODEL_KEY);
  await stack.kill();
  await stack.restart();
  expect(await client.modelUsage.ofProject({ projectId })).toEqual(before);
  await client.spendingCaps.setOfProject({ projectId, capUsd: null });
  await expect
    .poll(async () => (await state()).turns)
    .toMatchObject([{ status: "completed", usage: { costUsd: expect.closeTo(4.02, 9) } }]);
});

test("the key is in no file of the server: not in a sandbox, a session or the audit log", () => {
  const files = readdirSync(stack.dataDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const holding = (text: string) =>
    files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(text));
  expect(holding("metered-a/priced")).not.toEqual([]);
  expect(holding(MODEL_KEY)).toEqual([]);
});

test("another organization's provider must be public, and its owner manages it on the command line", async () => {
  const { token } = await project.client.organizations.create({ name: "Tenant" });
  const tenant = createClient({ url: stack.url, token });
  await expect(model.addTo(tenant, "local")).rejects.toMatchObject({ code: "forbidden" });
  for (const baseUrl of ["http://models.example.com", "https://models.example.com/v1/", "https://models.example.com?a"])
    await expect(tenant.modelProviders.set({ name: "a", api: "openai", baseUrl, apiKey: "k" })).rejects.toMatchObject({
      code: "invalid_request",
    });
  const user = newUser();
  onTestFinished(user.leave);
  const foldwork = async (line: string, as = token) => {
    const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: as };
    const { code, stdout, stderr } = await user.foldwork(line.split(" "), { env, stdin: `${MODEL_KEY}\n` });
    expect(code, stderr).toBe(0);
    return stdout;
  };
  await foldwork("providers add openai");
  expect(JSON.parse(await foldwork("providers list --json")).items).toEqual([
    { name: "openai", api: "openai", baseUrl: "https://api.openai.com", updatedAt: expect.any(String) },
  ]);
  await foldwork("prices set openai/team/tuned --input 1 --output 2.5");
  expect(await foldwork("prices show openai/team/tuned")).toMatch(/openai\/team\/tuned +\$1 +\$2.5/);
  expect(await foldwork("caps set 20 --organization")).toBe("$0.00 spent this month, of a cap of $20.00.\n");
  await foldwork("providers remove openai");
  const { items } = await tenant.audit.ofOrganization({});
  expect(items.map(({ action }) => action)).toEqual([
    "model_provider.deleted",
    "spending_cap.set",
    "model_price.set",
    "model_provider.set",
  ]);
  expect(await foldwork(`costs --project ${project.projectId}`, stack.token)).toMatch(
    /metered-a\/new +2010 +5 +0 +0 +\$4.02 +0/,
  );
});
