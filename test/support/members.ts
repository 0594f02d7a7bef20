// People, who come in the way that real ones do: by an invitation's mail, a browser and a login.
import { randomUUID } from "node:crypto";
import { newToken } from "../../core/ids.ts";
import { challengeOf, LOGIN_APPROVAL_PATH, LOGIN_TOKEN_PATH, LoginGrant } from "../../core/login.ts";
import type { InputOf, Operations } from "../../core/operations/index.ts";
import { createClient } from "../../sdk/client/index.ts";
import { type Browser, newBrowser } from "./browser.ts";
import { linkMailedTo } from "./mailbox.ts";
import type { Server } from "./stack.ts";

export const PASSWORD = "correct horse battery";

export type MailingServer = Server & { mailUrl: string };
type Invited = Partial<InputOf<Operations["invitations"]["create"]>>;

export const newEmail = () => `${randomUUID()}@example.com`;

/** The server as the owner of a new organization sees it. */
export async function newOrganization(server: MailingServer, name = "Acme") {
  const { id, token } = await createClient(server).organizations.create({ name });
  const { url, mailUrl } = server;
  return { id, url, mailUrl, token, client: createClient({ url, token }) };
}

/** Gives the link. */
export async function invite(server: MailingServer, email: string, invited: Invited = {}) {
  await createClient(server).invitations.create({ ...invited, email });
  return linkMailedTo(server, email);
}

/** Gives what the command line would send to get its token. */
export async function approveLogin(url: string, browser: Browser, chosen: Record<string, string> = {}) {
  const code_verifier = newToken();
  const query = new URLSearchParams({
    redirect_uri: "http://127.0.0.1:1/callback",
    state: newToken(),
    code_challenge: challengeOf(code_verifier),
    code_challenge_method: "S256",
    name: "test",
    ...chosen,
  });
  const answer = await browser.send(await browser.open(`${url}${LOGIN_APPROVAL_PATH}?${query}`), "Approve");
  return { code: /code=([\w-]+)/.exec(await answer.text())?.[1] ?? "", code_verifier };
}

export function exchange(url: string, approval: Record<string, string>) {
  return fetch(url + LOGIN_TOKEN_PATH, { method: "POST", body: new URLSearchParams(approval) });
}

export async function logIn(url: string, browser: Browser, chosen: Record<string, string> = {}) {
  const { id, token } = LoginGrant.parse(await (await exchange(url, await approveLogin(url, browser, chosen))).json());
  const client = createClient({ url, token });
  return { id: (await client.members.me({})).id, url, tokenId: id, token, client };
}

/** A member of the organization that `server.token` owns, with a signed-in browser and a token. */
export async function newMember(server: MailingServer, { email = newEmail(), ...invited }: Invited = {}) {
  const browser = newBrowser();
  const page = await browser.open(await invite(server, email, invited));
  await browser.press(page, "Create my account", { name: "Test person", password: PASSWORD });
  return { email, browser, mailUrl: server.mailUrl, ...(await logIn(server.url, browser)) };
}

export async function signIn(url: string, email: string, password = PASSWORD, headers = {}) {
  const browser = newBrowser();
  return {
    browser,
    page: await browser.press(await browser.open(`${url}/sign-in`), "Sign in", { email, password }, headers),
  };
}

export async function statusOfMe(url: string, browser: Browser) {
  const response = await browser.request(`${url}/api/me`);
  await response.body?.cancel();
  return response.status;
}
