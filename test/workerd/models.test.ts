import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { unwrap } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { ModelCall } from "../../core/models/call.ts";
import { NO_TOKENS, type Tokens } from "../../core/models/price.ts";
import { modelsOfOrganization } from "../../core/placement.ts";
import type { Env } from "../../durable-objects/env.ts";

const actor = { id: "mem_owner" };
const KEY = "sk-never-in-storage";
const DAY_MS = 24 * 3_600_000;

async function newModels() {
  const models = modelsOfOrganization(env as Env, newId("org"));
  const settings = { name: "claude", api: "anthropic", baseUrl: "https://proxy.example.com", apiKey: KEY } as const;
  unwrap(await models.setProvider(settings, { mayReachPrivate: false }, actor));
  unwrap(await models.setPrice("claude/own", { inputPerMtok: 1, outputPerMtok: 10 }, actor));
  const callOf = (more: Partial<ModelCall> = {}): ModelCall => ({
    id: newId("call"),
    atMs: Date.now(),
    projectId: "prj_a",
    sessionId: "ses_1",
    rootSessionId: "ses_1",
    turnId: "turn",
    callerId: actor.id,
    agent: "agent",
    model: "claude/own",
    ...more,
  });
  const record = (call: ModelCall, tokens: Partial<Tokens>, revision = 1) =>
    models.record(call, { revision, tokens: { ...NO_TOKENS, ...tokens }, isComplete: true, isLast: true });
  const whyCapped = async (more?: Partial<ModelCall>) =>
    Reflect.get(unwrap(await models.open(callOf(more))), "cappedBecause");
  return { models, callOf, record, whyCapped };
}

test("a key is stored sealed", async () => {
  const { models, callOf } = await newModels();
  expect(unwrap(await models.open(callOf()))).toMatchObject({ apiKey: KEY });
  const stored = await runInDurableObject(models, (_, { storage }) =>
    JSON.stringify([storage.sql.exec("SELECT * FROM providers").toArray(), [...storage.kv.list()]]),
  );
  expect(stored).toContain("proxy.example.com");
  expect(stored).not.toContain(KEY);
});

test("readings of one call replace each other, in whatever order and however often they come", async () => {
  const { models, callOf, record } = await newModels();
  const call = callOf();
  await models.record(call, { revision: 1, isComplete: false });
  expect((await models.usage({})).total).toMatchObject({ costUsd: 0, unpricedCalls: 1 });
  for (const revision of [2, 4, 3, 4]) await record(call, { input: 1000, output: revision * 100 }, revision);
  expect((await models.usage({})).byModel).toMatchObject([
    { calls: 1, inputTokens: 1000, outputTokens: 400, costUsd: 0.005, unpricedCalls: 0 },
  ]);
  expect(await models.cap({ projectId: "prj_a" })).toEqual({ capUsd: 500, spentUsd: 0.005, isDefault: true });
});

test("an estimate is charged to the caps once, and stays out of the ledger", async () => {
  const { models, callOf } = await newModels();
  const [call, tokens] = [callOf(), { ...NO_TOKENS, input: 1000 }];
  const reading = { revision: 1, tokens, isComplete: false, isLast: true, estimate: { ...tokens, output: 400 } };
  await models.record(call, reading);
  await models.record(call, reading);
  expect((await models.usage({})).total).toMatchObject({ outputTokens: 0, costUsd: 0.001 });
  expect(await models.cap({})).toEqual({ capUsd: null, spentUsd: 0.005, isDefault: true });
});

test("the catalog prices exact names and aliases, with the tier of each call", async () => {
  const { models, callOf, record } = await newModels();
  const costOf = async (model: string, tokens: Partial<Tokens>) => {
    const { costUsd, unpricedCalls } = await record(callOf({ model }), tokens);
    return unpricedCalls ? "unpriced" : costUsd;
  };
  expect(await costOf("claude/claude-sonnet-4-5", { input: 200_000 })).toBe(0.6);
  expect(await costOf("claude/claude-sonnet-4-5", { input: 100_000, cacheRead: 100_000, cacheWrite1h: 1000 })).toBe(
    0.672,
  );
  expect(await costOf("claude/claude-sonnet-4-5-turbo", { input: 1000 })).toBe("unpriced");
  expect(await costOf("claude/gpt-5", { input: 1000 })).toBe("unpriced");
  unwrap(await models.setPrice("claude/fast", { sameAs: "openai/gpt-5-codex" }, actor));
  expect(await costOf("claude/fast", { input: 1000 })).toBe(0.00125);
  for (const sameAs of ["claude/fast", "claude/unknown", "claude/other"])
    expect((await models.setPrice("claude/other", { sameAs }, actor)).refusal?.code).toBe("invalid_request");
});

test("each cap counts its own scope, and only a session's outlasts the month", async () => {
  const { models, callOf, record, whyCapped } = await newModels();
  await record(callOf({ atMs: Date.now() - 40 * DAY_MS }), { input: 5_000_000 });
  await record(callOf({ sessionId: "ses_child" }), { input: 1_000_000 });
  await record(callOf({ projectId: "prj_b", rootSessionId: "ses_2" }), { input: 1_000_000 });
  const today = new Date().toISOString().slice(0, 10);
  expect((await models.usage({ from: today }, "prj_a")).total.costUsd).toBe(1);
  expect(await models.usageByProject({})).toMatchObject([{ costUsd: 6 }, { projectId: "prj_b", costUsd: 1 }]);

  expect(await whyCapped({ model: "claude/unknown" })).toBeUndefined();
  expect(await whyCapped({ budgetUsd: 6 })).toContain("This session has reached");
  await models.setCap({ projectId: "prj_a", sessionId: "ses_1" }, 7, actor);
  await models.setCap({ projectId: "prj_a" }, 1.5, actor);
  expect(await whyCapped({ budgetUsd: 6 })).toBeUndefined();
  expect(await whyCapped({ model: "claude/unknown" })).toContain("has no price");
  await models.setCap({ projectId: "prj_a" }, 1, actor);
  expect(await whyCapped()).toContain("The project has reached");
  expect(await whyCapped({ projectId: "prj_b" })).toBeUndefined();
  await models.setCap({}, 2, actor);
  expect(await whyCapped({ projectId: "prj_b" })).toContain("The organization has reached");
});

test.each([
  ["claude/own", 5_000_000, 50],
  ["claude/unknown", 1_000_000, 0],
])(
  "by default %s stops at a session's cap and then at the project's, until each is lifted",
  async (model, output, costUsd) => {
    const { models, callOf, record, whyCapped } = await newModels();
    expect(await whyCapped({ model })).toBeUndefined();
    expect(await record(callOf({ model }), { output })).toMatchObject({ costUsd });
    expect(await whyCapped({ model })).toMatch(/default spending cap of \$50\..*caps set USD --session ses_1/);
    await models.setCap({ projectId: "prj_a", sessionId: "ses_1" }, null, actor);
    expect(await whyCapped({ model, budgetUsd: 1 })).toBeUndefined();
    await record(callOf({ model }), { output: 9 * output });
    expect(await whyCapped({ model, rootSessionId: "ses_2" })).toContain("project has reached its default monthly");
    await models.setCap({ projectId: "prj_a" }, null, actor);
    expect(await whyCapped({ model })).toBeUndefined();
  },
);
