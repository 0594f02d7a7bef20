import type { Page } from "playwright-core";
import { beforeAll, expect, inject, test } from "vitest";
import { paths } from "../../core/console-paths.ts";
import { checkPage, openConsole } from "../support/chromium.ts";
import { newOrganization } from "../support/members.ts";
import { SHOP } from "../support/shop-workflows.ts";
import { newProject, type TestProject } from "../support/stack.ts";

let owner: Awaited<ReturnType<typeof newOrganization>>;
let project: TestProject;

beforeAll(async () => {
  owner = await newOrganization(inject("stack"));
  project = await newProject(owner, { name: "Shop" });
  await project.deploy("", { files: SHOP });
});

const graphOf = (page: Page) => page.getByRole("region", { name: "Graph" });
const nodeOf = (page: Page, name: RegExp) => graphOf(page).getByRole("button", { name }).first();

test("a run lights up as it goes, and its nodes open by pointer and by keyboard", async () => {
  const { id: runId } = await project.start("fulfil", { id: "1042", total: 900, items: ["kettle", "mug", "gift"] });
  const page = await openConsole(owner, paths.run(project.projectId, runId), { hasTouch: true });
  const node = (name: RegExp) => nodeOf(page, name);
  await node(/^Ship this large order\? Waiting/).waitFor();
  await node(/^Take payment Completed/).waitFor();
  await node(/^Reserve stock 3 calls/).waitFor();
  await node(/^Ask for reviews Not reached/).waitFor();

  await node(/^Charge the card 1 call/).click();
  const panel = page.getByRole("complementary", { name: /^About/ });
  await panel.getByText("Takes the order's total from the customer's card.", { exact: true }).waitFor();
  await expect.poll(() => panel.locator("[data-marked]").first().textContent()).toContain("function charge(");
  await checkPage(page, "graph-run");
  await page.reload();
  await panel.getByRole("heading", { name: "Charge the card" }).waitFor();
  await node(/^Charge the card 1 call/).focus();

  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowDown");
  await panel.getByRole("heading", { name: "Take payment" }).waitFor();
  expect(await panel.locator("dl").innerText()).toMatch(/Attempts\s+3.*Time limit\s+30s/s);
  await page.keyboard.press("Escape");
  await panel.waitFor({ state: "detached" });

  const pauseId = String((await project.get(runId)).waits?.[0]?.id);
  await project.client.runs.approve({ projectId: project.projectId, runId, pauseId, approved: true });
  await node(/^Ship this large order\? Approved/).waitFor();
  await node(/^Ask for reviews 3 of 3 items · 1 skipped/).waitFor();
  await node(/^Tell the warehouse Kept action/).waitFor();

  await node(/^Ship an order Completed/).click();
  expect(await panel.getByRole("link", { name: "Open this workflow" }).getAttribute("href")).toBe(
    paths.workflow(project.projectId, "ship"),
  );
  await panel.getByRole("button", { name: "Close" }).click();

  const boxOf = async (name: RegExp) => (await node(name).boundingBox()) ?? expect.unreachable();
  const view = (await graphOf(page).boundingBox()) ?? expect.unreachable();
  const before = await boxOf(/^Ship an order/);
  await page.mouse.move(before.x + 20, before.y + 20);
  await page.mouse.down();
  await page.mouse.move(before.x + 20, before.y + 80, { steps: 3 });
  await page.mouse.up();
  expect((await boxOf(/^Ship an order/)).y).toBeCloseTo(before.y + 60, -1);
  expect(await panel.count()).toBe(0);

  const fingers = await page.context().newCDPSession(page);
  const [x, y] = [view.x + view.width / 2, view.y + view.height / 2];
  for (const [type, apart] of [
    ["touchStart", 40],
    ["touchMove", 60],
    ["touchMove", 80],
  ] as const)
    await fingers.send("Input.dispatchTouchEvent", {
      type,
      touchPoints: [
        { x: x - apart, y },
        { x: x + apart, y },
      ],
    });
  await fingers.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await expect.poll(async () => (await boxOf(/^Ship an order/)).width / before.width).toBeCloseTo(2, 1);

  await page.getByRole("button", { name: "Fit to view" }).click();
  const [first, last] = [await boxOf(/^Tool call/), await boxOf(/^If the run fails/)];
  const fitted = (await graphOf(page).boundingBox()) ?? expect.unreachable();
  expect(first.y).toBeGreaterThan(fitted.y);
  expect(last.y + last.height).toBeLessThan(fitted.y + fitted.height);
  await page.getByRole("button", { name: "Full screen" }).click();
  await expect.poll(async () => (await graphOf(page).boundingBox())?.height).toBeGreaterThan(fitted.height);
});
