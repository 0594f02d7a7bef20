import type { Page } from "playwright-core";
import { beforeAll, expect, inject, test } from "vitest";
import { checkPage, DESKTOP, newPage, openConsole, PHONE } from "../support/chromium.ts";
import { invite, newEmail, newMember, newOrganization, PASSWORD } from "../support/members.ts";
import { askMcp, newOAuthClient } from "../support/oauth.ts";
import { tokenWith } from "../support/roles.ts";
import { newShop, shopSource } from "../support/shop.ts";
import { post, type TestProject } from "../support/stack.ts";

const server = inject("stack");

let owner: Awaited<ReturnType<typeof newOrganization>>;
let shop: TestProject;
let home: string;

beforeAll(async () => {
  owner = await newOrganization(server);
  shop = await newShop(owner);
  home = `/projects/${shop.projectId}`;
});

const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).last().click();
const follow = (page: Page, name: string) => page.getByRole("main").getByRole("link", { name }).first().click();
const sidebar = (page: Page) => page.getByRole("navigation", { name: "Main" });
const goTo = (page: Page, name: string) => sidebar(page).getByRole("link", { name, exact: true }).click();
const field = (page: Page, name: string) => page.getByRole("dialog").getByLabel(name, { exact: true });
const submit = (page: Page) => page.getByRole("dialog").locator("[type=submit]").click();

async function loseReply(page: Page, url: string) {
  await page.route(url, (route) => route.fetch().then(() => route.abort()));
  const lost = page.waitForEvent("requestfailed", (request) => request.method() === "POST");
  await submit(page);
  await lost;
  await page.getByRole("alert").waitFor();
  await page.unrouteAll();
}

async function shownRun(page: Page) {
  await page.waitForURL(/\/runs\/run_/);
  return shop.ended(new URL(page.url()).pathname.split("/").at(-1) ?? "");
}

test("a new owner gets from signing in to a first result by clicks alone", async () => {
  const page = await openConsole(await newOrganization(server), "/");
  await follow(page, "New project");
  await page.getByLabel("Name").fill("Shop");
  await press(page, "Create project");
  await follow(page, "Greet someone");
  await press(page, "Run");
  await field(page, "Name").fill("Ada");
  await field(page, "Language").selectOption("fr");
  await submit(page);
  await page.getByRole("figure", { name: "Result" }).getByText("Bonjour, Ada!").waitFor();
  await goTo(page, "Workflows");
  await follow(page, "Confirm an order");
  await page.getByText("A request to the webhook “orders”").first().waitFor();
  await page.getByRole("button", { name: "Add up the items" }).waitFor();
  await checkPage(page, "workflow");
  await page.setViewportSize(PHONE);
  const graph = page.getByRole("region", { name: "Graph" });
  await expect.poll(() => graph.evaluate((one) => one.scrollWidth - one.clientWidth)).toBe(0);
  await page.setViewportSize(DESKTOP);
  await follow(page, "Runs");
  await page.getByText("No runs yet").waitFor();
  await checkPage(page, "workflow-runs");
});

test("a form gives a value of the input's type, shows a refusal beside its field, and starts one run", async () => {
  const page = await openConsole(owner, `${home}/workflows`, {
    expectedErrors: /422|ERR_FAILED/,
    timezoneId: "Asia/Tokyo",
  });
  await page.getByText("Enabled").first().waitFor();
  await checkPage(page, "workflows");
  await page.getByRole("searchbox").fill("warehouse");
  await page.waitForURL(/search=warehouse/);
  await page.getByRole("link", { name: "Find an order" }).waitFor({ state: "detached" });
  await press(page, "Run Place an order");
  await field(page, "Id").fill("1002");
  await field(page, "Shipping").selectOption("express");
  await field(page, "Deliver by").fill("2030-05-01T09:00");
  await press(page, "Add Address");
  await field(page, "City").fill("Lyon");
  await field(page, "Kind of Payment").selectOption("Invoice");
  await field(page, "Days").selectOption({ label: "60" });
  for (const [name, quantity] of Object.entries({ Mistake: "9", "Writing set": "1.5" })) {
    await press(page, "Add to Items");
    await field(page, "Name").last().fill(name);
    await field(page, "Quantity").last().fill(quantity);
  }
  await press(page, "Remove Items 1");
  expect(await field(page, "Quantity").inputValue()).toBe("1.5");
  await press(page, "Add Parts");
  await press(page, "Add to Parts");
  await field(page, "Name").last().fill("Pen");
  await field(page, "Quantity").last().fill("2");
  await press(page, "Add Labels");
  await field(page, "A new name in Labels").fill("priority");
  await page.keyboard.press("Enter");
  await field(page, "priority").fill("0");
  const order = {
    id: "1002",
    shipping: "express",
    isGift: false,
    note: null,
    deliverBy: "2030-05-01T00:00:00.000Z",
    address: { city: "Lyon" },
    payment: { method: "invoice", days: 60 },
    items: [{ name: "Writing set", quantity: 1.5, parts: [{ name: "Pen", quantity: 2 }] }],
    labels: { priority: 0 },
  };

  await press(page, "JSON");
  expect(JSON.parse(await field(page, "Input").inputValue())).toEqual(order);
  await field(page, "Input").fill('{"id": 9007199254740993}');
  await press(page, "Form");
  await page.getByText("too large to be kept exactly").waitFor();
  await field(page, "Input").fill(JSON.stringify({ ...order, address: {} }));
  await submit(page);
  await page.getByRole("alert").waitFor();
  await press(page, "Form");
  await page.getByRole("group", { name: "Address" }).getByText("Expected string, but it is missing").waitFor();
  await checkPage(page, "run-form");
  await field(page, "City").fill("Lyon");

  await loseReply(page, "**/placeOrder/runs");
  await submit(page);
  expect((await shownRun(page)).result).toEqual(order);
  expect(await shop.list({ workflow: "placeOrder" })).toHaveLength(1);
});

test("a webhook's HTML is shown as text and replayed, and its URL is a secret that can be replaced", async () => {
  const url = await shop.webhookUrl("reviews");
  const text = "<img src=x onerror=alert(1)><b>Lovely paper</b>";
  await post(`${url}?from=%3Ci%3Eweb`, JSON.stringify({ stars: 5, text }), { "x-shop": "<u>Lyon</u>" });
  const page = await openConsole(owner, `${home}/triggers`);
  await page.getByText("the secret STRIPE_SECRET are refused").waitFor();
  expect(await page.content()).not.toContain(url);
  await checkPage(page, "webhooks");
  const card = page.getByRole("region", { name: "Webhook reviews" });
  await card.getByRole("button", { name: "Reveal the URL" }).click();
  await card.getByText(url).waitFor();

  await follow(page, "Deliveries");
  await page.getByRole("cell", { name: "Accepted" }).waitFor();
  await post(await shop.webhookUrl("stripe"), "<script>alert(1)</script>");
  await page.getByRole("cell", { name: "Refused" }).waitFor();
  await checkPage(page, "deliveries");
  await page.getByLabel("Outcome").selectOption("Refused");
  await page.waitForURL(/outcome=refused/);
  await page.getByRole("cell", { name: "Accepted" }).waitFor({ state: "detached" });
  await follow(page, "stripe");
  await page.getByText("<script>alert(1)</script>").waitFor();
  expect(await page.getByRole("button", { name: "Replay" }).count()).toBe(0);

  await follow(page, "Deliveries");
  await follow(page, "reviews");
  for (const shown of [text, "<u>Lyon</u>", "<i>web"]) await page.getByText(shown).waitFor();
  expect(await page.locator("main :is(img, b, u, i)").count()).toBe(0);
  await checkPage(page, "delivery");
  await press(page, "Replay");
  await submit(page);
  await page.getByText("A replay of").waitFor();
  await follow(page, "See the run");
  expect((await shownRun(page)).result).toEqual({ stars: 5, text });
  expect(await shop.list({ workflow: "fileReview" })).toHaveLength(2);

  await goTo(page, "Triggers");
  await card.getByRole("button", { name: "Replace the URL" }).click();
  await submit(page);
  await page.getByText("It has a new URL").waitFor();
  expect((await post(url, "{}")).status).toBe(404);
  await card.getByRole("button", { name: "Send a test" }).click();
  await checkPage(page, "send-test");
  await submit(page);
  await page.waitForURL(/deliveries\?webhook=reviews/);
  await expect.poll(() => page.getByRole("cell", { name: "Accepted" }).count()).toBe(3);

  await goTo(page, "Workflows");
  await press(page, "Run File a review");
  await field(page, "Stars").fill("4");
  await field(page, "Text").fill("Good");
  await page.keyboard.press("Enter");
  expect((await shownRun(page)).input).toMatchObject({
    source: "webhook",
    payload: { name: "reviews", body: { stars: 4, text: "Good" } },
  });

  await goTo(page, "Workflows");
  await press(page, "Run Refund an order");
  await field(page, "Body").fill('{"id": "ch_1"}');
  await checkPage(page, "run-any");
  await submit(page);
  expect((await shownRun(page)).input).toMatchObject({ payload: { name: "stripe", body: { id: "ch_1" } } });
});

test("a changed workflow says what it now asks for, and only what was shown is agreed to", async () => {
  const asking = `connections: ["mail"], documents: [{ path: "store/digests/**", access: "write" }],`;
  await shop.deploy(shopSource(asking).replace("0 9 *", "0 8 *"), { enable: false });
  const page = await openConsole(owner, `${home}/triggers/schedules`, { expectedErrors: /409/ });
  await page.getByText("At 09:00, Monday through Friday (Europe/Berlin)").waitFor();
  await checkPage(page, "schedules");
  await follow(page, "Events");
  await page.getByText("Needs review").waitFor();
  await checkPage(page, "events");
  await follow(page, "Send the daily digest");
  await press(page, "Review");
  const terms = (badge: string) => page.getByRole("listitem").filter({ has: page.getByText(badge, { exact: true }) });
  await expect
    .poll(() => terms("New").allTextContents())
    .toEqual([
      expect.stringContaining("At 08:00"),
      "Use the connection mailNew",
      "Read and change the documents in store/digestsNew",
    ]);
  expect(await terms("Removed").allTextContents()).toEqual([expect.stringContaining("At 09:00")]);
  await shop.deploy(shopSource(`${asking} permissions: ["runs:read"],`), { enable: false });
  await submit(page);
  await page.getByText("deployed again while you were reading").waitFor();
  await page.getByText("Read every run").waitFor();
  await checkPage(page, "enable");
  await submit(page);
  await page.getByText("Enabled", { exact: true }).waitFor();
  await press(page, "Disable");
  await submit(page);
  await page.getByText("Not enabled", { exact: true }).waitFor();
  expect((await shop.client.schedules.list({ projectId: shop.projectId })).items).toEqual([]);
});

test("a caller who may not read the program is told of its own workflows, and nothing of their code", async () => {
  const { client } = await tokenWith(owner, shop, ["customer"]);
  const { items } = await client.workflows.list({ projectId: shop.projectId });
  expect(items.map(({ name, triggerKinds }) => [name, triggerKinds])).toEqual([
    ["fileReview", ["webhook"]],
    ["findOrder", ["tool"]],
  ]);
  expect(
    Object.keys(items[0] ?? {})
      .sort()
      .join(" "),
  ).toBe("commitSha description displayName inputSchema name outputSchema triggerKinds");
});

test("an invited member joins in the browser, and sees only their share", async () => {
  await shop.run("findOrder", { id: "7" });
  const projects = [{ projectId: shop.projectId, roles: ["customer"], limits: { perDay: 20 } }];
  const page = await newPage(server, { expectedErrors: /ERR_FAILED/ });
  await page.goto(await invite(owner, newEmail(), { projects }));
  await page.getByLabel("Your name").fill("Ada");
  await page.locator("[name=password]").fill(PASSWORD);
  await press(page, "Create my account and accept");
  await follow(page, "Paper & Ink");
  await goTo(page, "Workflows");
  const names = (table: string) => page.getByRole("table", { name: table }).locator("a, strong").allTextContents();
  await expect.poll(() => names("Workflows")).toEqual(["File a review", "Find an order"]);
  const entries = await sidebar(page).getByRole("link").allTextContents();
  expect(entries.filter((entry) => /Triggers|Files|History|Documents|Project settings/.test(entry))).toEqual([]);

  await follow(page, "File a review");
  await page.getByRole("region", { name: "Graph" }).getByRole("button", { name: "Step 1" }).waitFor();
  await press(page, "Enable for me");
  await page.getByText("A request to the webhook “reviews”").waitFor();
  await submit(page);
  await press(page, "Reveal the URL");
  const url = await page.getByText("/hooks/").innerText();
  await checkPage(page, "member-workflow");
  await follow(page, "Deliveries");
  await page.getByText("Nothing has been delivered to “reviews”").waitFor();
  await checkPage(page, "deliveries-empty");
  await post(url, JSON.stringify({ stars: 3, text: "Mine" }));
  await expect.poll(() => names("Deliveries")).toEqual(["reviews"]);
  await follow(page, "reviews");
  await page.getByText('"Mine"').waitFor();

  await goTo(page, "Tools");
  await expect.poll(() => names("Your tools")).toEqual(["Find an order"]);
  await page.getByText("1 of 20").waitFor();
  await press(page, "Try Find an order");
  await field(page, "Id").fill("1002");
  await loseReply(page, "**/find_order/runs");
  await submit(page);
  expect(await shownRun(page)).toMatchObject({ source: "tool", result: "Order 1002 has shipped" });

  // Of all the project's runs, the webhook's of their own and the tool's.
  await goTo(page, "Runs");
  await expect
    .poll(() => page.getByRole("row").getByRole("link").allTextContents())
    .toEqual(["Find an order", "File a review"]);

  await page.goto(`${home}/workflows/refundOrder`);
  await page.getByText("Nothing here").waitFor();
});

test("a customer is shown how to connect a client, and disconnects one", async () => {
  const customer = await newMember(owner, { projects: [{ projectId: shop.projectId, roles: ["customer"] }] });
  const { access_token } = await (await newOAuthClient(shop.mcpUrl, { client_name: "Claude Code" })).connect(
    customer.browser,
  );
  await askMcp(shop.mcpUrl, access_token, "tools/call", { name: "find_order", arguments: { id: "7" } });
  const page = await openConsole(customer, `${home}/tools`);
  await page.getByText("needs a public HTTPS address").waitFor();
  await checkPage(page, "tools");
  await press(page, "Claude Code");
  await page.getByText(`claude mcp add --transport http paper-ink ${shop.mcpUrl}`).waitFor();
  await press(page, "Cursor");
  const link = new URL(String(await page.getByRole("link", { name: "Add to Cursor" }).getAttribute("href")));
  expect(JSON.parse(atob(String(link.searchParams.get("config"))))).toEqual({ url: shop.mcpUrl });
  await page.getByRole("cell", { name: "The tool find_order" }).scrollIntoViewIfNeeded();
  await checkPage(page, "tools-usage");
  await press(page, "Disconnect Claude Code");
  await submit(page);
  await page.getByText("None yet. One appears here").waitFor();
  expect((await customer.client.connectedClients.list({})).items).toEqual([]);
});
