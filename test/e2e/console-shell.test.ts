import { expect, inject, test } from "vitest";
import { checkPage, openConsole } from "../support/chromium.ts";
import { newOrganization } from "../support/members.ts";
import { newProject } from "../support/stack.ts";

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
