import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { expect, inject, test } from "vitest";
import { paths } from "../../core/console-paths.ts";
import type { FileChange } from "../../core/operations/files.ts";
import { checkPage, openConsole, type PageOptions } from "../support/chromium.ts";
import { newMember, newOrganization } from "../support/members.ts";
import { roleFiles } from "../support/roles.ts";
import { IMPORTS, newProject, oneStep } from "../support/stack.ts";

const server = inject("stack");
const WORKFLOW = ".work/workflows/shipping.ts";

async function openShop(files: Record<string, FileChange>, path: string, options?: PageOptions) {
  const owner = await newOrganization(server);
  const project = await newProject(owner, { name: "Shop" });
  const { client, projectId } = project;
  await project.commit(files);
  const bytes = async (path: string, ref = "@draft") =>
    Buffer.from(await new Response(await client.files.read({ projectId, path, ref })).bytes());
  const page = await openConsole(owner, paths.file(projectId, path), options);
  return { ...project, owner, page, bytes, read: async (path: string, ref?: string) => String(await bytes(path, ref)) };
}

const press = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true }).last().click();
const follow = (page: Page, name: string | RegExp) => page.getByRole("link", { name, exact: true }).last().click();
const saved = (page: Page) => page.getByText("Saved in your draft").waitFor();
const closed = (page: Page) => page.getByRole("dialog").waitFor({ state: "detached" });

async function typeAfter(page: Page, line: string, text: string) {
  await page.locator(".cm-line", { hasText: line }).first().click();
  await page.keyboard.press("End");
  await page.keyboard.type(text);
}

async function publish(page: Page, message: string, deploys = true) {
  await press(page, "Publish");
  await page.getByLabel("What did you change?").fill(message);
  await page.getByLabel("Deploy too").setChecked(deploys);
  await press(page, "Publish");
  await closed(page);
}

test("a build's error leads to its line, and the fix is tested, published and live", async () => {
  const source = IMPORTS + oneStep("shipping", "const cents: number = 490;\n    return { cents };", { input: "{}" });
  const { page, projectId } = await openShop({ [WORKFLOW]: source, "README.md": "# Shop\n" }, "", {
    expectedErrors: /422/,
  });
  await page.getByRole("searchbox").fill("CENTS: number");
  await checkPage(page, "files");
  await page.getByRole("searchbox").press("Enter");
  await page.getByRole("link", { name: "const cents" }).waitFor();
  await checkPage(page, "search");
  await page.getByRole("link", { name: "const cents" }).click();
  await page.locator(".cm-focused .cm-activeLine", { hasText: "= 490" }).waitFor();
  await press(page, "Find and replace");
  await page.getByRole("textbox", { name: "Find" }).pressSequentially("490");
  await page.getByRole("textbox", { name: "Replace" }).pressSequentially('"free"');
  await page.getByRole("button", { name: "replace all" }).click();
  await saved(page);
  await page.getByRole("link", { name: "shipping.ts Changed" }).waitFor();
  await checkPage(page, "editor");

  await follow(page, "Review 1 change");
  await page.locator("ins", { hasText: '"free"' }).waitFor();
  await checkPage(page, "changes");
  await publish(page, "Make shipping free");
  await page.getByText("The build failed").waitFor();
  await checkPage(page, "build-failed");
  await page.getByRole("link", { name: `${WORKFLOW}, line` }).click();
  await page.locator(".cm-focused .cm-activeLine", { hasText: '"free"' }).waitFor();
  await page.keyboard.press("Shift+End");
  await page.keyboard.type("    const cents = 1250;");

  await press(page, "Test run");
  await page.getByText("It runs from your draft").waitFor();
  await checkPage(page, "test-run");
  await press(page, "Run");
  const result = page.getByRole("figure", { name: "Result" }).getByText("1250").first();
  await result.waitFor();
  await page.goBack();
  await follow(page, "Review 1 change");
  await publish(page, "Give the price as a number");
  await page.getByText("It is live.").waitFor();
  await checkPage(page, "published");
  await page.goto(paths.workflow(projectId, "shipping"));
  await press(page, "Run");
  await page.getByRole("dialog").getByRole("button", { name: "Run" }).click();
  await result.waitFor();
});

test("an edit changes nothing else of a file, and outlasts a lost connection, a closed tab and a second tab", async () => {
  const before = "\uFEFFitem,cents\r\nNotebook,450\r\nPen,120\nInk,300";
  const files = { "prices.csv": { base64: Buffer.from(before).toString("base64"), executable: true } };
  const shop = await openShop(files, "prices.csv", { expectedErrors: /ERR_INTERNET_DISCONNECTED|ERR_FAILED|409/ });
  const { page, read, client, projectId } = shop;
  await typeAfter(page, "Notebook", "0\nRuler,90");
  await saved(page);
  expect(await read("prices.csv")).toBe(before.replace("450", "4500\r\nRuler,90"));
  expect((await client.history.find({ projectId, ref: "@draft", path: "prices.csv" })).item?.mode).toBe("100755");

  await page.context().setOffline(true);
  await typeAfter(page, "Pen", "1");
  await page.getByText("Not saved yet").waitFor();
  await page.context().setOffline(false);
  await saved(page);
  expect(await read("prices.csv")).toContain("Pen,1201\n");

  const second = await page.context().newPage();
  await second.route("**/draft/saves", (route) => route.abort());
  await second.goto(page.url());
  await typeAfter(second, "Ink", " from the second tab");
  await second.getByText("Not saved yet").waitFor();
  await second.close();
  await typeAfter(page, "Ink", " from the first tab");
  await saved(page);
  await page.reload();
  await page.getByText("this file was changed somewhere else").waitFor();
  await page.locator(".cm-line", { hasText: "from the first tab" }).waitFor();
  expect(await read("prices.csv")).toMatch(/first tab$/);
  await checkPage(page, "second-tab");
  await press(page, "Keep mine");
  await saved(page);
  expect(await read("prices.csv")).toMatch(/Ink,300 from the second tab$/);
  expect(await page.evaluate("localStorage.length")).toBe(0);
});

test("a conflict with main is settled file by file", async () => {
  const files = { "refunds.txt": "Refunds\nWithin 14 days\n", "hours.txt": "Open 9 to 5\n", "about.txt": "A shop\n" };
  const { page, commit, read, client, projectId } = await openShop(files, "refunds.txt", { expectedErrors: /409/ });
  await client.drafts.save({ projectId, files: { "hours.txt": "Open 8 to 4\n" } });
  await typeAfter(page, "Within", ", with a receipt");
  await saved(page);
  await commit({ "refunds.txt": "Refunds\nWithin 30 days\n", "hours.txt": "Open all day\n", "about.txt": "Ours\n" });
  await follow(page, "Review 2 changes");
  await publish(page, "Ask for a receipt", false);
  const refunds = page.getByRole("group", { name: "refunds.txt" });
  await refunds.locator("del", { hasText: "Within 30 days" }).waitFor();
  expect(await refunds.locator("ins").allTextContents()).toEqual(["Within 14 days, with a receipt"]);
  await refunds.getByLabel("Keep mine").check();
  await page.getByRole("group", { name: "hours.txt" }).getByLabel("Keep main's").check();
  await checkPage(page, "conflicts");
  await press(page, "Keep these versions");
  await publish(page, "Ask for a receipt", false);
  await page.getByText("Published as").waitFor();
  expect(await Promise.all(Object.keys(files).map((path) => read(path, "main")))).toEqual([
    "Refunds\nWithin 14 days, with a receipt\n",
    "Open all day\n",
    "Ours\n",
  ]);
});

test("files are made, uploaded, moved, deleted and put back, and a reader only reads", async () => {
  const latin1 = Buffer.from("caf\xe9\n", "latin1");
  const orders = Object.fromEntries(Array.from({ length: 450 }, (_, id) => [`orders/${1000 + id}.json`, "{}"]));
  const files = {
    ...orders,
    ...roleFiles({ reader: { permissions: ["program:read"] } }),
    "README.md": "# Shop\n\nWe sell **paper**.\n",
    "bin/menu.txt": { base64: latin1.toString("base64"), executable: true },
    "export.csv": "x".repeat(1024 * 1024 + 1),
  };
  const { page, owner, bytes, client, projectId } = await openShop(files, "export.csv");
  const changes = async () =>
    (await client.drafts.get({ projectId })).changes.map((one) => `${one.change} ${one.path}`);
  const tree = page.getByRole("navigation", { name: "Files" });
  await page.getByText("It is over 1 MiB").waitFor();
  await press(page, "orders");
  await tree.getByRole("link", { name: "1000.json" }).waitFor();
  await expect
    .poll(async () => {
      await tree.evaluate((list) => list.scrollBy(0, 1e6));
      return tree.getByRole("link", { name: "1449.json" }).count();
    })
    .toBe(1);
  expect(await tree.getByRole("link").count()).toBeLessThan(100);

  await page.goto(paths.file(projectId, "bin/menu.txt"));
  await page.getByText("It is not text in UTF-8").waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  expect(readFileSync(await download.path())).toEqual(latin1);
  await follow(page, "bin");
  await page.getByRole("cell", { name: "5 bytes" }).waitFor();
  await checkPage(page, "folder");
  await press(page, "More");
  await press(page, "Rename or move");
  await page.getByLabel("New path").fill("README.md");
  await press(page, "Rename");
  await page.getByText("README.md exists already").waitFor();
  await page.getByLabel("New path").fill("menus");
  await press(page, "Rename");
  await page.waitForURL(/menus$/);
  expect(await bytes("menus/menu.txt")).toEqual(latin1);
  expect((await client.history.find({ projectId, ref: "@draft", path: "menus/menu.txt" })).item?.mode).toBe("100755");

  await press(page, "New");
  await press(page, "Upload files");
  await page
    .getByRole("dialog")
    .getByLabel("Files", { exact: true })
    .setInputFiles({ name: "old.txt", mimeType: "text/plain", buffer: latin1 });
  await page.getByLabel("Into the folder").fill("menus");
  await checkPage(page, "upload");
  await press(page, "Upload");
  await page.waitForURL(/old\.txt$/);
  expect(await bytes("menus/old.txt")).toEqual(latin1);
  await press(page, "More");
  await press(page, "Delete");
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await page.waitForURL(/menus$/);
  await press(page, "New");
  await press(page, "New workflow");
  await page.getByLabel("Name").fill("Send a receipt");
  await press(page, "Create");
  await page.locator(".cm-line", { hasText: "export const sendAReceipt" }).waitFor();
  const start = { projectId, workflowName: "sendAReceipt", input: { name: "Ada" }, waitMs: 60_000 };
  expect(await client.draftRuns.start(start)).toMatchObject({ result: { message: "Hello, Ada!" } });

  await follow(page, "Review 3 changes");
  await page.getByRole("region", { name: "bin/menu.txt" }).getByRole("button").click();
  await press(page, "Discard");
  await page.getByRole("region", { name: "bin/menu.txt" }).waitFor({ state: "detached" });
  expect(await changes()).toEqual(["added .work/workflows/send-a-receipt.ts", "added menus/menu.txt"]);
  await press(page, "Discard all");
  await page.getByRole("dialog").getByRole("button", { name: "Discard all" }).click();
  await page.getByText("No unpublished changes").waitFor();
  expect(await changes()).toEqual([]);

  const member = await newMember(owner);
  await client.memberships.set({ projectId, memberId: member.id, roles: ["reader"] });
  const reading = await openConsole(member, paths.file(projectId, "README.md"));
  await reading.getByRole("heading", { name: "Shop" }).waitFor();
  await checkPage(reading, "preview");
  await press(reading, "Text");
  await typeAfter(reading, "We sell", "x");
  expect(await reading.locator(".cm-line", { hasText: "We sell" }).textContent()).toBe("We sell **paper**.");
  expect(await reading.getByRole("button", { name: "New" }).count()).toBe(0);
});
