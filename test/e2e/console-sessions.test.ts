// Coming in, and a page that stays open while its server, its session or its organization changes.
import { expect, inject, onTestFinished, test } from "vitest";
import { checkPage, newPage, openConsole, PHONE } from "../support/chromium.ts";
import { invite, newEmail, newMember, newOrganization, PASSWORD } from "../support/members.ts";
import { newProject, oneStep, startStack } from "../support/stack.ts";

const server = inject("stack");

type Page = Awaited<ReturnType<typeof newPage>>;

async function signIn(page: Page, email: string) {
  await page.locator("[name=email]").fill(email);
  await page.locator("[name=password]").fill(PASSWORD);
  await page.getByRole("button", { name: "Sign in", exact: true }).click();
}

test("an invited person joins, on a phone, and signs out and in", async () => {
  const owner = await newOrganization(server);
  const { projectId } = await newProject(owner, { name: "Shop" });
  const email = newEmail();
  const page = await newPage(owner, { viewport: PHONE });
  await page.goto(await invite(owner, email, { role: "owner" }));
  await checkPage(page, "invitation");
  await page.locator("[name=name]").fill("Test person");
  await page.locator("[name=password]").fill(PASSWORD);
  await page.getByRole("button", { name: "Create my account" }).click();
  await page.getByRole("link", { name: "Shop" }).click();
  await page.waitForURL(`**/${projectId}`);
  await page.getByRole("button", { name: "Open the menu" }).click();
  await page.getByRole("button", { name: "Test person" }).click();
  await checkPage(page, "menu");
  await page.getByRole("link", { name: "Account and organizations" }).click();
  await page.getByRole("heading", { name: "Your account" }).waitFor();
  await checkPage(page, "account");
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.waitForURL("**/sign-in");
  await checkPage(page, "sign-in");
  await signIn(page, email);
  await page.getByRole("link", { name: "Shop" }).waitFor();
});

test("a form outlasts a failed refresh and the end of its session", async () => {
  const owner = await newOrganization(server);
  const [project, person] = await Promise.all([newProject(owner), newMember(owner, { role: "owner" })]);
  const { projectId, client } = project;
  await project.setSecret("KEY", "old");
  const page = await openConsole(person, `/projects/${projectId}/settings/secrets`, {
    expectedErrors: /401|WebSocket/,
  });
  await page.getByRole("button", { name: "Replace KEY" }).click();
  await page.getByLabel("Value").fill("typed");
  const before = await client.secrets.list({ projectId });

  const other = await page.context().newPage();
  await other.goto("/account");
  await other.getByRole("button", { name: "Sign out" }).click();
  await other.waitForURL("**/sign-in");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText("This may be out of date.").first().waitFor();
  await page
    .getByRole("dialog")
    .getByText(/Sign in again/)
    .waitFor();
  await signIn(other, person.email);
  await page.getByText("This may be out of date.").first().waitFor({ state: "detached" });
  expect(await page.getByLabel("Value").inputValue()).toBe("typed");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(await client.secrets.list({ projectId })).not.toEqual(before);
});

test("what was typed for one organization is not saved in another", async () => {
  const [acme, globex] = await Promise.all([newOrganization(server), newOrganization(server, "Globex")]);
  const person = await newMember(acme, { role: "owner" });
  const { projectId } = await newProject(globex);
  const other = await openConsole(person, await invite(globex, person.email, { role: "owner" }));
  await other.getByRole("button").first().click();
  const choose = async () => {
    await other.goto("/account");
    await other.getByRole("button", { name: "Work in this organization" }).click();
  };
  await other.getByText("No projects yet").waitFor();
  await choose();
  await other.getByRole("navigation", { name: "Main" }).getByText("Globex").waitFor();
  const page = await other.context().newPage();
  await page.goto("/settings/models");
  await page.getByRole("button", { name: "Add a provider" }).click();
  await page.getByLabel("API key").fill("the key of Globex");
  await choose();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await page.getByRole("navigation", { name: "Main" }).getByText("Acme").waitFor();

  await page.goto(`/projects/${projectId}/settings/members`);
  await page.getByText("This project is in another of your organizations.").waitFor();
  await checkPage(page, "other-organization");
  await page.getByRole("button", { name: "Add a member" }).click();
  await page.getByLabel("Member's id").waitFor();
});

test("a page outlasts a server that is killed and started again", async () => {
  const stack = await startStack();
  onTestFinished(stack.stop);
  const project = await newProject(stack);
  await project.deploy(oneStep("ping", "return 1;"));
  const page = await openConsole(stack, `/projects/${project.projectId}`, {
    expectedErrors: /net::ERR_|WebSocket|503/,
  });
  await page.getByText("Nothing has run yet").waitFor();
  await stack.kill();
  await page.getByText("The connection was lost").waitFor();
  await stack.restart();
  await page.getByText("The connection was lost").waitFor({ state: "detached" });
  await project.run("ping");
  await page.getByRole("cell", { name: "Completed" }).waitFor();
});
