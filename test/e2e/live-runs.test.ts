// `cancelOn` and `signalOn`: one event ends or wakes the run that another began.
import { randomUUID } from "node:crypto";
import { beforeAll, expect, inject, test } from "vitest";
import { chain, waitingOn } from "../support/chains.ts";
import { newMember } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, post, type TestProject } from "../support/stack.ts";
import { SENDERS } from "../support/webhook-senders.ts";

const stack = inject("stack");
let project: TestProject;
let projectId: string;

const INVOICE = '"payload.body.data.object.id"';
const stripe = (type: string) =>
  `trigger("webhook", { name: "stripe", verify: { scheme: "stripe", secret: "STRIPE" }, where: { payload: { body: { type: "${type}" } } } })`;
const orders = (type: string) => `trigger("webhook", { name: "orders", where: { "payload.body.type": "${type}" } })`;

const WORKFLOWS =
  chain(
    "remind",
    ['return sleep("3d");', 'return "reminded";'],
    `triggers: [${stripe("invoice.payment_failed")}], concurrency: { key: ${INVOICE} },
    cancelOn: [{ trigger: ${stripe("invoice.paid")}, key: ${INVOICE} }]`,
  ) +
  chain("receipt", ["return null;"], `triggers: [${stripe("invoice.paid")}]`) +
  chain(
    "order",
    ['return pause({ signal: "shipped" });', "return input.value.payload.body.note;"],
    `signalOn: [{ trigger: ${orders("shipped")}, key: "payload.body.id", signal: "shipped" }],
    cancelOn: [{ trigger: ${orders("refunded")}, key: "payload.body.id" }]`,
  ) +
  chain(
    "booking",
    ['return pause({ signal: "confirm" });', "return input.value.note;"],
    `signalOn: [{ trigger: trigger("tool", { name: "confirm", description: "Confirms." }), key: "booking.id" }],
    cancelOn: [{ trigger: trigger("tool", { name: "drop", description: "Cancels." }), key: "id" }]`,
  ) +
  chain(
    "review",
    ['return pause({ signal: "push" });', "return input.value.after;"],
    'signalOn: [{ trigger: trigger("push", {}), key: "ref" }]',
  );

beforeAll(async () => {
  project = await newProject(stack);
  projectId = project.projectId;
  await project.setSecret("STRIPE", SENDERS.stripe.secret);
  await project.deploy(WORKFLOWS, { files: roleFiles({ buyer: { workflows: ["order", "booking"] } }) });
});

async function fromStripe(type: string, invoice: string, id = `evt_${randomUUID()}`) {
  const body = JSON.stringify({ id, type, data: { object: { id: invoice } } });
  const answer = await post(
    await project.webhookUrl("stripe"),
    body,
    SENDERS.stripe.sign(body, Math.floor(Date.now() / 1000)).headers,
  );
  expect(answer.status).toBe(202);
  return answer.body.runIds as string[];
}

async function journeyOf(invoice: string) {
  const [runId = ""] = await fromStripe("invoice.payment_failed", invoice);
  await waitingOn(project, runId);
  return runId;
}

async function waitingOrder(correlationKey: string) {
  return (await waitingOn(project, (await project.start("order", null, { correlationKey })).id)).runId;
}

test("a journey begun by invoice.payment_failed stops at invoice.paid on the same URL", async () => {
  // Enough invoices that their journeys lie in both shards, and apart from the run that each payment starts.
  const [other = "", ...journeys] = await Promise.all(
    Array.from({ length: 9 }, (_, index) => journeyOf(`in_${index}`)),
  );
  for (const [index, runId] of journeys.entries()) {
    const started = await fromStripe("invoice.paid", `in_${index + 1}`);
    expect(await project.get(runId)).toMatchObject({
      status: "canceled",
      error: { message: expect.stringContaining("webhook stripe") },
    });
    expect((await project.client.deliveries.list({ projectId, runId })).items).toMatchObject([
      {
        actions: expect.arrayContaining([
          { action: "canceled", workflowName: "remind", runId },
          { action: "started", workflowName: "receipt", runId: started[0] },
        ]),
      },
      { actions: [{ action: "started", runId }] },
    ]);
    expect(started).toHaveLength(1);
  }
  expect(await project.get(other)).toMatchObject({ status: "waiting" });
});

test("a repeat of an old invoice.paid leaves a newer journey alone, whether or not it found one the first time", async () => {
  const early = await fromStripe("invoice.paid", "in_again", "evt_early");
  const first = await journeyOf("in_again");
  const paid = await fromStripe("invoice.paid", "in_again", "evt_paid");
  const second = await journeyOf("in_again");
  expect(await fromStripe("invoice.paid", "in_again", "evt_early")).toEqual(early);
  expect(await fromStripe("invoice.paid", "in_again", "evt_paid")).toEqual(paid);
  expect([(await project.get(first)).status, (await project.get(second)).status]).toEqual(["canceled", "waiting"]);
});

test("a workflow with no other trigger is signalled with the event, which is discarded if it finds no run", async () => {
  const url = await project.webhookUrl("orders");
  const runId = await waitingOrder("7");
  const ship = (more: object) => post(url, JSON.stringify({ type: "shipped", ...more }));
  for (const stray of [{ id: 8 }, {}]) expect(await ship(stray)).toEqual({ status: 202, body: { runIds: [] } });
  expect(await ship({ id: 7, note: "x".repeat(70_000) })).toMatchObject({ status: 413 });
  expect(await ship({ id: { no: "key" } })).toMatchObject({ status: 422 });
  await ship({ id: 7, note: "by sea" });
  expect(await project.ended(runId)).toMatchObject({ result: "by sea" });
  expect(await project.list({ workflow: "order" })).toHaveLength(1);
});

test("a push signals a run, and starts none", async () => {
  const { id } = await project.start("review", null, { correlationKey: "refs/heads/topic" });
  const { sha } = await project.client.commits.create({
    projectId,
    branch: "topic",
    message: "Note",
    files: { "a.md": "a" },
  });
  expect(await project.ended(id)).toMatchObject({ result: sha });
  expect(await project.list({ workflow: "review" })).toHaveLength(1);
});

test("a tool cancels or signals its caller's own run, and no other", async () => {
  const { client, token } = await tokenWith(stack, project, ["buyer"]);
  expect((await client.tools.list({ projectId })).items[0]).toMatchObject({
    name: "confirm",
    inputSchema: { required: ["booking"], properties: { booking: { properties: { id: { type: "string" } } } } },
  });
  const book = (correlationKey: string) => client.runs.start({ projectId, workflowName: "booking", correlationKey });
  const [kept, dropped] = await Promise.all([book("kept"), book("dropped")]);
  const others = await project.start("booking", null, { correlationKey: "theirs" });
  const call = async (name: string, given: object) => {
    const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: given } };
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    };
    return (await fetch(project.mcpUrl, { method: "POST", headers, body: JSON.stringify(request) })).text();
  };
  expect(await call("confirm", { booking: { id: "kept" }, note: "aisle" })).toContain(`{"runId":"${kept.id}"`);
  expect(await call("drop", { id: "dropped" })).not.toContain("isError");
  expect(await call("drop", { id: "theirs" })).toContain("No live run has that key");
  expect(await call("drop", {})).toContain("no value at id");
  expect(await project.ended(kept.id)).toMatchObject({ result: "aisle" });
  expect(await project.ended(dropped.id)).toMatchObject({ status: "canceled" });
  await waitingOn(project, others.id);

  const first = await book("again");
  const drop = () => client.tools.call({ projectId, name: "drop", arguments: { id: "again" }, idempotencyKey: "once" });
  await drop();
  await project.ended(first.id);
  const second = await book("again");
  expect(await drop()).toMatchObject({ id: first.id });
  await waitingOn(project, second.id);
});

test("a member's own webhook reaches only that member's runs, and only that member sees its deliveries", async () => {
  const member = await newMember(stack);
  await project.client.memberships.set({ projectId, memberId: member.id, roles: ["buyer"] });
  const own = { projectId, workflowName: "order" };
  const { digest } = await member.client.ownEnablements.preview(own);
  const url = String((await member.client.ownEnablements.enable({ ...own, digest })).webhooks?.[0]?.url);
  const others = await waitingOrder("theirs");
  const { id: mine } = await member.client.runs.start({ ...own, correlationKey: "mine" });
  for (const type of ["shipped", "refunded"]) await post(url, JSON.stringify({ type, id: "theirs" }));
  await post(url, JSON.stringify({ type: "refunded", id: "mine" }));
  expect(await project.get(others)).toMatchObject({ status: "waiting", step: 0 });
  expect(await project.ended(mine)).toMatchObject({ status: "canceled" });

  const { items } = await member.client.ownDeliveries.list({ projectId });
  expect(items.map(({ actions }) => actions[0]?.action)).toEqual(["canceled", "discarded", "discarded"]);
  const delivery = { projectId, deliveryId: String(items[1]?.id) };
  expect(await member.client.ownDeliveries.get(delivery)).toMatchObject({ request: { body: { id: "theirs" } } });
  expect(await member.client.ownDeliveries.replay(delivery)).toMatchObject({ actions: [{ action: "discarded" }] });
  const { deliveries, ownDeliveries } = project.client;
  for (const call of [deliveries.get, deliveries.replay, ownDeliveries.get, ownDeliveries.replay])
    await expect(call(delivery)).rejects.toMatchObject({ code: "not_found" });
  expect((await deliveries.list({ projectId, runId: mine })).items).toEqual([]);
});

test("they are part of what enabling agrees to", async () => {
  const preview = () => project.client.enablements.preview({ projectId, workflowName: "order" });
  const before = await preview();
  expect(before.triggers).toMatchObject([
    { kind: "webhook", reach: { action: "cancel", key: ["payload.body.id"] } },
    { kind: "webhook", reach: { action: "signal", signal: "shipped" } },
  ]);
  const deployed = await project.deploy(WORKFLOWS.replace('"payload.body.id" }', '"payload.body.other" }'), {
    enable: false,
  });
  expect(deployed.staleEnablements).toMatchObject([{ workflowName: "order" }]);
  expect((await preview()).digest).not.toBe(before.digest);
});
