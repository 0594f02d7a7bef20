import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, inject, onTestFinished, test } from "vitest";
import { newToken } from "../../core/ids.ts";
import { newBrowser } from "../support/browser.ts";
import { linkMailedTo, takeMails } from "../support/mailbox.ts";
import {
  approveLogin,
  exchange,
  invite,
  newEmail,
  newMember,
  newOrganization,
  PASSWORD,
  signIn,
  statusOfMe,
} from "../support/members.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
const { url } = stack;

async function askForReset(email: string) {
  const browser = newBrowser();
  return browser.press(await browser.open(`${url}/sign-in/reset`), "Mail me", { email });
}

test("the session's cookie is hidden from scripts, cannot be forged, and ends with signing out", async () => {
  const { email } = await newMember(await newOrganization(stack));
  const browser = newBrowser();
  const answer = await browser.send(await browser.open(`${url}/sign-in?next=/api/me`), "Sign in", {
    email,
    password: PASSWORD,
  });
  expect(answer.headers.get("location")).toBe("/api/me");
  const [set = ""] = answer.headers.getSetCookie();
  expect(set).toMatch(/^foldwork_session_\d+=[^;]+; Max-Age=1209600; Path=\/; HttpOnly; SameSite=Lax$/);
  const [cookie = ""] = set.split(";");
  const statusWith = async (cookie: string) => (await fetch(`${url}/api/me`, { headers: { cookie } })).status;
  expect(await statusWith(cookie)).toBe(200);
  expect(await statusWith(cookie.replace(/\..*/, ""))).toBe(401);
  expect(await statusWith(cookie.replace(/\.(.)/, (_, first) => (first === "A" ? ".B" : ".A")))).toBe(401);
  await browser.press(await browser.open(`${url}/account`), "Sign out");
  expect(await statusWith(cookie)).toBe(401);
});

test("another site can use neither the cookie nor the forms", async () => {
  const { browser, email, client } = await newMember(await newOrganization(stack), { role: "owner" });
  const create = async (headers: Record<string, string>) =>
    (
      await browser.request(`${url}/api/invitations`, {
        method: "POST",
        body: JSON.stringify({ email: newEmail() }),
        headers,
      })
    ).status;
  const elsewhere: Record<string, string>[] = [
    { "sec-fetch-site": "cross-site", origin: "https://example.com" },
    { "sec-fetch-site": "same-site", origin: "http://127.0.0.1:1" },
    { origin: "https://example.com" },
    { origin: "null" },
    {},
  ];
  for (const headers of elsewhere) expect(await create(headers)).toBe(403);
  expect((await client.invitations.list()).items).toEqual([]);
  expect([await create({ "sec-fetch-site": "same-origin" }), await create({ origin: url })]).toEqual([200, 200]);

  const followedLink = { headers: { "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" } };
  expect((await browser.request(`${url}/api/me`, followedLink)).status).toBe(403);
  expect((await browser.request(url, followedLink)).status).toBe(200);
  const planted = await signIn(url, email, PASSWORD, elsewhere[0]);
  expect([planted.page.status, await statusOfMe(url, planted.browser)]).toEqual([403, 401]);
  expect((await browser.press(await browser.open(`${url}/account`), "Sign out", {}, elsewhere[1])).status).toBe(403);
});

test("pages show names as text, run no script, cannot be framed, and lead nowhere else", async () => {
  const organization = await newOrganization(stack, '<img src=x onerror="alert(1)">');
  const page = await newBrowser().open(await invite(organization, newEmail()));
  expect(page.html).toContain("Join &lt;img src=x onerror=&quot;alert(1)&quot;&gt;");
  expect(page.html).not.toContain("<img");
  expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);

  const { email, browser } = await newMember(organization);
  const form = await browser.open(`${url}/sign-in`);
  const answer = await browser.send(form, "Sign in", { email, password: PASSWORD, next: "//example.com" });
  expect(answer.headers.get("location")).toBe("/");
  expect((await browser.open(`${url}/sign-up`)).status).toBe(403);
  await expect(approveLogin(url, browser, { redirect_uri: "https://example.com/callback" })).rejects.toThrow(
    "must be http://127.0.0.1",
  );
});

test("ten wrong passwords close an address, whatever the headers say and however many come at once", async () => {
  const { email } = await newMember(await newOrganization(stack));
  const guesses = await Promise.all(
    Array.from({ length: 13 }, (_, index) => {
      const address = `203.0.113.${index}`;
      const headers = { "cf-connecting-ip": address, "x-forwarded-for": address };
      return signIn(url, index % 2 ? email : email.toUpperCase(), `wrong ${index}`, headers);
    }),
  );
  expect(guesses.map(({ page }) => page.status).sort()).toEqual([...Array(10).fill(401), 429, 429, 429]);
  const { page } = await signIn(url, email);
  expect(page.status).toBe(429);
  expect(Number(page.headers.get("retry-after"))).toBeGreaterThan(800);

  // Its owner is not locked out by someone else's guessing.
  await askForReset(email);
  const browser = newBrowser();
  await browser.press(await browser.open(await linkMailedTo(stack, email)), "Set the password", { password: PASSWORD });
  expect((await signIn(url, email)).page.html).toContain("Signed in as");
});

test("one person who goes on trying locks out nobody else", async () => {
  const [{ email }, stubborn] = [await newMember(await newOrganization(stack)), newEmail()];
  const browser = newBrowser();
  const form = await browser.open(`${url}/sign-in`);
  let last = form;
  for (let count = 0; count < 105; count++)
    last = await browser.press(form, "Sign in", { email: stubborn, password: "typo" });
  expect(last.html).toContain("Too many wrong passwords for this email address");
  expect((await signIn(url, email)).page.html).toContain("Signed in as");
});

test("a reset ends sessions, tokens, approvals and other links, and tells nobody who has an account", async () => {
  const organization = await newOrganization(stack);
  const member = await newMember(organization);
  const { email } = member;
  const approval = await approveLogin(url, member.browser);
  const nobody = newEmail();
  expect((await askForReset(nobody)).html).toBe((await askForReset(email)).html);
  const olderLink = await linkMailedTo(stack, email);
  await askForReset(email);
  const browser = newBrowser();
  const page = await browser.open(await linkMailedTo(stack, email));
  expect(await takeMails(stack, nobody)).toEqual([]);
  expect(await statusOfMe(url, member.browser)).toBe(200);

  expect((await browser.press(page, "Set the password", { password: "short" })).html).toContain("10 to 128 characters");
  const typed = { password: "ein neues Paßwort" };
  expect((await browser.press(page, "Set the password", typed)).status).toBe(200);
  expect(await statusOfMe(url, member.browser)).toBe(401);
  await expect(member.client.members.me({})).rejects.toMatchObject({ code: "unauthenticated" });
  expect((await exchange(url, approval)).status).toBe(401);
  for (const used of [page, await browser.open(olderLink)])
    expect(await browser.press(used, "Set the password", typed)).toMatchObject({
      status: 404,
      html: expect.stringContaining('href="/sign-in/reset"'),
    });
  expect((await signIn(url, email)).page.status).toBe(401);
  expect(await statusOfMe(url, (await signIn(url, email, typed.password)).browser)).toBe(200);
  expect((await organization.client.audit.ofOrganization()).items[0]).toMatchObject({
    action: "member.password_reset",
    target: member.id,
  });

  const statuses = [];
  for (let count = 0; count < 5; count++) statuses.push((await askForReset(nobody)).status);
  expect(statuses).toEqual([200, 200, 200, 200, 429]);
});

test("an approval gives one token, and only with its verifier", async () => {
  const { browser } = await newMember(await newOrganization(stack));
  expect((await exchange(url, { ...(await approveLogin(url, browser)), code_verifier: newToken() })).status).toBe(401);
  const approval = await approveLogin(url, browser);
  const answers = await Promise.all([exchange(url, approval), exchange(url, approval)]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 401]);
});

test("a login for an organization that the person is not in says so", async () => {
  const organization = await newOrganization(stack);
  const { browser, id: memberId } = await newMember(organization);
  await expect(approveLogin(url, browser, { organization: "org_typo" })).rejects.toThrow(
    "is not a member of <code>org_typo</code>",
  );
  await organization.client.members.remove({ memberId });
  await expect(approveLogin(url, browser)).rejects.toThrow("is in no organization");
});

test("foldwork login says that this machine's own server needs none", async () => {
  const user = newUser();
  onTestFinished(user.leave);
  const env = { XDG_STATE_HOME: join(dirname(stack.dataDir), ".local/state") };
  const { output } = user.begin(["login", "--no-browser"], { env });
  await expect.poll(() => output.stderr).toContain(`${url}/sign-in/command-line`);
  expect(output.stderr).toContain("needs no login");
});

test("foldwork login signs in through the browser, and logout revokes what it saved", async () => {
  const organization = await newOrganization(stack);
  const owner = await newMember(organization, { role: "owner" });
  const { email } = owner;
  const user = newUser();
  onTestFinished(user.leave);
  const browser = newBrowser();
  async function beginLogin() {
    const login = user.begin(["login", url, "--no-browser"]);
    await expect.poll(() => login.output.stderr).toContain("code_challenge=");
    return { login, address: new URL(String(/http\S+/.exec(login.output.stderr))) };
  }

  const denied = await beginLogin();
  const approval = await browser.press(await browser.open(denied.address.href), "Sign in", {
    email,
    password: PASSWORD,
  });
  await browser.press(approval, "Deny");
  expect(await denied.login.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("denied") });

  const { login, address } = await beginLogin();
  expect((await fetch(`${address.searchParams.get("redirect_uri")}?code=planted&state=guess`)).status).toBe(404);
  await browser.press(await browser.open(address.href), "Approve");
  expect(await login.ended).toMatchObject({ code: 0, stdout: expect.stringContaining(email) });
  expect(statSync(join(user.home, ".config/foldwork/sign-in.json")).mode & 0o777).toBe(0o600);

  const whoami = async (env = {}) => JSON.parse((await user.foldwork(["whoami", "--json"], { env })).stdout);
  expect(await whoami()).toMatchObject({ url, email });
  expect(await whoami({ FOLDWORK_URL: url, FOLDWORK_TOKEN: organization.token })).toMatchObject({ email: null });
  const elsewhere = await user.foldwork(["whoami"], { env: { FOLDWORK_URL: stack.mailUrl } });
  expect(elsewhere.stderr).toContain("FOLDWORK_TOKEN is not");

  const other = await newMember(organization);
  expect((await user.foldwork(["members"])).stdout).toMatch(
    new RegExp(`${other.email} +Test person +member +password`),
  );
  await user.foldwork(["members", "remove", other.email]);
  expect(await statusOfMe(url, other.browser)).toBe(401);
  const invited = newEmail();
  await user.foldwork(["members", "invite", invited, "--owner"]);
  expect((await browser.open(await linkMailedTo(stack, invited))).html).toContain("invited as an owner");

  expect((await owner.client.ownTokens.list()).items).toHaveLength(2);
  await user.foldwork(["logout"]);
  expect((await owner.client.ownTokens.list()).items).toHaveLength(1);
  expect((await user.foldwork(["whoami"])).stderr).toContain("No local server is running");
  const stale = await user.foldwork(["whoami"], { env: { FOLDWORK_URL: url, FOLDWORK_TOKEN: newToken() } });
  expect(stale.stderr).toContain("`foldwork logout`");
  expect((await user.foldwork(["login", "http://example.com"])).stderr).toContain("must start with https://");
});
