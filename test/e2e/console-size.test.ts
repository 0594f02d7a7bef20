import { gzipSync } from "node:zlib";
import { expect, inject, test } from "vitest";
import { newPage, openConsole } from "../support/chromium.ts";
import { newOrganization } from "../support/members.ts";
import { newProject, oneStep } from "../support/stack.ts";

const FIRST_PAGE_MAX_BYTES = 200_000;

test("each section's first page loads under 200 KB of gzipped script", async () => {
  const owner = await newOrganization(inject("stack"));
  const project = await newProject(owner);
  await project.deploy(oneStep("ping", "return 1;"));
  await project.run("ping");
  const home = `/projects/${project.projectId}`;
  const first = await openConsole(owner, home);
  await first.getByRole("link", { name: "Project settings" }).waitFor();
  const listed = await first.evaluate<string[]>(
    "[...document.querySelectorAll('a.sidebar-entry')].map((link) => link.pathname)",
  );
  expect(listed).toContain(`${home}/runs`);
  const storageState = await first.context().storageState();
  await first.close();

  const sizes: Record<string, number> = {};
  for (const path of [...listed, `${home}/alerts`]) {
    const page = await newPage(owner, { storageState });
    const scripts: Promise<Buffer>[] = [];
    page.on("response", (response) => response.url().endsWith(".js") && scripts.push(response.body()));
    await page.goto(path);
    await page.getByRole("heading", { level: 1 }).first().waitFor();
    await page.getByRole("status", { name: "Loading" }).first().waitFor({ state: "detached" });
    await page.waitForLoadState("networkidle");
    const bytes = (await Promise.all(scripts)).reduce((sum, script) => sum + gzipSync(script).length, 0);
    sizes[path.replace(project.projectId, "ID")] = bytes;
    await page.close();
  }
  if (process.env.SCREENSHOTS) console.table(sizes);
  expect(Object.entries(sizes).filter(([, bytes]) => bytes === 0 || bytes > FIRST_PAGE_MAX_BYTES)).toEqual([]);
});
