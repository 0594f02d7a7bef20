// The console in a real browser. A page that logs an error, throws, or breaks its policy fails its test.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { CHROMIUM, find } from "../../cli/launcher/programs.js";
import { createClient } from "../../sdk/client/index.ts";
import type { Browser as ScriptlessBrowser } from "./browser.ts";
import type { Server } from "./stack.ts";

export const DESKTOP = { width: 1360, height: 850 };
export const PHONE = { width: 390, height: 800 };

let launched: Promise<Browser> | undefined;
afterAll(async () => (await launched)?.close());

export function launchChromium() {
  const executablePath = find(CHROMIUM);
  if (!executablePath) throw new Error(CHROMIUM.ifMissing);
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export interface PageOptions extends BrowserContextOptions {
  /** Errors that the test provokes. The browser logs each answer of 400 or more as one. */
  expectedErrors?: RegExp;
}

/** A browser that nobody is signed in to. */
export async function newPage({ url }: { url: string }, { expectedErrors, ...options }: PageOptions = {}) {
  launched ??= launchChromium();
  const context = await (await launched).newContext({
    baseURL: url,
    viewport: DESKTOP,
    reducedMotion: "reduce",
    ...options,
  });
  context.setDefaultTimeout(60_000);
  const errors: string[] = [];
  context.on(
    "console",
    (message) => message.type() === "error" && errors.push(`${message.text()} (${message.location().url})`),
  );
  context.on("weberror", (failure) => errors.push(String(failure.error().stack)));
  onTestFinished(async () => {
    const unexpected = errors.filter((error) => !expectedErrors?.test(error));
    await context.close();
    expect(unexpected).toEqual([]);
  });
  return context.newPage();
}

/** Signed in as a member from `newMember`, or else as the owner whose token that is. */
export async function openConsole(who: Server & { browser?: ScriptlessBrowser }, path: string, options?: PageOptions) {
  const page = await newPage(who, options);
  if (who.browser) {
    const cookies = await who.browser.jar.getCookies(who.url);
    await page.context().addCookies(cookies.map(({ key, value }) => ({ name: key, value, url: who.url })));
  } else {
    await page.goto((await createClient(who).signInLinks.create({})).url);
    await page.getByRole("button").click();
    await page.waitForURL((url) => !url.pathname.startsWith("/sign-in"));
    await page.waitForLoadState("networkidle");
  }
  await page.goto(path);
  return page;
}

/**
 * Once the page shows what it should: axe finds nothing serious, and at a phone's width nothing sticks out.
 * With SCREENSHOTS set to a folder, it saves the page at both widths in both themes, and has axe check each.
 */
export async function checkPage(page: Page, name: string) {
  const folder = process.env.SCREENSHOTS;
  const ownSize = page.viewportSize() ?? DESKTOP;
  await page.getByRole("status", { name: "Loading" }).first().waitFor({ state: "detached" });
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  for (const [width, size] of Object.entries({ phone: PHONE, desktop: DESKTOP })) {
    await page.setViewportSize(size);
    for (const colorScheme of ["dark", "light"] as const) {
      if (!folder && (width === "phone") !== (colorScheme === "dark")) continue;
      await page.emulateMedia({ colorScheme });
      await page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
      if (folder) {
        mkdirSync(folder, { recursive: true });
        await page.screenshot({ path: join(folder, `${name}-${width}-${colorScheme}.png`) });
      }
      const { violations } = await page.evaluate<axe.AxeResults>(
        "axe.run({ resultTypes: ['violations'], iframes: false, preload: false })",
      );
      const serious = violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)} ${failureSummary}`),
        );
      expect(serious, `${name}, ${width}, ${colorScheme}`).toEqual([]);
    }
    const overflowing = await page.evaluate(
      "[...document.querySelectorAll('html, main, .page-body, dialog')].filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.className || one.tagName)",
    );
    expect(overflowing, `${name} is wider than a ${width}`).toEqual([]);
  }
  await page.setViewportSize(ownSize);
}
