// In the operator's organization, which alone may reach a push service on loopback.
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import type { Client } from "../../sdk/client/index.ts";
import { deployShop, titlesFor } from "../support/inbox.ts";
import { logIn, newMember, newOrganization, signIn } from "../support/members.ts";
import { type PushService, startPushService } from "../support/push-service.ts";
import { newProject } from "../support/stack.ts";

const server = inject("stack");
let service: PushService;

beforeAll(async () => {
  service = await startPushService();
});
afterAll(() => service.stop());

async function subscribe({ client }: { client: Client }, statuses?: number[]) {
  const device = service.newDevice((await client.pushSubscriptions.key({})).applicationServerKey, statuses);
  return { ...device, ...(await client.pushSubscriptions.add(device.subscription)) };
}

test("a push reaches the devices of those who may answer, and only while they may", async () => {
  const project = await newProject(server, { name: "Shop" });
  const { projectId, client } = project;
  await deployShop(project);
  const invited = (role: string) => newMember(server, { projects: [{ projectId, roles: [role] }] });
  const [ada, reader, leaver, demoted] = await Promise.all([
    invited("finance"),
    invited("reader"),
    invited("finance"),
    invited("finance"),
  ]);
  const phone = await subscribe(ada);
  const flaky = await subscribe(ada, [503]);
  await subscribe(ada, [404]);
  await subscribe(ada, [410]);
  const removed = await subscribe(ada);
  await ada.client.pushSubscriptions.delete({ subscriptionId: removed.id });
  await expect(reader.client.pushSubscriptions.delete({ subscriptionId: phone.id })).rejects.toMatchObject({
    code: "not_found",
  });

  const login = await logIn(server.url, ada.browser);
  const revoked = await subscribe(login);
  await ada.client.ownTokens.revoke({ tokenId: login.tokenId });

  const { browser } = await signIn(server.url, ada.email);
  const signedOut = service.newDevice((await ada.client.pushSubscriptions.key({})).applicationServerKey);
  const post = (path: string, body?: string) =>
    browser.request(server.url + path, { method: "POST", headers: { origin: server.url }, body });
  expect((await post("/api/me/push-subscriptions", JSON.stringify(signedOut.subscription))).status).toBe(200);
  await post("/sign-out");

  const ofLeaver = await subscribe(leaver);
  await client.members.remove({ memberId: leaver.id });
  const ofReader = await subscribe(reader);
  const ofDemoted = await subscribe(demoted, [503]);

  await project.start("refund", { title: "Refund €40 to Zoë?", approvers: ["role:finance"] });
  await expect.poll(() => phone.messages).toHaveLength(1);
  await client.memberships.set({ projectId, memberId: demoted.id, roles: ["reader"] });
  const [entry] = (await ada.client.inbox.list({})).items;
  const path = new URL(String(entry?.url)).pathname;
  const first = { title: "Refund €40 to Zoë?", body: "refund in Shop", path, tag: entry?.id };
  await expect.poll(() => flaky.messages).toEqual([first]);

  // These come within the gap after the first round.
  const start = (title: string) => project.start("refund", { title, approvers: ["role:finance"] });
  const [answered] = await Promise.all([start("Answered in time"), start("界".repeat(4000)), start("界".repeat(4000))]);
  await expect.poll(() => titlesFor(ada)).toHaveLength(4);
  await client.runs.cancel({ projectId, runId: answered.id });
  await expect.poll(() => flaky.messages).toHaveLength(2);
  await expect
    .poll(() => phone.messages)
    .toMatchObject([first, { title: "2 things wait for you in Shop", path: "/inbox" }]);

  for (const { messages } of [removed, revoked, signedOut, ofLeaver, ofReader, ofDemoted]) expect(messages).toEqual([]);
  const left = (await ada.client.pushSubscriptions.list({})).items;
  expect(left.map(({ id }) => id)).toEqual([phone.id, flaky.id].sort());
  expect(JSON.stringify(left)).not.toContain(phone.subscription.endpoint);
  expect(service.faults).toEqual([]);
});

test("a subscription needs a public endpoint and a real key, and a member has at most 20", async () => {
  const { subscription } = service.newDevice("");
  const { client } = await newOrganization(server);
  const endpoint = subscription.endpoint.replace("http:", "https:");
  await expect(client.pushSubscriptions.add({ ...subscription, endpoint })).rejects.toThrow(/only the public internet/);

  const member = await newMember(server);
  const keys = { ...subscription.keys, p256dh: `B${"A".repeat(86)}` };
  await expect(member.client.pushSubscriptions.add({ ...subscription, keys })).rejects.toThrow(/P-256/);
  const adding = await Promise.allSettled(Array.from({ length: 21 }, () => subscribe(member)));
  expect(adding.filter(({ status }) => status === "rejected")).toMatchObject([{ reason: { code: "over_limit" } }]);
  const again = adding.find((one) => one.status === "fulfilled")?.value.subscription ?? subscription;
  await member.client.pushSubscriptions.add(again);
  expect((await member.client.pushSubscriptions.list({})).items).toHaveLength(20);
  await member.client.ownTokens.revoke({ tokenId: member.tokenId });
});
