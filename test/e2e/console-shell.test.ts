import { execSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, inject, onTestFinished, test } from "vitest";
import { checkPage, openConsole } from "../support/chromium.ts";
import { newOrganization } from "../support/members.ts";
import { newProject, oneStep } from "../support/stack.ts";

const server = inject("stack");

test("a stranger is sent to sign in, and back", async () => {
  const response = await fetch(`${server.url}/projects?view=all`, { redirect: "manual" });
  expect(response.headers.get("location")).toBe("/sign-in?next=%2Fprojects%3Fview%3Dall");
});

test("a name stays text, and the page runs no script but its own", async () => {
  const owner = await newOrganization(server);
  const name = "<img src=x onerror=alert(1)>";
  await newProject(owner, { name });
  const page = await openConsole(owner, "/projects", { expectedErrors: /Content Security Policy/ });
  await page.getByRole("link", { name }).waitFor();
  await checkPage(page, "projects");
  await expect(page.addScriptTag({ content: "window.hasRun = true" })).rejects.toThrow(/Content Security Policy/);
  expect(await page.evaluate("window.hasRun")).toBeUndefined();
});

test("a new owner makes a project from the starter, and finds its workflow by the palette", async () => {
  const page = await openConsole(await newOrganization(server), "/");
  await page.getByText("No projects yet").waitFor();
  await checkPage(page, "projects-empty");
  await page.getByRole("link", { name: "New project" }).click();
  await page.getByLabel("Name").fill("Shop");
  await checkPage(page, "new-project");
  await page.getByRole("button", { name: "Create project" }).click();
  await page.getByText("Nothing has run yet").waitFor();
  await checkPage(page, "overview");
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox").fill("someone greet");
  await page.getByRole("option", { name: "Greet someone" }).waitFor();
  await checkPage(page, "palette");
  await page.keyboard.press("Enter");
  await page.waitForURL(/workflows\/greet$/);
});

test("a lost connection shows, and what happened meanwhile appears when it is back", async () => {
  const owner = await newOrganization(server);
  const project = await newProject(owner, { name: "Shop" });
  await project.deploy(oneStep("ping", "return 1;"));
  const page = await openConsole(owner, `/projects/${project.projectId}`, {
    expectedErrors: /ERR_INTERNET_DISCONNECTED/,
  });
  await page.getByText("Nothing has run yet").waitFor();
  await page.context().setOffline(true);
  await page.getByText("The connection was lost").waitFor();
  await project.run("ping");
  await page.context().setOffline(false);
  await page.getByText("The connection was lost").waitFor({ state: "detached" });
  await page.getByRole("cell", { name: "Completed" }).waitFor();
  await project.run("ping");
  await expect.poll(() => page.getByRole("cell", { name: "Completed" }).count()).toBe(2);
  await checkPage(page, "overview-runs");
});

test("an empty project takes a bundle, and then offers to deploy it", async () => {
  const owner = await newOrganization(server);
  const { projectId } = await newProject(owner);
  const folder = mkdtempSync(join(tmpdir(), "foldwork-bundle-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync("packs/starter", folder, { recursive: true });
  const script =
    "git init -qb main && git add . && git -c user.name=A -c user.email=a@example.com commit -qm One && git bundle create -q all.bundle --all";
  execSync(script, { cwd: folder, env: { PATH: process.env.PATH } });
  const page = await openConsole(owner, `/projects/${projectId}`);
  await page.getByRole("radio", { name: "A bundle file" }).check();
  await page.getByLabel("Bundle", { exact: true }).setInputFiles(join(folder, "all.bundle"));
  await checkPage(page, "overview-empty");
  await page.getByRole("button", { name: "Add the files" }).click();
  await page.getByRole("button", { name: "Deploy main" }).click();
  await page.getByText("went live").waitFor();
});
