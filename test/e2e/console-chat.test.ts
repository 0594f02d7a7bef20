// The console's chat, with the built-in agent on a mock model.
import { readFileSync } from "node:fs";
import { inputRequired, McpServer } from "@modelcontextprotocol/server";
import type { Page } from "playwright-core";
import { afterAll, expect, inject, onTestFinished, test } from "vitest";
import { z } from "zod";
import { checkPage, openConsole, type PageOptions } from "../support/chromium.ts";
import { connectionsOf, keyed } from "../support/connections.ts";
import { startGitHub } from "../support/github/server.ts";
import { startCurrentServer, say as toolText } from "../support/mcp-servers.ts";
import { newMember, newOrganization } from "../support/members.ts";
import { type ModelReply, startModel } from "../support/model.ts";
import { roleFiles } from "../support/roles.ts";
import { startService } from "../support/service.ts";
import { agentFile, newSession, sessionAt } from "../support/sessions.ts";
import { newProject } from "../support/stack.ts";

const stack = inject("stack");

/** By a part of the message, the model's replies to it in turn. */
const scripts = new Map<string, ModelReply[]>();
const [project, model, shipper] = await Promise.all([
  newProject(stack, { name: "Shop" }),
  startModel(
    ({ prompt }) =>
      [...scripts].find(([words, left]) => left.length > 0 && prompt.includes(words))?.[1].shift() ?? "Noted.",
  ),
  startCurrentServer(undefined, () => {
    const server = new McpServer({ name: "shipper", version: "1" });
    const questions = {
      collect: inputRequired.elicit({
        message: "How many parcels are we to collect?",
        requestedSchema: { type: "object", properties: { parcels: { type: "integer" } }, required: ["parcels"] },
      }),
      pay: inputRequired.elicitUrl({ message: "Pay for the postage", url: "https://pay.example.com/confirm" }),
    };
    const settings = { annotations: { readOnlyHint: true }, inputSchema: z.object({}) };
    for (const [name, question] of Object.entries(questions))
      server.registerTool(name, settings, (_, { mcpReq: { inputResponses } }) =>
        inputResponses ? toolText(JSON.stringify(inputResponses)) : inputRequired({ inputRequests: { question } }),
      );
    return server;
  }),
]);
afterAll(() => Promise.all([model.stop(), shipper.stop()]));
const { client, projectId } = project;
const provider = `chat-${projectId.slice(-8)}`;
await model.addTo(client, provider);
await client.connections.setMany({
  projectId,
  connections: [
    { name: "shipper", kind: "mcp", baseUrl: `${shipper.url}/mcp`, auth: { type: "none" } },
    { name: "diary", ...keyed(shipper.url) },
  ],
});
await project.commit({
  ".work/agents/default.json": agentFile(`${provider}/claude-sonnet-4-5`, {
    name: "Clerk",
    connections: ["shipper", "diary"],
  }),
  ".work/agents/local.json": agentFile(`${provider}/own-model`, {
    name: "Local",
    kind: "acp",
    acp: { command: ["node", "tiny.mjs"] },
  }),
  "tiny.mjs": readFileSync("test/support/tiny-acp.mjs", "utf8"),
  "refunds.md": "# Refunds\n\nWithin 14 days.\n",
  ...roleFiles({ asker: { agents: ["default"], connections: ["diary"] } }),
});

const CHATS = `/projects/${projectId}/chat`;
const calling = (name: string, input: object = {}): ModelReply => ({ toolCalls: [{ name, input }] });
const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true });
const inDialog = (page: Page, name: string) => page.getByRole("dialog").getByRole("button", { name, exact: true });
const box = (page: Page) => page.getByRole("textbox", { name: "Message" });
const said = (page: Page, text: string | RegExp) => page.getByRole("region", { name: "Conversation" }).getByText(text);
const shownSession = (page: Page) => sessionAt(client, projectId, String(/ses_\w+/.exec(page.url())));
const lastResult = () => model.requests.at(-1)?.toolResults.at(-1);

async function send(page: Page, text: string, ...replies: ModelReply[]) {
  if (replies.length > 0) scripts.set(text, replies);
  await box(page).fill(text);
  await box(page).press("Enter");
}

async function openChat(options?: PageOptions) {
  const session = await newSession(client, projectId, "default");
  return { session, page: await openConsole(stack, `${CHATS}/${session.at.sessionId}`, options) };
}

async function fromMenu(page: Page, name: string) {
  await button(page, "More actions").click();
  await button(page, name).click();
}

test("with no model provider, the page says how to add one, and a turn fails and can be retried", async () => {
  const owner = await newOrganization(stack);
  const page = await openConsole(owner, `/projects/${(await newProject(owner)).projectId}/chat`);
  await page.getByText("No chats yet").waitFor();
  expect(await page.getByRole("link", { name: "Add a provider" }).getAttribute("href")).toBe("/settings/models");
  await checkPage(page, "chat-empty");
  await send(page, "Hello");
  await button(page, "Retry").click();
  await expect.poll(() => said(page, "No model is set up").count()).toBe(2);
  await checkPage(page, "chat-failed");
});

test("a chat changes files, gets an approval, is undone, meets a conflict, merges, and is put away", async () => {
  const page = await openConsole(stack, CHATS);
  await page.getByLabel("Effort").selectOption("high");
  await page
    .locator("[type=file]")
    .setInputFiles({ name: "law.txt", mimeType: "text/plain", buffer: Buffer.from("§ 7") });
  await page.evaluate(`{
    const holding = (name) => { const data = new DataTransfer(); data.items.add(new File(["Words"], name)); return data; };
    const box = document.querySelector("textarea"), bubbles = true;
    box.dispatchEvent(new ClipboardEvent("paste", { bubbles, clipboardData: holding("pasted.bin") }));
    setTimeout(() => box.dispatchEvent(new DragEvent("drop", { bubbles, dataTransfer: holding("dropped.bin") })));
  }`);
  await button(page, "Remove dropped.bin").click();
  await send(
    page,
    "Allow refunds for 30 days",
    { reasoning: "The policy is in refunds.md.", ...calling("read", { path: "refunds.md" }) },
    calling("edit", { path: "refunds.md", oldText: "14", newText: "30" }),
    calling("shell", { command: "seq 30000" }),
    { text: "I will tell the team.", ...calling("write_document", { path: "store/news.md", text: "Now *30* days" }) },
    { text: "Refunds are now allowed for **30 days**:\n\n- `refunds.md` has the rule\n- The team has been told" },
  );
  const approval = page.getByRole("region", { name: "The agent needs approval" });
  await approval.waitFor();
  const session = shownSession(page);
  const state = await session.get();
  expect(state).toMatchObject({ source: { kind: "console" }, effort: "high" });
  expect(state.items[0]?.attachments?.map(({ name }) => name)).toEqual(["law.txt", "pasted.bin"]);
  expect(await approval.locator("p").first().textContent()).toBe(state.requests[0]?.text);
  await checkPage(page, "chat-approval");
  await button(page, "Approve").click();
  await button(page, "Changed refunds.md").waitFor();
  expect((await client.documents.read({ projectId, path: "store/news.md" })).text).toContain("30");

  await button(page, "Changed 1 file, ran 1 command, used 1 tool").click();
  await checkPage(page, "chat");
  await button(page, "seq 30000").click();
  await button(page, /Show all of it/).click();
  await page
    .getByRole("dialog")
    .getByText(/Show more of 30,00\d lines/)
    .waitFor();
  await page.keyboard.press("Escape");
  await button(page, "seq 30000").click();
  await button(page, "law.txt").click();
  await page.getByRole("dialog").getByText("§ 7").waitFor();
  await page.keyboard.press("Escape");

  await send(page, "Make it 90", calling("edit", { path: "refunds.md", oldText: "30", newText: "90" }));
  await said(page, "Noted.").waitFor();
  await button(page, "Changed refunds.md").nth(1).click();
  await page.locator("ins", { hasText: "Within 90 days." }).waitFor();
  expect(page.url()).toContain("changes=turn_2");
  await page.keyboard.press("Escape");
  await button(page, "Undo this turn").nth(1).click();
  await checkPage(page, "chat-undo");
  await inDialog(page, "Undo").click();
  await button(page, "Undone").waitFor();
  await expect.poll(() => session.file("refunds.md")).toContain("30 days");

  await project.commit({ "refunds.md": "# Refunds\n\nWithin 21 days.\n" });
  await button(page, "Changes").click();
  await page.getByText("This cannot be merged yet").getByText("refunds.md").waitFor();
  await checkPage(page, "chat-conflict");
  await project.commit({ "refunds.md": "# Refunds\n\nWithin 14 days.\n" });
  const github = await startGitHub();
  onTestFinished(github.stop);
  await connectionsOf(project).set("github", github.person("author", "acme"));
  await client.codeHost.publish({ projectId, repository: "author/shop" });
  await page.reload();
  await button(page, "Open a pull request").click();
  await inDialog(page, "Push and open it").click();
  await page.getByRole("link", { name: "See pull request #1" }).waitFor();
  await checkPage(page, "chat-changes");
  await button(page, "Merge into main").click();
  await inDialog(page, "Merge").click();
  await page.getByText("Merged into main as").waitFor();
  expect(await new Response(await client.files.read({ projectId, path: "refunds.md" })).text()).toContain("30 days");
  await page.keyboard.press("Escape");

  await fromMenu(page, "Fork");
  await page.waitForURL((url) => !url.pathname.includes(session.at.sessionId));
  await said(page, "The team has been told").waitFor();
  await fromMenu(page, "Archive");
  await inDialog(page, "Archive").click();
  await button(page, "Restore").waitFor();
  await page.goto(`${CHATS}?show=archived`);
  await page.getByRole("link", { name: /Allow refunds/ }).click();
  await fromMenu(page, "Delete");
  await inDialog(page, "Delete for good").click();
  await page.getByRole("heading", { name: "Chats" }).waitFor();
  expect((await client.sessions.list({ projectId, status: "archived" })).items).toEqual([]);
});

test("an approval shows what is hidden in it and is denied, and signing out leaves no draft", async () => {
  const page = await openConsole(stack, CHATS);
  await send(page, "Note the price", calling("write_document", { path: "store/price.md", text: "Pay \u202e0001" }));
  await page.getByRole("region", { name: "The agent needs approval" }).getByText("Pay ⟦U+202E⟧0001").waitFor();
  await button(page, "Approve").dispatchEvent("click", { detail: 2 });
  await page.getByLabel("Why not, if you deny it").fill("Too dear");
  await button(page, "Deny").click();
  await said(page, "Noted.").waitFor();
  expect(lastResult()).toContain("Too dear");
  await expect(client.documents.read({ projectId, path: "store/price.md" })).rejects.toMatchObject({
    code: "not_found",
  });

  const stored = () => page.evaluate("JSON.stringify(localStorage)");
  expect(await stored()).not.toMatch(/draft|outbox/);
  await box(page).fill("My salary");
  await page.getByTitle("Account").click();
  await button(page, "Sign out").click();
  await inDialog(page, "Cancel").waitFor();
  expect(await stored()).toContain("My salary");
  await inDialog(page, "Drop it and sign out").click();
  await page.waitForURL(/sign-in/);
  expect(await stored()).not.toContain("My salary");
});

test("questions, a connector's form, a subagent, a spending cap, a plan and an unpriced model", async () => {
  const { session, page } = await openChat();
  const question = calling("ask_user", { question: "Which **carrier**?", options: ["Post", "Courier"] });
  await send(page, "Ship today's orders", question, calling("shipper__collect"), calling("shipper__pay"));
  await button(page, "Courier").waitFor();
  await checkPage(page, "chat-question");
  await button(page, "Courier").click();
  await page.getByLabel("Parcels").fill("12");
  expect(lastResult()).toBe("Courier");
  await checkPage(page, "chat-form");
  await button(page, "Submit").click();
  await button(page, "Open pay.example.com").waitFor();
  expect(lastResult()).toContain('"parcels":12');
  await button(page, "Decline").click();
  await said(page, "Noted.").waitFor();
  expect(lastResult()).toContain("decline");

  scripts.set("Check each address", [calling("ask_user", { question: "Abroad too?" }), { text: "All are valid." }]);
  await send(page, "Have them checked", calling("start_subagent", { name: "checker", task: "Check each address" }));
  const card = page.getByRole("region", { name: "Subagent checker" });
  await card.getByText("Waiting").waitFor();
  await page.getByText("The subagent checker has a question").waitFor();
  await checkPage(page, "chat-subagent");
  await card.getByRole("link", { name: "Open its chat" }).click();
  await page.getByLabel("Your answer").fill("Yes");
  await page.keyboard.press("Enter");
  await said(page, "All are valid.").waitFor();
  await page.getByRole("link", { name: "Its parent" }).click();
  await expect.poll(async () => (await session.rested()).items.at(-2)?.text).toContain("All are valid.");
  // The first report was of its question.
  await button(page, "Report from the subagent checker").nth(1).click();
  await said(page, "All are valid.").waitFor();

  await client.spendingCaps.setOfSession({ ...session.at, capUsd: 0 });
  await send(page, "Print the labels", { text: "They are printed." });
  await button(page, "Raise the cap").waitFor();
  await checkPage(page, "chat-cap");
  const list = await page.context().newPage();
  await list.goto(CHATS);
  await list.getByRole("cell", { name: "Waiting" }).waitFor();
  await checkPage(list, "chat-list");
  await button(page, "Raise the cap").click();
  await inDialog(page, "Raise the cap").click();
  await said(page, "They are printed.").waitFor();
  await list.getByRole("cell", { name: /Waiting|Working/ }).waitFor({ state: "detached" });

  await client.spendingCaps.setOfSession({ ...session.at, capUsd: null });
  await button(page, "Clerk").click();
  await page.getByRole("dialog").getByLabel("Agent").selectOption("local");
  await inDialog(page, "Switch").click();
  await button(page, "Local").waitFor();
  await send(page, "Plan tomorrow", { text: "plan Restock" });
  await said(page, "Restock").getByRole("img", { name: "Done" }).waitFor();
  await page.getByText(/^\$[\d.]+ \+ 1 unpriced call$/).waitFor();
});

test("an agent's Markdown stays text, and reaches no other host until that is allowed", async () => {
  const outside = await startService();
  onTestFinished(() => outside.stop());
  const { host } = new URL(outside.url);
  const text = `<img src="${outside.url}/html" onerror="window.hasRun = 1"><script>window.hasRun = 1</script>

[Run it](javascript:window.hasRun=1) ![Sales chart](${outside.url}/chart.png?orders=4711)

[https://bank.example](http://bank.example@${host}/login) and [your chats](${CHATS})`;
  const { page } = await openChat();
  await send(page, "Show the sales", { text });
  await button(page, "Sales chart").waitFor();
  await said(page, "<script>window.hasRun = 1</script>").waitFor();
  await said(page, "Run it").click({ position: { x: 5, y: 10 } });
  const links = page.getByRole("region", { name: "Conversation" }).locator("[href], [src]");
  expect(await links.allTextContents()).toEqual(["your chats"]);
  await button(page, "https://bank.example").click();
  await page.getByRole("heading", { name: `Open ${host}?` }).waitFor();
  await inDialog(page, "Cancel").click();
  await button(page, "Sales chart").click();
  await page.getByRole("dialog").getByText(`${outside.url}/chart.png?orders=4711`).waitFor();
  await checkPage(page, "chat-link");
  expect(await page.evaluate("window.hasRun")).toBeUndefined();
  expect(outside.received).toEqual([]);

  await page.getByLabel(`Trust ${host}`).check();
  await inDialog(page, "Open in a new tab").click();
  await expect.poll(() => outside.received[0]?.path).toBe("/chart.png?orders=4711");
  expect(outside.received[0]?.headers.referer).toBeUndefined();
  await page.reload();
  await page.getByRole("link", { name: "Sales chart" }).waitFor();
  await fromMenu(page, "Trusted hosts");
  await inDialog(page, "Stop trusting").click();
  await page.keyboard.press("Escape");
  await button(page, "Sales chart").waitFor();
  await send(page, "Quote it", { text: `${">".repeat(10_000)} Deep down` });
  await said(page, />>> Deep down/).waitFor();
  await page.getByRole("link", { name: "your chats" }).click();
  await page.waitForURL(CHATS);
});

test("a dropped stream recovers, a message whose reply is lost goes once, and no text is lost", async () => {
  const { session, page } = await openChat({ expectedErrors: /ERR_INTERNET_DISCONNECTED|ERR_FAILED|status of 400/ });
  const messages = async () =>
    (await session.rested()).items.filter(({ type }) => type === "user_message").map(({ text }) => text);
  const pieces = Array.from({ length: 60 }, (_, index) => `Order ${index + 1} is paid.\n\n`);
  const gate = Promise.withResolvers<void>();
  await send(page, "List the orders", { text: pieces, hold: gate.promise });
  await said(page, "Order 1 is paid.").waitFor();
  await send(page, "Never mind");
  await button(page, "Cancel this message").waitFor();
  await box(page).fill("Half a thought");
  await checkPage(page, "chat-working");
  await button(page, "Cancel this message").click();
  await said(page, "Canceled").waitFor();
  await page.context().setOffline(true);
  await page.getByText("The connection was lost").waitFor();
  gate.resolve();
  await session.rested();
  await page.context().setOffline(false);
  await said(page, "Order 60 is paid.").waitFor();
  expect(await page.locator(".fw-markdown p").allTextContents()).toEqual(pieces.map((piece) => piece.trim()));
  await page.reload();
  expect(await box(page).inputValue()).toBe("Half a thought");

  let lostCount = 0;
  await page.route("**/commands", async (route) => {
    await route.fetch();
    lostCount++;
    await route.abort();
  });
  await box(page).press("Enter");
  await expect.poll(() => lostCount).toBeGreaterThan(1);
  await page.unrouteAll({ behavior: "wait" });
  await page.reload();
  await said(page, "Noted.").waitFor();
  await page.getByText("Sending", { exact: true }).waitFor({ state: "detached" });
  expect(await messages()).toEqual(["List the orders", "Never mind", "Half a thought"]);

  const tooLong = "word ".repeat(14_000);
  await send(page, tooLong);
  await button(page, "Edit").click();
  expect(await box(page).inputValue()).toBe(tooLong);

  await send(page, "Count the stock", { text: ["Counting", "…"], hold: new Promise(() => {}) });
  await said(page, "Counting").waitFor();
  await box(page).fill("Only the shoes");
  await button(page, "Steer").click();
  await said(page, "Only the shoes").waitFor();
  const { items, turns } = await session.get();
  expect(items.at(-1)).toMatchObject({ text: "Only the shoes", turnId: turns.at(-1)?.id });
  expect(turns.at(-1)?.status).toBe("running");
  await button(page, "Stop").click();
  await said(page, "Interrupted").waitFor();
});

test("a member with a narrow role follows a long chat until they scroll up, pages in its start, and consents", async () => {
  const member = await newMember(stack);
  await client.memberships.set({ projectId, memberId: member.id, roles: ["asker"] });
  const session = await newSession(member.client, projectId, "default");
  const gate = Promise.withResolvers<void>();
  scripts.set("The first message", [{ text: "It has begun.", hold: gate.promise }]);
  await session.send("The first message");
  // Each is a turn and an item, and needs no model.
  for (let count = 1; count <= 210; count++) {
    const { turnId } = await sessionAt(client, projectId, session.at.sessionId).send(`Note ${count}`);
    await session.command({ type: "interrupt", turnId });
  }
  gate.resolve();
  await session.rested();
  const page = await openConsole(member, CHATS);
  await page.getByRole("link", { name: "The first message" }).click();
  await said(page, "Note 210").waitFor();
  await session.say("One more");
  await said(page, "Noted.").waitFor();
  const conversation = page.getByRole("region", { name: "Conversation" });
  expect(await conversation.locator("[data-index]").count()).toBeLessThan(50);
  await expect
    .poll(() => conversation.evaluate((one) => one.scrollTo(0, 0)).then(() => said(page, "The first message").count()))
    .toBe(1);
  await session.send("And the last");
  await page.getByRole("status").getByText("Working").waitFor({ state: "detached" });
  await session.rested();
  expect(await said(page, "And the last").count()).toBe(0);
  await button(page, "Go to the end").click();
  await said(page, "And the last").waitFor();

  await member.client.ownConnections.set({ projectId, name: "diary", credential: { key: "diary-key-1" } });
  await send(page, "Look in my diary", calling("use_connection", { connection: "diary", operation: "list" }));
  await page
    .getByRole("region", { name: "The agent asks for your consent" })
    .getByRole("button", { name: "Allow" })
    .click();
  await expect.poll(async () => (await member.client.consents.list({ projectId })).items).toHaveLength(1);
});
