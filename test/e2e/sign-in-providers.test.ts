import { setTimeout as delay } from "node:timers/promises";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../sdk/client/index.ts";
import { newBrowser } from "../support/browser.ts";
import { type IdentityProvider, startIdentityProvider } from "../support/identity-provider.ts";
import { linkMailedTo, startMailbox, takeMails } from "../support/mailbox.ts";
import {
  invite,
  logIn,
  newEmail,
  newMember,
  newOrganization,
  PASSWORD,
  signIn,
  statusOfMe,
} from "../support/members.ts";
import { register } from "../support/oauth.ts";
import { startStack } from "../support/stack.ts";
import { newUser, serverAt } from "../support/user.ts";

const RECHECK_MS = 1000;

const mailbox = await startMailbox();
const env = { ...mailbox.env, FOLDWORK_SIGN_UP: "open", FOLDWORK_PROVIDER_RECHECK_SECONDS: String(RECHECK_MS / 1000) };
const stack = await startStack(env);
const { url } = stack;
const operator = { url, token: stack.token, mailUrl: mailbox.mailUrl };
const client = createClient(operator);
const organizationId = (await client.members.me({})).organization.id;

async function addProvider(name: string, { isForEveryone = false, givesRefreshTokens = true } = {}) {
  const provider = await startIdentityProvider(`${url}/sign-in/callback/${organizationId}.${name}`, {
    givesRefreshTokens,
  });
  await client.signInProviders.set({ name, ...provider.settings, isForEveryone, isRequired: false });
  return { ...provider, name, button: `Continue with ${name}` };
}
type Added = IdentityProvider & { name: string; button: string };

// Only the operator's organization may name a provider on loopback, so `company` stands for any organization's own.
const company = await addProvider("company");
const plain = await addProvider("plain", { givesRefreshTokens: false });
const everyone = await addProvider("everyone", { isForEveryone: true });

afterAll(async () => {
  await stack.stop();
  for (const part of [company, plain, everyone, mailbox]) part.stop();
});

async function joinThrough(provider: Added, role: "owner" | "member" = "member", email = newEmail()) {
  const browser = newBrowser();
  const subject = provider.add(email);
  await provider.signIn(browser, await browser.open(await invite(operator, email, { role })), provider.button, subject);
  return { email, subject, browser, mailUrl: mailbox.mailUrl, ...(await logIn(url, browser)) };
}

async function signInThrough(provider: Added, subject: string) {
  const browser = newBrowser();
  const form = await browser.open(`${url}/sign-in?organization=${organizationId}`);
  return { browser, page: await provider.signIn(browser, form, provider.button, subject) };
}

test.each([
  ["a refresh token", company],
  ["userinfo", plain],
])("sessions, tokens and invitations end when the provider stops vouching, asked by %s", async (_, provider) => {
  const person = await joinThrough(provider, "owner");
  const { email, id, subject } = person;
  const sent = await invite(person, newEmail());
  await delay(RECHECK_MS);
  expect(await person.client.members.me({})).toMatchObject({ email, provider: provider.name, isSuspended: false });

  provider.people.delete(subject);
  await delay(RECHECK_MS);
  // Nothing of their own is used first: what acts for them finds out by itself.
  expect((await newBrowser().open(sent)).status).toBe(404);
  await expect(person.client.members.me({})).rejects.toMatchObject({ code: "unauthenticated" });
  expect(await statusOfMe(url, person.browser)).toBe(401);
  expect((await client.members.list()).items).toContainEqual(expect.objectContaining({ id, isSuspended: true }));
  expect((await client.audit.ofOrganization()).items[0]).toMatchObject({ action: "member.suspended", target: id });

  provider.people.set(subject, { email, email_verified: true });
  expect((await logIn(url, (await signInThrough(provider, subject)).browser)).id).toBe(id);
  await expect(person.client.members.me({})).rejects.toMatchObject({ code: "unauthenticated" });
});

test("many requests at once ask the provider once, and a provider that is away is believed only for a while", async () => {
  const person = await joinThrough(company, "owner");
  const sent = await invite(person, newEmail());
  const { browser: leaving } = await signInThrough(company, person.subject);
  await delay(RECHECK_MS);
  const [before, beganAtMs] = [company.state.refreshCount, Date.now()];
  await Promise.all(Array.from({ length: 8 }, () => person.client.members.me({})));
  expect(company.state.refreshCount).toBeGreaterThan(before);
  expect(company.state.refreshCount - before).toBeLessThanOrEqual(Math.ceil((Date.now() - beganAtMs) / RECHECK_MS));

  company.state.isDown = true;
  onTestFinished(() => void Object.assign(company.state, { isDown: false }));
  await delay(RECHECK_MS);
  expect(await statusOfMe(url, person.browser)).toBe(200);
  await delay(4 * RECHECK_MS);
  expect(await statusOfMe(url, person.browser)).toBe(503);
  await expect(person.client.members.me({})).rejects.toMatchObject({ code: "unavailable" });
  expect(await newBrowser().open(sent)).toMatchObject({ status: 503, html: expect.stringContaining("Try again") });
  await leaving.press(await leaving.open(`${url}/account`), "Sign out");
  expect(await statusOfMe(url, leaving)).toBe(401);

  company.state.isDown = false;
  await delay(RECHECK_MS);
  const statuses = await Promise.all(Array.from({ length: 8 }, () => statusOfMe(url, person.browser)));
  expect(statuses).toEqual(Array(8).fill(200));
  expect((await newBrowser().open(sent)).status).toBe(200);
});

test("an organization's provider gets nobody an account, an invitation or an address of another", async () => {
  const other = await newOrganization(operator);
  const victim = await newMember(other, { role: "owner" });
  for (const provider of [company, everyone]) {
    const { page, browser } = await signInThrough(provider, provider.add(victim.email));
    expect([page.status, await statusOfMe(url, browser)]).toEqual([provider === company ? 403 : 409, 401]);
  }

  const namesake = await joinThrough(company, "member", victim.email);
  expect((await namesake.browser.open(`${url}/account`)).html).not.toContain(other.id);
  expect((await signIn(url, victim.email)).page.html).not.toContain(`<code>${organizationId}`);

  const email = newEmail();
  const invitation = String(new URL(await invite(other, email)).searchParams.get("token"));
  const browser = newBrowser();
  const form = await browser.open(`${url}/sign-in?organization=${organizationId}`);
  const page = await company.signIn(browser, form, company.button, company.add(email), { invitation });
  expect(page.html).toContain("company cannot vouch for people of Acme");
  expect((await other.client.invitations.list()).items).toHaveLength(1);
});

test("an invitation takes the provider's word for its own address, in the browser that asked", async () => {
  const email = newEmail();
  const link = await invite(operator, email);
  for (const subject of [company.add(newEmail()), company.add(email, false)]) {
    const browser = newBrowser();
    expect((await company.signIn(browser, await browser.open(link), company.button, subject)).status).toBe(403);
  }

  const [asker, bystander] = [newBrowser(), newBrowser()];
  let next = `${(await asker.press(await asker.open(link), company.button)).url}?as=${company.add(email)}`;
  while (!next.startsWith(`${url}/`)) next = String((await asker.request(next)).headers.get("location"));
  expect((await bystander.open(next)).status).toBe(401);
  await bystander.press(await bystander.open(link), company.button);
  expect((await bystander.open(next)).status).toBe(401);
  expect((await asker.open(next)).html).toContain(`(${email})`);
});

test("a member whose address has changed at the provider stays who they were, and is told so by a new invitation", async () => {
  const [{ subject, id, email: before }, email] = [await joinThrough(company), newEmail()];
  company.people.set(subject, { email, email_verified: true });
  const browser = newBrowser();
  const page = await company.signIn(
    browser,
    await browser.open(await invite(operator, email)),
    company.button,
    subject,
  );
  expect(page.html).toContain(`You are a member already, as ${before}`);
  expect((await logIn(url, (await signInThrough(company, subject)).browser)).id).toBe(id);
});

test("a required provider rules out passwords, and only the operator names one that is private or for everyone", async () => {
  const set = (isRequired: boolean) => client.signInProviders.set({ name: "company", ...company.settings, isRequired });
  const browser = newBrowser();
  const link = await invite(operator, newEmail());
  const earlier = await browser.open(link);
  expect(
    JSON.stringify([await set(true), await client.signInProviders.list(), await client.audit.ofOrganization()]),
  ).not.toContain(company.settings.clientSecret);
  expect((await browser.open(link)).html).not.toMatch(/type="password"|Continue with everyone/);
  expect((await browser.press(earlier, "Create my account", { name: "Test", password: PASSWORD })).status).toBe(403);
  await set(false);

  const wrongState = { code: "wrong_state" };
  await expect(client.signInProviders.set({ name: "company", ...plain.settings })).rejects.toMatchObject(wrongState);
  await joinThrough(company);
  await expect(client.signInProviders.delete({ name: "company" })).rejects.toMatchObject(wrongState);
  await client.signInProviders.set({ name: "unused", ...plain.settings });
  await client.signInProviders.delete({ name: "unused" });
  expect((await client.signInProviders.list()).items.map(({ name }) => name)).toEqual(["company", "everyone", "plain"]);

  const { signInProviders } = (await newOrganization(operator)).client;
  const own = { name: "own", ...company.settings };
  await expect(signInProviders.set({ ...own, isForEveryone: true })).rejects.toMatchObject({ code: "forbidden" });
  await expect(signInProviders.set(own)).rejects.toThrow("HTTPS");
  await expect(signInProviders.set({ ...own, issuer: own.issuer.replace("http:", "https:") })).rejects.toThrow(
    "only the public internet",
  );
});

test("someone with a password switches to a provider, and the password no longer gets them in", async () => {
  const person = await newMember(operator);
  const { browser, email, id } = person;
  await company.signIn(browser, await browser.open(`${url}/account`), "Switch to company", company.add(email));
  expect(await (await logIn(url, browser)).client.members.me({})).toMatchObject({ id, provider: "company" });
  await expect(person.client.members.me({})).rejects.toMatchObject({ code: "unauthenticated" });
  expect((await signIn(url, email)).page.html).toContain("You are in no organization");

  const other = await newMember(await newOrganization(operator));
  await everyone.signIn(
    other.browser,
    await other.browser.open(`${url}/account`),
    "Switch to everyone",
    everyone.add(other.email),
  );
  expect((await logIn(url, other.browser)).id).toBe(other.id);
  expect((await signIn(url, other.email)).page.status).toBe(401);
  const reset = await browser.open(`${url}/sign-in/reset`);
  for (const address of [other.email, email]) await browser.press(reset, "Mail me", { email: address });
  await linkMailedTo(operator, email);
  expect(await takeMails(operator, other.email)).toEqual([]);
});

test("an open sign-up proves its address first, and gets an organization of its own", async () => {
  const email = newEmail();
  await invite(operator, email, { role: "owner" });
  const browser = newBrowser();
  await browser.press(await browser.open(`${url}/sign-up`), "Mail me", { email, password: PASSWORD });
  const page = await browser.open(await linkMailedTo(operator, email));
  expect((await signIn(url, email)).page.status).toBe(401);
  const typed = { name: "Test", password: PASSWORD, organization: "Mine" };
  await browser.press(page, "Create it", typed);
  const me = await (await logIn(url, browser)).client.members.me({});
  expect(me).toMatchObject({ email, role: "owner", isOperator: false, organization: { name: "Mine" } });
  expect((await browser.open(`${url}/account`)).html).not.toContain(`<code>${organizationId}`);
  expect((await browser.press(page, "Create it", typed)).status).toBe(404);

  expect((await signInThrough(everyone, everyone.add(newEmail(), false))).page.status).toBe(403);
  expect((await signInThrough(everyone, everyone.add(newEmail()))).page.html).toContain("You are an owner");
});

test("a new master key ends sessions and loses nothing, and the count of wrong passwords outlives the restart", async () => {
  const [person, withPassword, guessedAt] = [await joinThrough(company), await newMember(operator), newEmail()];
  for (let count = 0; count < 10; count++) await signIn(url, guessedAt);
  await stack.kill();
  const user = newUser();
  onTestFinished(user.leave);
  const rotating = user.begin(["start", "--port", new URL(url).port, "--data", stack.dataDir, "--rotate-key"], { env });
  expect(await rotating.printed("Foldwork is ready")).toContain("The master key is replaced");
  await rotating.stop("SIGTERM");
  await stack.restart();

  const before = company.state.refreshCount;
  expect((await person.client.members.me({})).id).toBe(person.id);
  expect(company.state.refreshCount).toBeGreaterThan(before);
  expect(await statusOfMe(url, withPassword.browser)).toBe(401);
  expect((await signIn(url, withPassword.email)).page.html).toContain("Signed in as");
  expect((await signIn(url, guessedAt)).page.status).toBe(429);
});

// Here since it uses up a count that all of a server's clients share.
test("a network can register only so many kinds of MCP client, and the known ones still can", async () => {
  const statusOf = async (index: number) => (await register(url, { client_name: `Client ${index}` })).status;
  const statuses = await Promise.all(Array.from({ length: 102 }, (_, index) => statusOf(index)));
  expect(statuses.toSorted()).toEqual([...Array(100).fill(201), 429, 429]);
  expect(await statusOf(statuses.indexOf(201))).toBe(201);
});

test("once the local owner is removed, a start makes another and takes no person's place", async () => {
  const { id: memberId } = await client.members.me({});
  await newMember(operator, { role: "owner" });
  await client.members.remove({ memberId });
  await stack.restart();
  const local = serverAt(stack.dataDir).client;
  const me = await local.members.me({});
  expect(me).toMatchObject({ email: null, isOperator: true, organization: { id: organizationId } });
  expect((await local.audit.ofOrganization({ action: "member.joined" })).items[0]).toMatchObject({ target: me.id });
});
