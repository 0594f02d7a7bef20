import { randomUUID } from "node:crypto";
import { beforeAll, expect, inject, test } from "vitest";
import { CAPPED_MAX_ENTRIES } from "../../core/deliveries.ts";
import type { DeliveryFilter } from "../../core/operations/deliveries.ts";
import { createClient, paginate } from "../../sdk/client/index.ts";
import { newOrganization } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, oneStep, post, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";
import { SENDERS } from "../support/webhook-senders.ts";

const stack = inject("stack");
const { secret, sign } = SENDERS.github;
const VERIFY = 'verify: { scheme: "github", secret: "HOOK" }';

let organization: Awaited<ReturnType<typeof newOrganization>>;
let project: TestProject;
let projectId: string;

const hook = (name: string, config: string, input = "WebhookInput") =>
  oneStep(name, "return JSON.stringify(input.payload.body).length;", {
    input,
    triggers: `trigger("webhook", { ${config} })`,
  });

const source = (action: string, open = "") =>
  hook(
    "onPull",
    `name: "github", ${VERIFY}, where: { "payload.body.action": ${action} }, respond: { when: { body: { ping: { $exists: true } } }, echo: "body.ping" }`,
  ) +
  hook("typed", 'name: "typed"', "WebhookInput<{ count: number }>") +
  hook("flooded", `name: "flooded", ${VERIFY}`) +
  hook("open", `name: "open", ${open}`);

beforeAll(async () => {
  organization = await newOrganization(stack);
  project = await newProject(organization);
  projectId = project.projectId;
  await project.setSecret("HOOK", secret);
  await project.deploy(source('"opened"'), { files: roleFiles({ watcher: { permissions: ["webhooks:read"] } }) });
});

const log = (filter: DeliveryFilter = {}) =>
  Array.fromAsync(paginate(project.client.deliveries.list, { projectId, ...filter, limit: 4 }));
const latest = async () => {
  const { items } = await project.client.deliveries.list({ projectId, limit: 1 });
  return project.client.deliveries.get({ projectId, deliveryId: String(items[0]?.id) });
};
const replay = (deliveryId: string, more = {}) => project.client.deliveries.replay({ projectId, deliveryId, ...more });

async function signed(event: object, headers: Record<string, string> = {}, name = "github") {
  const body = JSON.stringify(event);
  const all = { ...(await sign(body)).headers, "x-github-delivery": randomUUID(), ...headers };
  const response = await fetch(await project.webhookUrl(name), { method: "POST", body, headers: all });
  return { status: response.status, text: await response.text() };
}

test("each request is logged with what came of it", async () => {
  const [runId] = JSON.parse((await signed({ action: "opened" }, { "x-github-delivery": "first" })).text).runIds;
  await signed({ action: "opened" }, { "x-github-delivery": "first", "x-retry": "1" });
  await signed({ action: "closed" });
  expect(await signed({ ping: "pong" })).toEqual({ status: 200, text: "pong" });
  await signed({ action: "opened" }, { "x-hub-signature-256": "sha256=00" });
  await post(await project.webhookUrl("typed"), '{"count":"1"}');
  await post(`${await project.webhookUrl("github")}x`, "a stranger's");
  await post((await project.webhookUrl("github")).replace("/github/", "/%00/"), "{}");

  const entries = (await log()).reverse();
  const actions = [{ action: "started", workflowName: "onPull", runId }];
  expect(entries).toMatchObject([
    { webhook: "github", outcome: "accepted", reason: "Started onPull.", senderId: "first", isVerified: true, actions },
    { outcome: "duplicate", duplicateOf: entries[0]?.id, actions },
    { outcome: "filtered", actions: [] },
    { outcome: "handshake" },
    { outcome: "refused", status: 401, isVerified: false, reason: expect.stringContaining("does not match") },
    { webhook: "typed", outcome: "refused", status: 422, reason: expect.stringContaining("body.count") },
    { webhook: "github", outcome: "refused", status: 404 },
    { webhook: "", outcome: "refused", status: 404 },
  ]);
  const details = await Promise.all(
    entries.map(({ id }) => project.client.deliveries.get({ projectId, deliveryId: id })),
  );
  expect(details.map(({ request }) => request?.body)).toEqual([
    { action: "opened" },
    { action: "opened" },
    { action: "closed" },
    '{"ping":"pong"}',
    '{"action":"opened"}',
    { count: "1" },
    undefined,
    undefined,
  ]);
  expect(details[1]?.request?.headers).toMatchObject({ "x-retry": "1" });

  const idsOf = async (filter: DeliveryFilter) =>
    (await log(filter)).map(({ id }) => entries.findIndex((one) => one.id === id));
  expect(await idsOf({ senderId: "first" })).toEqual([1, 0]);
  expect(await idsOf({ runId })).toEqual([1, 0]);
  expect(await idsOf({ webhook: "github", outcome: "refused" })).toEqual([6, 4]);
  expect(await idsOf({ since: entries[0]?.at, until: "2999-01-01T00:00:00Z" })).toHaveLength(8);
  expect(await idsOf({ until: entries[0]?.at })).toEqual([]);
});

test("credentials are masked, and a request is shown only to those who may read runs", async () => {
  const headers = { authorization: "Basic credential", "x-api-key": "credential", "x-kept": "kept" };
  for (const signature of [{}, { "x-hub-signature-256": "sha256=credential" }]) {
    await signed({ action: "opened", note: `it is ${secret}` }, { ...headers, ...signature } as Record<string, string>);
    const { request } = await latest();
    expect(request?.headers).toMatchObject({ "x-api-key": "[masked]", "x-kept": "kept" });
    expect(JSON.stringify(request)).toContain("it is [secret HOOK]");
    expect(JSON.stringify(request)).not.toMatch(/credential|sha256=/);
  }
  const { deliveries } = createClient(await tokenWith(organization, project, ["watcher"]));
  expect(await deliveries.get({ projectId, deliveryId: (await latest()).id })).toMatchObject({ request: null });
});

test("a flood of refused requests is counted past the cap, and keeps no good request out", async () => {
  const url = await project.webhookUrl("flooded");
  const flood = Array.from({ length: 100 }, () => post(url, "x".repeat(50_000)));
  expect((await signed({}, {}, "flooded")).status).toBe(202);
  expect(new Set((await Promise.all(flood)).map(({ status }) => status))).toEqual(new Set([401]));
  const refused = await log({ webhook: "flooded", outcome: "refused" });
  expect(refused.map(({ count }) => count).sort((a, b) => a - b)).toEqual([
    ...Array(CAPPED_MAX_ENTRIES).fill(1),
    100 - CAPPED_MAX_ENTRIES,
  ]);
  const deliveryId = String(refused.find(({ count }) => count === 1)?.id);
  expect(JSON.stringify(await project.client.deliveries.get({ projectId, deliveryId })).length).toBeLessThan(6000);

  // Even so, a new secret holds at once.
  await project.setSecret("HOOK", "another secret");
  expect((await signed({}, {}, "flooded")).status).toBe(401);
  await project.setSecret("HOOK", secret);
  expect((await signed({}, {}, "flooded")).status).toBe(202);
});

test("a replay goes to the bindings of now, and never passes off a request as verified", async () => {
  const large = { action: "closed", text: "x".repeat(100_000) };
  await signed(large);
  const filtered = await latest();
  await signed(large, { "x-hub-signature-256": "sha256=00" });
  const forged = await latest();
  await post(await project.webhookUrl("open"), "{}");
  const unverified = await latest();
  expect(await replay(unverified.id)).toMatchObject({ outcome: "accepted", isVerified: false });

  const githubUrl = await project.webhookUrl("github");
  await project.deploy(source('["opened", "closed"]', VERIFY));
  // The edge's routing, which would filter it, is old at this point.
  const body = JSON.stringify({ action: "closed" });
  expect((await post(githubUrl, body, (await sign(body)).headers)).body.runIds).toHaveLength(1);

  const again = await replay(filtered.id, { idempotencyKey: "once" });
  expect(again).toMatchObject({ outcome: "accepted", isVerified: true, replay: { of: filtered.id } });
  expect(await project.ended(String(again.actions[0]?.runId))).toMatchObject({ result: JSON.stringify(large).length });
  expect(await latest()).toMatchObject({ id: again.id, request: { body: large } });
  expect(await replay(filtered.id, { idempotencyKey: "once" })).toMatchObject({
    outcome: "duplicate",
    actions: again.actions,
  });
  await expect(replay(filtered.id, { workflowName: "typed" })).rejects.toMatchObject({ code: "not_found" });
  await expect(replay(forged.id)).rejects.toThrow("only once it has been let in");
  await expect(replay(unverified.id)).rejects.toThrow("may be anyone's");
});

test("a delivery that the organization's limit refused can be replayed once there is room", async () => {
  const { policies } = createClient(stack);
  await policies.set({ organizationId: organization.id, maxActiveRuns: 0 });
  expect(await post(await project.webhookUrl("typed"), '{"count":1}')).toMatchObject({ status: 429 });
  const refused = await latest();
  expect(refused).toMatchObject({ status: 429, actions: [{ action: "skipped", code: "over_limit" }] });
  await policies.set({ organizationId: organization.id });
  expect(await replay(refused.id)).toMatchObject({ actions: [{ action: "started", workflowName: "typed" }] });
});

test("the command line lists, shows and replays", async () => {
  const user = newUser();
  const webhooks = async (...args: string[]) =>
    (
      await user.foldwork(["webhooks", ...args, "--project", projectId], {
        env: { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: organization.token },
      })
    ).stdout;
  const [id = ""] =
    /dlv_\w+/.exec(await webhooks("log", "github", "--sender-id", "first", "--outcome", "accepted")) ?? [];
  expect(await webhooks("get", id)).toMatch(/accepted: Started onPull.*x-github-delivery +first.*"action": "opened"/s);
  expect(await webhooks("replay", id)).toMatch(/Replay of +dlv_.*started +onPull +run_/s);
  await user.leave();
});

test("refusals raise an alert for their webhook", async () => {
  await expect
    .poll(async () => (await project.client.alerts.list({ projectId })).items, { interval: 500 })
    .toContainEqual(expect.objectContaining({ kind: "delivery.refused", subject: "flooded" }));
});

test("deliveries are purged after 30 days, before their runs", async () => {
  const sweep = async (days: number) => {
    const asOf = new Date(Date.now() + days * 86_400_000).toISOString();
    await createClient(stack).retention.sweep({ organizationId: organization.id, asOf });
    return log();
  };
  const before = await log();
  expect(await sweep(29)).toEqual(before);
  expect(await sweep(31)).toEqual([]);
  expect(await project.list()).not.toEqual([]);
});
