import { expect, inject, onTestFinished, test } from "vitest";
import { checkPage, openConsole, PHONE } from "../support/chromium.ts";
import { connectionsOf, keyed } from "../support/connections.ts";
import { deployShop } from "../support/inbox.ts";
import { newMember, newOrganization, PASSWORD } from "../support/members.ts";
import { startModel } from "../support/model.ts";
import { startPushService } from "../support/push-service.ts";
import { roleFiles } from "../support/roles.ts";
import { startService } from "../support/service.ts";
import { agentFile, newSession, obeying } from "../support/sessions.ts";
import { newProject } from "../support/stack.ts";

const server = inject("stack");

// In the operator's organization, which alone may reach a model, an API and a push service on loopback.
test("a member answers all that waits in place, and follows an alert to its run", async () => {
  const project = await newProject(server, { name: "Shop" });
  const { projectId, client } = project;
  const model = await startModel((request) => ({ ...obeying(request), usage: { input: 10_000, output: 0 } }));
  const service = await startService();
  onTestFinished(model.stop);
  onTestFinished(service.stop);
  await model.addTo(client, "console-inbox");
  await deployShop(project, {
    ".work/agents/clerk.json": agentFile("console-inbox/claude-haiku-4-5"),
    ...roleFiles({ manager: { agents: ["clerk"], permissions: ["runs:read", "sessions:write", "program:read"] } }),
  });
  const ada = await newMember(server, { projects: [{ projectId, roles: ["manager"] }] });
  const page = await openConsole(ada, "/inbox");
  await page.getByText("Nothing waits for you").waitFor();
  await checkPage(page, "inbox-empty");

  const failed = await project.run("ship");
  const approvers = [ada.id, "role:owner"];
  const details = "Zoë Martin says that the parcel came torn.\nShe has had no other refund this year.";
  const refund = await project.start("refund", {
    title: "Refund €40 for order 1042?",
    details,
    approvers,
    timeout: "2d",
  });
  const other = await project.start("refund", { title: "Refund <b>€900</b> for order 977?", approvers });
  const connections = connectionsOf(project);
  await connections.set("crm", { ...keyed(service.url, "key"), toolPolicy: { default: "ask" }, approvers });
  const calling = connections.call("crm", "remove", { id: "contact-2291" }).catch((error) => error.message);
  const session = await newSession(ada.client, projectId, "clerk");
  await session.send(
    `Ship order 1043\nask_user ${JSON.stringify({ question: "Which carrier?", options: ["Post", "Courier"] })}`,
  );
  const entry = (name: string) => page.getByRole("article", { name });
  await entry("Which carrier?").getByRole("button", { name: "Courier" }).waitFor();
  await page.getByRole("link", { name: "Inbox 4 waiting" }).waitFor();
  await page.getByRole("link", { name: "1 run of ship failed" }).waitFor();
  await checkPage(page, "inbox");

  await client.runs.approve({
    projectId,
    runId: other.id,
    pauseId: String((await project.get(other.id)).waits?.[0]?.id),
    approved: false,
  });
  await entry("<b>€900</b>").waitFor({ state: "detached" });
  await entry("Allow remove on crm?").getByRole("button", { name: "Deny" }).click();
  expect(await calling).toMatch(/A person denied/);
  await client.spendingCaps.setOfSession({ ...session.at, capUsd: 0.01 });
  await entry("Which carrier?").getByRole("button", { name: "Courier" }).click();
  await page.getByRole("button", { name: "Raise the cap" }).waitFor();
  await checkPage(page, "inbox-cap");
  await page.getByRole("button", { name: "Raise the cap" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Raise" }).click();
  await entry("spending cap").waitFor({ state: "detached" });
  expect((await session.rested()).requests[0]?.response).toEqual({ text: "Courier" });

  await page.setViewportSize(PHONE);
  await entry("order 1042").getByTitle("This entry's own page").click();
  await page.getByRole("heading", { name: "Request" }).waitFor();
  await page.reload();
  const approve = page.getByRole("button", { name: "Approve" });
  expect((await approve.boundingBox())?.height).toBeGreaterThanOrEqual(44);
  await checkPage(page, "inbox-entry");
  await approve.click();
  expect((await project.ended(refund.id)).result).toMatchObject({ approved: true, by: ada.id });
  await page.getByRole("link", { name: "Go to your inbox" }).click();

  await page.getByRole("link", { name: "1 run of ship failed" }).click();
  expect(await page.getByRole("link", { name: "Open the run" }).getAttribute("href")).toContain(failed.id);
  await page.getByText("The carrier refused <b>order 1042</b>").waitFor();
  await checkPage(page, "alert");
  await page.getByRole("main").getByRole("link", { name: "Alerts" }).click();
  await page.getByRole("table", { name: "Alerts" }).waitFor();
  await checkPage(page, "alerts");
});

test("a device is subscribed, shows a push through its service worker, and follows its sign-in", async () => {
  const project = await newProject(server, { name: "Shop" });
  const service = await startPushService();
  onTestFinished(service.stop);
  const [ada] = await Promise.all([newMember(server), deployShop(project)]);
  const { applicationServerKey } = await ada.client.pushSubscriptions.key({});
  const device = service.newDevice(applicationServerKey);
  const page = await openConsole(ada, "/inbox", { permissions: ["notifications"] });
  // The browser's own would ask its maker's push service.
  await page.context().addInitScript(`{
    const given = ${JSON.stringify(device.subscription)};
    const subscription = { ...given, toJSON: () => given };
    PushManager.prototype.subscribe = async (options) => {
      localStorage.subscribedWith = options.applicationServerKey;
      return subscription;
    };
    PushManager.prototype.getSubscription = async () => (localStorage.subscribedWith ? subscription : null);
  }`);
  await page.goto("/inbox/notifications");
  const devtools = await page.context().newCDPSession(page);
  const registered = new Promise<string>((resolve) =>
    devtools.on(
      "ServiceWorker.workerRegistrationUpdated",
      ({ registrations: [one] }) => one && resolve(one.registrationId),
    ),
  );
  await devtools.send("ServiceWorker.enable");
  await page.getByRole("button", { name: "Turn on" }).click();
  await page.getByText("Notifications are on").waitFor();
  expect(await page.evaluate("localStorage.subscribedWith")).toBe(applicationServerKey);
  await checkPage(page, "notifications");

  await project.start("refund", { title: "Refund €40?", approvers: [ada.id] });
  await expect.poll(() => device.messages).toHaveLength(1);
  const data = JSON.stringify(device.messages[0]);
  await devtools.send("ServiceWorker.deliverPushMessage", {
    origin: server.url,
    registrationId: await registered,
    data,
  });
  const shown = () =>
    page.evaluate(
      "navigator.serviceWorker.ready.then((one) => one.getNotifications()).then((all) => all.map(({ title, body }) => [title, body]))",
    );
  await expect.poll(shown).toEqual([["Refund €40?", "refund in Shop"]]);

  // No protocol can tap a notification, and only a real tap may open a window.
  const [worker] = page.context().serviceWorkers();
  const opened = await worker?.evaluate<string>(`new Promise(async (resolve) => {
    clients.openWindow = async (path) => resolve(path);
    const [notification] = await registration.getNotifications();
    dispatchEvent(Object.assign(new NotificationEvent("notificationclick", { notification }), { waitUntil() {} }));
  })`);
  await page.goto(String(opened));
  await page.getByRole("article", { name: "Refund €40?" }).getByRole("button", { name: "Approve" }).waitFor();
  expect(await page.evaluate("caches.keys()")).toEqual([]);

  const devices = async () => (await ada.client.pushSubscriptions.list({})).items;
  await page.getByTitle("Account").click();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Email").fill(ada.email);
  expect(await devices()).toEqual([]);
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.waitForURL((url) => !url.pathname.startsWith("/sign-in"));
  await page.goto("/inbox/notifications");
  await page.getByRole("button", { name: "Turn off" }).click();
  await page.getByText("Notifications are off").waitFor();
  expect(await devices()).toEqual([]);
});

test("the app has a manifest that the browser takes, and each of its icons", async () => {
  const page = await openConsole(await newOrganization(server), "/inbox");
  const { errors, data } = await (await page.context().newCDPSession(page)).send("Page.getAppManifest");
  expect(errors).toEqual([]);
  const icons = [...JSON.parse(String(data)).icons, { src: "/apple-touch-icon.png", sizes: "180x180" }];
  for (const { src, sizes } of icons.filter(({ sizes }) => sizes !== "any")) {
    const png = Buffer.from(await (await fetch(server.url + src)).arrayBuffer());
    expect(`${png.readUInt32BE(16)}x${png.readUInt32BE(20)}`).toBe(sizes);
  }
});
