// The console in Chromium, which draws without a GPU and shares the machine with the stack.
// A measurement is a function in MEASUREMENTS. Each gets a signed-in page of its own.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { chromium, type Page } from "playwright-core";
import { CHROMIUM, find } from "../cli/launcher/programs.js";
import { paths } from "../core/console-paths.ts";
import { newLongChat } from "./console-chat.ts";
import { deployLargeGraph } from "./console-graph.ts";
import { measure, percentile, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";

type Measurement = (page: Page, project: BenchProject) => Promise<void>;

const LIST = ".fw-runs-scroller";
const CHAT = ".fw-chat-scroller";
const RUNS_COUNT = 10_000;
const SCROLLED_FRAMES_COUNT = 600;

/** Calls `each`, the source of a function, before every frame until it gives true. Gives the times between frames. */
function framesUntil(page: Page, each: string): Promise<number[]> {
  return page.evaluate(`new Promise((resolve) => {
    const each = ${each}, gaps = [];
    let last;
    requestAnimationFrame(function frame(now) {
      if (last) gaps.push(now - last);
      last = now;
      if (each(gaps.length)) resolve(gaps);
      else requestAnimationFrame(frame);
    });
  })`);
}

function reportFrames(label: string, gapsMs: number[]): void {
  report(`${label}, frame p50`, percentile(gapsMs, 0.5), "ms");
  report(`${label}, frame p99`, percentile(gapsMs, 0.99), "ms");
}

/** Scrolls through all of it. It keeps off the very top, where the list of runs lets go of its later rows. */
export async function measureScrolling(page: Page, label: string, selector: string): Promise<void> {
  const each = `(frame) => {
    const list = document.querySelector(${JSON.stringify(selector)});
    list.scrollTop = 1 + (list.scrollHeight * frame) / ${SCROLLED_FRAMES_COUNT};
    return frame === ${SCROLLED_FRAMES_COUNT};
  }`;
  reportFrames(label, await framesUntil(page, each));
}

/** From the run's own `endedAt` to the first frame that has the word, by the machine's one clock. */
async function runChanges(page: Page, { client, projectId }: BenchProject): Promise<void> {
  for (const place of ["the list", "its page"]) {
    await page.goto(paths.runs(projectId, { workflow: "signal" }));
    const samples: number[] = [];
    await measure({ count: 30, maxMs: 30_000 }, async (input) => {
      const { id: runId } = await client.runs.start({ projectId, workflowName: "signal", input });
      if (place === "its page") await page.goto(paths.run(projectId, runId));
      const selector = place === "its page" ? `[aria-label="Status of the run"]` : `tr:has(a[href$="${runId}"])`;
      await page.locator(selector).getByText("Waiting").waitFor();
      if (place === "its page") await page.getByRole("region", { name: "Timeline" }).waitFor();
      await setTimeout(200);
      const isShown = `document.querySelector('${selector}').textContent.includes("Completed")`;
      const shown = framesUntil(page, `() => ${isShown} && (window.shownAtMs = Date.now())`);
      await client.runs.signal({ projectId, workflowName: "signal", runId, signal: "go", value: 1 });
      await shown;
      const { endedAt } = await client.runs.get({ projectId, runId });
      samples.push((await page.evaluate<number>("window.shownAtMs")) - Date.parse(String(endedAt)));
    });
    report(`From a run's end to its showing in ${place}, p50`, percentile(samples, 0.5), "ms");
    report(`From a run's end to its showing in ${place}, p95`, percentile(samples, 0.95), "ms");
  }
}

async function manyRuns(page: Page, { client, projectId, run }: BenchProject): Promise<void> {
  await page.goto(paths.runs(projectId));
  await page.locator(LIST).waitFor();
  const frames = framesUntil(page, "() => window.isDone");
  const load = { count: RUNS_COUNT, inFlight: 32, maxMs: Infinity };
  const { perSecond } = await measure(load, async (n) => assert.equal(await run("steps3", n), n + 3));
  await page.evaluate("window.isDone = true");
  reportFrames(`The list under ${Math.round(perSecond)} runs a second`, await frames);

  const counting = await measure({ count: 20 }, async () =>
    assert.equal((await client.runStats.get({ projectId, workflow: "steps3" })).total.count >= RUNS_COUNT, true),
  );
  report("The charts' figures for 10,000 runs, p50", counting.p50Ms, "ms");

  await framesUntil(
    page,
    `() => {
      const list = document.querySelector("${LIST}");
      list.scrollTop = list.scrollHeight;
      return list.querySelector("tbody tr:last-child").ariaRowIndex > ${RUNS_COUNT};
    }`,
  );
  await reportWork(page, "Scrolling 10,000 runs", (label) => measureScrolling(page, label, LIST));
}

/** The main thread's own processor time, which a busy machine changes far less than the gaps between frames. */
async function reportWork(page: Page, label: string, scroll: (label: string) => Promise<void>): Promise<void> {
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  await scroll(label);
  const { metrics } = await tools.send("Performance.getMetrics");
  const seconds = metrics.find(({ name }) => name === "TaskDuration")?.value ?? assert.fail("No TaskDuration");
  report(`${label}, mean work a frame`, (seconds * 1000) / SCROLLED_FRAMES_COUNT, "ms");
  await tools.detach();
}

async function longChat(page: Page, project: BenchProject): Promise<void> {
  await page.goto(paths.session(project.projectId, await newLongChat(project)));
  await page.locator(`${CHAT} [data-index]`).first().waitFor();
  const chat = `document.querySelector("${CHAT}")`;
  const toStart = `() => { ${chat}.scrollTop = 0; return ${chat}.textContent.includes("The first message"); }`;
  reportFrames("Paging in a chat of 10,000 items", await framesUntil(page, toStart));
  const byWheel = `(frame) => { ${chat}.scrollTop += 60; return frame === ${SCROLLED_FRAMES_COUNT}; }`;
  await reportWork(page, "Scrolling it by 60 px a frame", async (label) =>
    reportFrames(label, await framesUntil(page, byWheel)),
  );
  await reportWork(page, "Scrolling through all of it", (label) => measureScrolling(page, label, CHAT));
}

async function largeGraph(page: Page, project: BenchProject): Promise<void> {
  await page.goto(paths.workflow(project.projectId, await deployLargeGraph(project)));
  const nodes = page.locator(".fw-graph-box");
  await nodes.nth(199).waitFor({ state: "attached" });
  const label = `Scrolling a graph of ${await nodes.count()} nodes`;
  await reportWork(page, label, () => measureScrolling(page, label, ".fw-graph-scroller"));
}

const MEASUREMENTS: Measurement[] = [runChanges, manyRuns, longChat, largeGraph];

export async function consolePages(project: BenchProject): Promise<void> {
  const executablePath = find(CHROMIUM) ?? assert.fail(CHROMIUM.ifMissing);
  await using browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  const { url } = await project.client.signInLinks.create({});
  const context = await browser.newContext({ baseURL: new URL(url).origin, viewport: { width: 1360, height: 850 } });
  const signIn = await context.newPage();
  await signIn.goto(url);
  await signIn.getByRole("button").click();
  await signIn.waitForURL(({ pathname }) => !pathname.startsWith("/sign-in"));
  await signIn.close();
  for (const measurement of MEASUREMENTS) {
    await using page = await context.newPage();
    await measurement(page, project);
  }
}
