import { afterAll, beforeAll, expect, inject, onTestFinished, test, vi } from "vitest";
import type { InboxEntry } from "../../core/operations/inbox.ts";
import { type Client, paginate } from "../../sdk/client/index.ts";
import { connectionsOf, keyed } from "../support/connections.ts";
import { deployShop, titlesFor } from "../support/inbox.ts";
import { takeMails } from "../support/mailbox.ts";
import { newMember, newOrganization } from "../support/members.ts";
import { startModel } from "../support/model.ts";
import { roleFiles } from "../support/roles.ts";
import { startService } from "../support/service.ts";
import { agentFile, newSession, obeying } from "../support/sessions.ts";
import { newProject, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const server = inject("stack");
const user = newUser();
type Member = Awaited<ReturnType<typeof newMember>>;
let owner: Awaited<ReturnType<typeof newOrganization>>;
let shop: TestProject;
let depot: TestProject;
let finance: Member;
let reader: Member;
let outsider: Member;

beforeAll(async () => {
  owner = await newOrganization(server);
  [shop, depot] = await Promise.all([
    newProject(owner, { name: "Shop", region: "east" }),
    newProject(owner, { name: "Depot", region: "west" }),
  ]);
  await Promise.all([deployShop(shop), deployShop(depot)]);
  const inShop = (role: string) => newMember(owner, { projects: [{ projectId: shop.projectId, roles: [role] }] });
  [finance, reader, outsider] = await Promise.all([inShop("finance"), inShop("reader"), newMember(owner)]);
});
afterAll(() => user.leave());

async function countsFor({ client }: { client: Client }) {
  const counts: number[] = [];
  const left = new AbortController();
  onTestFinished(() => left.abort());
  const events = await client.inbox.events({}, { signal: left.signal });
  void (async () => {
    for await (const event of events) if (event.type === "changed") counts.push(event.count);
  })().catch(() => {});
  await vi.waitUntil(() => counts.length > 0, 30_000);
  return counts;
}

async function entryFor<Kind extends InboxEntry["kind"]>({ client }: { client: Client }, kind: Kind) {
  const find = async () => (await client.inbox.list({})).items.find((entry) => entry.kind === kind);
  return (await vi.waitUntil(find, { timeout: 60_000, interval: 200 })) as InboxEntry & { kind: Kind };
}

test("each person has the approvals that they may answer, from every region, and hears of no others", async () => {
  const { projectId } = shop;
  await owner.client.alertChannels.create({
    projectId,
    name: "mail",
    type: "email",
    address: reader.email,
    kinds: ["approval.waiting"],
  });
  const [ofFinance, ofReader] = await Promise.all([countsFor(finance), countsFor(reader)]);
  await depot.run("ship");
  const refund = await shop.start("refund", { title: "Refund 1042?", details: "Torn", approvers: ["role:finance"] });
  const restock = await depot.start("refund", { title: "Restock?" });
  await expect.poll(() => titlesFor(owner)).toEqual(["Restock?"]);
  const scrap = await depot.start("refund", { title: "Scrap?", approvers: [outsider.id, "role:owner"] });
  await expect.poll(() => titlesFor(owner)).toEqual(["Scrap?", "Restock?"]);
  expect(await Array.fromAsync(paginate(owner.client.inbox.list, { limit: 1 }))).toHaveLength(2);
  expect(await titlesFor(outsider)).toEqual(["Scrap?"]);
  const entry = await entryFor(finance, "approval");
  expect(entry).toMatchObject({ projectName: "Shop", workflowName: "refund", details: "Torn", mayOpen: false });
  expect(await titlesFor(finance)).toEqual(["Refund 1042?"]);
  expect(await titlesFor(reader)).toEqual([]);
  expect((await reader.client.inbox.ofProject({ projectId, entryId: entry.id })).items).toEqual([]);
  const env = { FOLDWORK_URL: server.url, FOLDWORK_TOKEN: finance.token };
  expect((await user.foldwork(["inbox"], { env })).stdout).toMatch(/Shop +workflow refund +Refund 1042\? +http/);

  await expect.poll(() => ofFinance).toEqual([0, 1]);
  await finance.client.runs.approve({ projectId, runId: refund.id, pauseId: entry.pauseId, approved: true });
  await expect.poll(() => ofFinance).toEqual([0, 1, 0]);
  for (const { id } of [restock, scrap]) await owner.client.runs.cancel({ projectId: depot.projectId, runId: id });
  await expect.poll(() => titlesFor(owner)).toEqual([]);
  expect(ofReader).toEqual([0]);

  await expect
    .poll(async () => (await owner.client.inbox.alerts({})).items)
    .toMatchObject([{ kind: "run.failed", projectName: "Depot" }]);
  expect((await reader.client.inbox.alerts({})).items).toEqual([]);
  await expect
    .poll(() => takeMails(server, reader.email))
    .toMatchObject([{ text: expect.stringContaining(entry.url) }]);
});

test("a connection's ask is an entry for its approvers until its call ends", async () => {
  const operator = await newProject(server);
  const { projectId } = operator;
  const service = await startService();
  onTestFinished(service.stop);
  const invited = () => newMember(server, { projects: [{ projectId, roles: [] }] });
  const [approver, other, stranger] = await Promise.all([invited(), invited(), newMember(server)]);
  const connections = connectionsOf(operator);
  await connections.set("crm", {
    ...keyed(service.url, "key"),
    toolPolicy: { default: "ask" },
    approvers: [approver.id, stranger.id],
  });
  const calling = connections.call("crm", "remove", { id: "7" });
  const { ask, title } = await entryFor(approver, "ask");
  expect([title, ask.args]).toEqual(["Allow remove on crm?", { id: "7" }]);
  expect(await Promise.all([other, stranger].map(titlesFor))).toEqual([[], []]);
  const counts = await countsFor(approver);
  await approver.client.connections.answer({ projectId, askId: ask.id, allowed: true });
  await calling;
  await expect.poll(() => counts).toEqual([1, 0]);
});

test("an agent's and a subagent's question, and a turn at a cap, are entries for those who may command them", async () => {
  const project = await newProject(server);
  const { projectId, client } = project;
  const model = await startModel((request) => ({ ...obeying(request), usage: { input: 10_000, output: 0 } }));
  onTestFinished(model.stop);
  await model.addTo(client, "inbox");
  await project.commit({
    ".work/agents/clerk.json": agentFile("inbox/claude-haiku-4-5"),
    ...roleFiles({
      talker: { agents: ["clerk"], permissions: ["sessions:read", "program:read"] },
      manager: { agents: ["clerk"], permissions: ["sessions:write", "program:read"] },
      stopper: { permissions: ["sessions:write"] },
    }),
  });
  const invited = (role: string) => newMember(server, { projects: [{ projectId, roles: [role] }] });
  const [starter, onlooker, manager, stopper] = await Promise.all([
    invited("talker"),
    invited("talker"),
    invited("manager"),
    invited("stopper"),
  ]);
  const counts = await countsFor(starter);
  const session = await newSession(starter.client, projectId, "clerk");
  const ask = (question: string) => `ask_user ${JSON.stringify({ question, options: ["Post", "Courier"] })}`;

  await session.send(ask("Which carrier?"));
  const { request } = await entryFor(starter, "request");
  expect(request).toMatchObject({ text: "Which carrier?", options: ["Post", "Courier"] });
  expect(await Promise.all([manager, onlooker, stopper].map(titlesFor))).toEqual([["Which carrier?"], [], []]);
  await session.command({ type: "respond", requestId: request.id, response: { text: "Post" } });
  expect(await titlesFor(manager)).toEqual([]);
  await session.rested();

  await client.spendingCaps.setOfSession({ ...session.at, capUsd: 0.001 });
  await session.send(`start_subagent ${JSON.stringify({ name: "packer", task: ask("Which box?") })}`);
  expect(await entryFor(manager, "cap")).toMatchObject({ scope: "session", capUsd: 0.001 });
  expect(await entryFor(starter, "cap")).not.toHaveProperty("capUsd");
  await manager.client.spendingCaps.setOfSession({ ...session.at, capUsd: 10 });
  expect(await entryFor(starter, "request")).toMatchObject({ title: "Which box?", isSubagent: true });
  await expect.poll(() => titlesFor(starter)).toEqual(["Which box?"]);
  await expect.poll(() => counts.at(-1)).toBe(1);

  await client.sessions.delete(session.at);
  await expect.poll(() => counts.at(-1)).toBe(0);
});
