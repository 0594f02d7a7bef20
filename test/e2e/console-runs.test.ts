import { randomUUID } from "node:crypto";
import type { Page } from "playwright-core";
import { beforeAll, expect, inject, test } from "vitest";
import { checkPage, openConsole } from "../support/chromium.ts";
import { newMember, newOrganization } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { IMPORTS, newProject, oneStep, post, type TestProject } from "../support/stack.ts";

const HTML = "<img src=x onerror=alert(1)>";
const THROW = `throw new Error("The card was declined: " + card);`;

const shop = (check: string) => `
/** @displayname Charge the card */
async function charge(card: string, cents: number) {
  "use step";
  ${check}
  return { receipt: "ch_1042", cents };
}
export const fulfilOrder = defineWorkflow(({ defineBoundary }) => ({
  steps: [
    defineBoundary({ run: async ({ input }: BoundaryContext<{ card: string }>) => {
      console.log("Reserving stock for", input.card);
      console.warn("Only 2 are left");
      await delay(30);
      return { ...input, cents: 4200 };
    } }),
    defineBoundary({
      retry: { maxAttempts: 2 },
      run: ({ input }: BoundaryContext<{ card: string; cents: number }>) => charge(input.card, input.cents),
    }),
  ],
}));
export const refundOrder = defineWorkflow(({ defineFlow }) => ({
  steps: [
  /** @displayname Take it back */
  defineFlow({ run: async ({ step, approval, waitFor, call }) => {
    await approval("manager", { title: "Refund $42.00 to Ada?", details: "The parcel arrived damaged.", timeout: "2d" });
    await step("label", () => console.log("Sent a return label"));
    const parcel = await waitFor("parcel", { signal: "returned" });
    const note = await waitFor("Inspect the parcel", {});
    await call("Tell the customer", notify, { input: null });
    return [parcel, note];
  } })],
}));
export const sendInvoices = defineWorkflow(({ defineBatch }) => ({
  steps: [defineBatch({
    source: () => ({ config: null, source: {
      initialize: () => ({ snapshot: null }),
      readPage: () => ({ items: Array.from({ length: 30 }, (_, n) => ({ key: "invoice-" + n, value: n })), done: true }),
    } }),
    process: ({ item }: { item: number }) => {
      if (item % 12 === 11) throw new FatalError("The mailbox is full");
      return { sent: true };
    },
  })],
}));
${oneStep("notify", `console.log("Sent"); return "sent";`, { triggers: `trigger("webhook", { name: "orders" })` })}
export const countStock = defineWorkflow(({ defineFlow }) => ({
  steps: [defineFlow({ run: async ({ step, waitFor }) => {
    await step("first", () => console.log("Shelf 0"));
    await waitFor("Open the stockroom", {});
    await step("rest", () => { for (let n = 1; n < 3000; n++) console.log("Shelf", n); });
  } })],
}));
${oneStep("awaitPayment", `return context.pause({ signal: "paid" });`)}`;

let owner: Awaited<ReturnType<typeof newOrganization>>;
let project: TestProject;
let projectId: string;
let runs: string;

beforeAll(async () => {
  owner = await newOrganization(inject("stack"));
  project = await newProject(owner, { name: "Shop" });
  ({ projectId } = project);
  runs = `/projects/${projectId}/runs`;
  const files = roleFiles({ clerk: { workflows: ["awaitPayment", "notify"] } });
  await project.deploy(shop(`if (card !== "visa") ${THROW}`), { files });
});

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const inDialog = (page: Page, name: string) => page.getByRole("dialog").getByRole("button", { name, exact: true });
const statusIs = (page: Page, status: string) =>
  page.getByRole("status", { name: "Status of the run" }).getByText(status).waitFor();
const rowOf = (page: Page, text: string) => page.getByRole("row").filter({ hasText: text });
const startMany = (count: number, workflow: string, key: string) =>
  Promise.all(
    Array.from({ length: count }, (_, n) => project.start(workflow, null, { correlationKey: `${key}-${n}` })),
  );

test("a failed run is found live, leads to its source line, and is retried on the fix", async () => {
  const page = await openConsole(owner, runs);
  await page.getByText("No runs yet").waitFor();
  expect(await page.getByRole("figure").count()).toBe(0);
  await checkPage(page, "runs-empty");
  await project.start("fulfilOrder", { card: "visa" }, { correlationKey: "order-1041" });
  const { id } = await project.start("fulfilOrder", { card: HTML }, { correlationKey: "order-1042" });
  await rowOf(page, "order-1041").getByText("Completed").waitFor();
  await rowOf(page, "order-1042").getByText(`The card was declined: ${HTML}`).waitFor();
  await page.getByRole("figure", { name: "Failures" }).getByText("1 failed").waitFor();
  await checkPage(page, "runs");
  await page.getByLabel("Error contains").fill("declined");
  await page.waitForURL(/error=declined/);
  await page.getByRole("figure", { name: "Volume" }).getByText("1 started").waitFor();
  await page.getByRole("slider", { name: "Volume by time" }).press("Home");
  await page.getByRole("figure", { name: "Volume" }).getByText("0 started").waitFor();
  await page.getByRole("link", { name: "Fulfil order" }).click();

  await statusIs(page, "Failed");
  await page.getByRole("alert").getByText(HTML).waitFor();
  await page.locator(".fw-run-error [data-marked]").getByText(THROW).waitFor();
  const line = (IMPORTS + shop(THROW)).split("\n").findIndex((text) => text.includes(THROW)) + 1;
  expect(await page.getByRole("link", { name: "Edit" }).getAttribute("href")).toBe(
    `/projects/${projectId}/files/.work/workflows/main.ts?line=${line}`,
  );
  const timeline = page.getByRole("region", { name: "Timeline" });
  await timeline.getByRole("button", { name: "Failed Attempt 2" }).waitFor();
  await timeline.getByRole("button", { name: "Completed Step 1" }).click();
  await timeline.getByRole("figure", { name: "Result" }).getByText("4200").waitFor();
  await timeline.getByRole("figure", { name: "Input" }).getByText(HTML).waitFor();
  const logs = page.getByRole("region", { name: "Logs" });
  await logs.getByText(`Reserving stock for ${HTML}`).waitFor();
  expect(await page.locator("main img").count()).toBe(0);
  await page.locator(".page-body").evaluate((body) => body.scrollTo(0, 0));
  await checkPage(page, "run-failed");
  await button(page, "Warnings").click();
  await page.waitForURL(/level=warn/);
  await expect.poll(() => logs.getByRole("listitem").allTextContents()).toEqual([expect.stringContaining("Only 2")]);
  await checkPage(page, "run-failed-below");

  const waiting = await project.start("refundOrder");
  const { commitSha } = await project.deploy(shop(""));
  await page.reload();
  await button(page, "Retry").click();
  await page.getByLabel("Use the live version").check();
  await inDialog(page, "Retry").click();
  await statusIs(page, "Completed");
  await page.getByRole("figure", { name: "Result" }).getByText("ch_1042").waitFor();
  expect(await page.getByRole("link", { name: "The earlier run" }).getAttribute("href")).toBe(`${runs}/${id}`);

  await page.goto(`${runs}/${waiting.id}`);
  await timeline.getByRole("button", { name: "Waiting Take it back" }).waitFor();
  await button(page, "Move").click();
  await inDialog(page, "Move").click();
  await page.getByRole("link", { name: commitSha.slice(0, 7) }).waitFor();
  await button(page, "Reject").click();
  await timeline.getByRole("button", { name: "Rejected Refund" }).waitFor();
});

test("a run is approved, held, signalled and answered, and each shows live", async () => {
  const { id } = await project.start("refundOrder");
  const page = await openConsole(owner, `${runs}/${id}`);
  await page.getByText("The parcel arrived damaged.").waitFor();
  await checkPage(page, "run-waiting");
  await button(page, "Approve").click();
  await page.getByRole("region", { name: "Logs" }).getByText("Sent a return label").waitFor();
  const waits = page.getByRole("region", { name: "What it waits for" });
  await waits.getByText("“returned”").waitFor();
  await button(page, "Pause").click();
  await statusIs(page, "Paused");
  await button(page, "Resume").click();
  await statusIs(page, "Waiting");
  await button(page, "Send a signal").click();
  await page.getByLabel("Value", { exact: true }).fill("{weight: 2}");
  await inDialog(page, "Send").click();
  await page.getByText("The value is not JSON").waitFor();
  await checkPage(page, "run-signal");
  await page.getByLabel("Value", { exact: true }).fill('{"weight": 2}');
  await inDialog(page, "Send").click();
  await waits.getByText("Inspect the parcel").waitFor();
  await button(page, "Answer").click();
  await page.getByLabel("Value", { exact: true }).fill('"unopened"');
  await inDialog(page, "Send").click();
  await statusIs(page, "Completed");
  await page.getByRole("figure", { name: "Result" }).getByText("unopened").waitFor();
  expect((await project.get(id)).result).toMatchObject([{ value: { weight: 2 } }, { value: "unopened" }]);
  await page.getByRole("link", { name: "Tell the customer" }).click();
  await page.getByRole("link", { name: "Its parent run" }).waitFor();

  await post(await project.webhookUrl("orders"), "{}");
  await page.goto(`${runs}/${(await project.list({ workflow: "notify" }))[0]?.id}`);
  await page.getByRole("link", { name: "The webhook’s request" }).waitFor();

  await project.client.drafts.save({
    projectId,
    files: { ".work/workflows/new.ts": IMPORTS + oneStep("tryOut", `throw new FatalError("Not yet");`) },
  });
  await page.goto(`${runs}/${(await project.client.draftRuns.start({ projectId, workflowName: "tryOut" })).id}`);
  await page.getByText("Test of a draft").waitFor();
  await page.locator(".fw-run-error [data-marked]").getByText("Not yet").waitFor();
});

test("a long log draws only the lines in view, and follows its end", async () => {
  const { id } = await project.start("countStock");
  const page = await openConsole(owner, `${runs}/${id}`);
  const logs = page.getByRole("region", { name: "Logs" });
  await logs.getByText("Shelf 0").waitFor();
  await button(page, "Answer").click();
  await inDialog(page, "Send").click();
  await statusIs(page, "Completed");
  await logs.getByText("Shelf 2999").waitFor();
  expect(await logs.getByRole("listitem").count()).toBeLessThan(60);
});

test("a batch shows its progress and its failed items, which are retried", async () => {
  const page = await openConsole(owner, `${runs}/${(await project.start("sendInvoices")).id}`);
  await page.getByText("30 of 30", { exact: true }).waitFor();
  await button(page, "Show more").click();
  await rowOf(page, "invoice-29").waitFor();
  await button(page, "Failed").click();
  await expect
    .poll(() => rowOf(page, "invoice-").allTextContents())
    .toEqual([
      expect.stringMatching(/invoice-11.*The mailbox is full/),
      expect.stringMatching(/invoice-23.*The mailbox is full/),
    ]);
  await checkPage(page, "run-batch");
  await button(page, "Retry 2 failed items").click();
  await inDialog(page, "Retry").click();
  await page.getByText("2 of 2", { exact: true }).waitFor();
});

test("rows stay put once scrolled; chosen runs are acted on with each refusal shown, and then all are canceled", async () => {
  await startMany(230, "awaitPayment", "invoice");
  const page = await openConsole(owner, `${runs}?workflow=awaitPayment`);
  const oldest = String((await project.list({ workflow: "awaitPayment", limit: 200 })).at(-1)?.id);
  const scroller = page.locator(".fw-runs-scroller");
  const link = page.locator(`a[href$="${oldest}"]`);
  await rowOf(page, "invoice-").first().waitFor();
  await expect
    .poll(() => scroller.evaluate((one) => one.scrollTo(0, one.scrollHeight)).then(() => link.count()))
    .toBe(1);
  expect(await page.getByRole("row").count()).toBeLessThan(50);
  await scroller.evaluate((one) => one.scrollTo(0, one.scrollHeight - one.clientHeight - 100));
  const place = await link.boundingBox();
  const [late] = await startMany(2, "awaitPayment", "late");
  await project.client.runs.cancel({ projectId, runId: oldest });
  await page.getByRole("row").filter({ has: link }).getByText("Canceled").waitFor();
  await button(page, "2 new runs").waitFor();
  expect(await link.boundingBox()).toEqual(place);
  await button(page, "2 new runs").click();

  await project.client.runs.signal({ projectId, workflowName: "awaitPayment", runId: late?.id, signal: "paid" });
  await rowOf(page, "late-0").getByText("Completed").waitFor();
  await page.getByLabel("Choose late-0").check();
  await page.getByLabel("Choose late-1").check();
  await checkPage(page, "runs-chosen");
  await button(page, "Pause").click();
  await inDialog(page, "Pause 2 runs").click();
  await page.getByText("1 run paused, 1 refused.").waitFor();
  await page.getByRole("region", { name: "Refused runs" }).getByText("It has ended: it is completed.").waitFor();
  await checkPage(page, "runs-refused");
  await inDialog(page, "Done").click();
  await rowOf(page, "late-1").getByText("Paused").waitFor();

  const other = await project.start("refundOrder");
  await page.getByLabel("Choose all that the filter finds").check();
  await button(page, "Cancel").click();
  await page.getByLabel("Reason").fill("The shop has closed");
  await checkPage(page, "runs-cancel");
  await inDialog(page, "Cancel all runs").click();
  await page.getByText("230 runs canceled.").waitFor();
  expect(await project.list({ error: "The shop has closed", limit: 200 })).toHaveLength(230);
  expect((await project.get(other.id)).endedAt).toBeNull();
});

test("a member without runs:read sees their own runs, live, and cancels one", async () => {
  const member = await newMember(owner);
  await project.client.memberships.set({ projectId, memberId: member.id, roles: ["clerk"] });
  const page = await openConsole(member, runs);
  await page.getByText("You have started no runs yet").waitFor();
  await project.run("notify");
  await member.client.runs.start({ projectId, workflowName: "awaitPayment", correlationKey: "mine" });
  await rowOf(page, "mine").getByText("Waiting").waitFor();
  await page.getByRole("figure", { name: "Volume" }).getByText("1 started").waitFor();
  expect(await page.getByRole("row").count()).toBe(2);
  await page.getByRole("link", { name: "Await payment" }).click();
  await button(page, "Cancel run").click();
  expect(await button(page, "Pause").count()).toBe(0);
  await inDialog(page, "Cancel the run").click();
  await statusIs(page, "Canceled");
  await checkPage(page, "run-own");
});

test("counts and durations agree with the runs themselves, and hold only the caller's", async () => {
  const clerk = await tokenWith(owner, project, ["clerk"]);
  const events = await clerk.client.events.ofOwnRuns({ projectId });
  await startMany(8, "notify", randomUUID());
  const own = await clerk.client.runs.start({ projectId, workflowName: "notify", waitMs: 60_000 });
  for await (const event of events) {
    expect(event).toMatchObject({ run: { id: own.id } });
    if (event.type === "status" && event.run.endedAt) break;
  }
  expect((await clerk.client.runStats.get({ projectId })).total).toMatchObject({ count: 1, failed: 0 });

  await Promise.all((await project.list({ workflow: "notify" })).map(({ id }) => project.ended(id)));
  const all = await project.list({ workflow: "notify" });
  const took = all.map((run) => Date.parse(String(run.endedAt)) - Date.parse(run.createdAt)).sort((a, b) => a - b);
  const at = (share: number) => took[Math.ceil(took.length * share) - 1];
  for (const period of ["1h", "30d"] as const) {
    const { total, intervals, intervalMs } = await project.client.runStats.get({
      projectId,
      workflow: "notify",
      period,
    });
    expect(total).toEqual({ count: all.length, failed: 0, p50Ms: at(0.5), p95Ms: at(0.95) });
    const startedIn = (from: string) =>
      all.filter(({ createdAt }) => createdAt >= from && Date.parse(createdAt) < Date.parse(from) + intervalMs);
    expect(intervals.map(({ count }) => count)).toEqual(intervals.map((one) => startedIn(one.at).length));
  }
  const before = await project.client.runStats.get({ projectId, until: "2020-01-01T00:00:00Z" });
  expect(before.total).toEqual({ count: 0, failed: 0, p50Ms: null, p95Ms: null });
  expect(before.intervals.at(0)?.at).toBe("2019-12-31T00:00:00.000Z");
});
