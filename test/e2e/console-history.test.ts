import { expect, inject, onTestFinished, test } from "vitest";
import { paths } from "../../core/console-paths.ts";
import { checkPage, openConsole } from "../support/chromium.ts";
import { startCodeHost } from "../support/code-host.ts";
import { newOrganization } from "../support/members.ts";
import { newProject, oneStep } from "../support/stack.ts";

const server = inject("stack");

test("a commit is read, a deployment rolled back, and a branch merged and deleted", async () => {
  const owner = await newOrganization(server);
  const { client, projectId, deploy, run, commit } = await newProject(owner, { name: "Shop" });
  await deploy(oneStep("shipping", "return 490;"));
  await deploy(oneStep("shipping", "return 4900;"));
  const files = { "refunds.md": "Within 30 days\n" };
  await client.commits.create({ projectId, branch: "agent/refunds", message: "Explain refunds", files });
  const page = await openConsole(owner, paths.project(projectId, "history"));
  const confirm = (name: string) => page.getByRole("dialog").getByRole("button", { name }).click();
  const follow = (name: string) => page.getByRole("link", { name, exact: true }).last().click();
  const live = page.getByRole("row", { name: "Live" });
  await live.waitFor();
  await checkPage(page, "commits");
  await live.getByRole("link").click();
  await page.locator("ins", { hasText: "return 4900;" }).waitFor();
  await checkPage(page, "commit");
  await page.goBack();

  await follow("Deployments");
  await page.getByLabel("Deploy each push").uncheck();
  await expect.poll(() => client.settings.get({ projectId })).toEqual({ deployOnPush: false });
  await page.getByRole("button", { name: "Roll back" }).click();
  await checkPage(page, "rollback");
  expect(await run("shipping")).toMatchObject({ result: 4900 });
  await confirm("Roll back");
  await page.getByText("Main is at another version").waitFor();
  await checkPage(page, "deployments");
  expect(await run("shipping")).toMatchObject({ result: 490 });

  await commit({ "hours.md": "9 to 5\n" });
  await follow("Branches");
  await page.getByText("Explain refunds").waitFor();
  await checkPage(page, "branches");
  await follow("agent/refunds");
  await page.locator("ins", { hasText: "Within 30 days" }).waitFor();
  expect(await page.locator(".fw-diff").count()).toBe(1);
  await checkPage(page, "branch");
  await page.getByRole("button", { name: "Merge" }).click();
  await confirm("Merge");
  await page.waitForURL(/deployments$/);
  await follow("Branches");
  await page.getByRole("button", { name: "Delete agent/refunds" }).click();
  await confirm("Delete");
  await page.getByRole("link", { name: "agent/refunds" }).waitFor({ state: "detached" });
  const { commitSha } = await client.history.find({ projectId });
  await page.goto(paths.file(projectId, "refunds.md", { ref: String(commitSha), line: 1 }));
  await page.locator(".cm-line", { hasText: "Within 30 days" }).waitFor();
  await page.getByText("Read only").waitFor();
});

test("an empty project is linked to a repository, synced and unlinked", async () => {
  const host = await startCodeHost();
  onTestFinished(() => host.stop());
  const hosted = await host.newRepository();
  await hosted.commit({ "notes.md": "one\n" });
  // Only the operator's organization may reach loopback.
  const { client, projectId } = await newProject(server, { name: "Shop" });
  await client.settings.set({ projectId, deployOnPush: false });
  const page = await openConsole(server, paths.project(projectId, "history"));
  await page.getByText("No commits").waitFor();
  await page.getByRole("link", { name: "Remote" }).click();
  await page.getByRole("button", { name: "Link a repository" }).click();
  await page.getByLabel("Repository URL").fill(hosted.url);
  await checkPage(page, "link");
  await page.getByRole("button", { name: "Link", exact: true }).click();
  await page.getByRole("button", { name: "Sync now" }).click();
  await page.getByText("new commits came to main").waitFor();
  await checkPage(page, "remote");
  await page.getByRole("button", { name: "Unlink" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Unlink" }).click();
  await page.getByText("No repository is linked").waitFor();
});

test("a diff of one path holds that file or folder, and none with a like name", async () => {
  const { client, projectId, commit } = await newProject(server);
  await commit({ a: "1", "b-c": "1", "b.txt": "1", "b/one": "1", "b/two": "1", b0: "1", bb: "1" });
  const pathsIn = async (path: string) => (await client.history.diff({ projectId, path })).items.map((one) => one.path);
  expect(await Promise.all(["b", "b.txt", "b/two", "a", "c"].map(pathsIn))).toEqual([
    ["b/one", "b/two"],
    ["b.txt"],
    ["b/two"],
    ["a"],
    [],
  ]);
});
