import { hostname } from "node:os";
import { messageOf, Refusal, refuse } from "../../core/errors.ts";
import { newToken } from "../../core/ids.ts";
import { challengeOf, LOGIN_TOKEN_PATH, LoginGrant } from "../../core/login.ts";
import { type Client, createClient } from "../../sdk/client/index.ts";
import { readAnswer } from "../../sdk/client/response.ts";
import { approvalInBrowser } from "../browser-approval.ts";
import { connect, defaultUrl } from "../connection.ts";
import { LOOPBACK_HOST, runningServers } from "../local-servers.ts";
import { formatColumns, notice, show } from "../output.ts";
import type { SharedOptions } from "../projects.ts";
import { deleteSignIn, readSignIn, type SavedSignIn, saveSignIn } from "../saved-sign-in.ts";

const REQUEST_TIMEOUT_MS = 30_000;

interface LoginOptions extends SharedOptions {
  organization?: string;
  browser: boolean;
}

function originOf(text: string): string {
  const url = URL.parse(text);
  if (url?.protocol === "https:" || (url?.protocol === "http:" && LOOPBACK_HOST.test(url.hostname))) return url.origin;
  refuse("invalid_request", "The server's URL must start with https://, or with http:// for this machine.");
}

async function ask(url: string, path: string, init: RequestInit = {}): Promise<unknown> {
  const response = await fetch(url + path, {
    ...init,
    redirect: "manual",
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  }).catch((error) => refuse("unavailable", `No answer from ${url} (${messageOf(error.cause ?? error)}).`));
  return readAnswer(response);
}

/** A token that the server no longer knows needs no revoking. */
async function revoke({ url, token, tokenId }: SavedSignIn): Promise<void> {
  try {
    await createClient({ url, token }).ownTokens.revoke(
      { tokenId },
      { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) },
    );
  } catch (error) {
    if (error instanceof Refusal && error.code === "unauthenticated") return;
    notice(`warning: ${url} did not revoke ${tokenId}; \`foldwork own-tokens revoke\` can later. ${messageOf(error)}`);
  }
}

async function showCaller(url: string, client: Client, options: SharedOptions): Promise<void> {
  const me = await client.members.me({});
  const rows = [
    ["Server", url],
    ["Member", `${me.email ?? "the owner with no address"} (${me.id})`],
    ["Organization", `${me.organization.name} (${me.organization.id})`],
    ["Role", me.isOperator ? "owner, and the operator" : me.role],
  ];
  show(options, { url, ...me }, formatColumns(rows));
}

export async function login(given: string | undefined, options: LoginOptions): Promise<void> {
  const earlier = readSignIn();
  const url = originOf(given ?? (await defaultUrl(".")));
  await ask(url, "/api/health");
  if ((await runningServers()).some((server) => server.url === url))
    notice(
      "This machine's own server needs no login: without one, commands act as its owner. With one they act as whoever approves it, until `foldwork logout`.\n" +
        "The owner has no password; `foldwork sign-in-link` signs a browser in.",
    );
  const verifier = newToken();
  const { organization } = options;
  const code = await approvalInBrowser(
    url,
    {
      name: `Command line on ${hostname()}`,
      code_challenge: challengeOf(verifier),
      code_challenge_method: "S256",
      ...(organization && { organization }),
    },
    options.browser,
  );
  const body = new URLSearchParams({ code, code_verifier: verifier });
  const { id: tokenId, token } = LoginGrant.parse(await ask(url, LOGIN_TOKEN_PATH, { method: "POST", body }));
  saveSignIn({ version: 1, url, tokenId, token });
  if (earlier) await revoke(earlier);
  await showCaller(url, createClient({ url, token }), options);
  if (process.env.FOLDWORK_TOKEN)
    notice("warning: FOLDWORK_TOKEN is set, and commands use it in place of this sign-in.");
}

export async function logout(options: SharedOptions): Promise<void> {
  const saved = readSignIn();
  if (saved) await revoke(saved);
  deleteSignIn();
  show(options, { url: saved?.url ?? null }, saved ? `Signed out of ${saved.url}.` : "You were not signed in.");
}

export async function whoami(options: SharedOptions): Promise<void> {
  const { url, client } = await connect(".");
  await showCaller(url, client, options);
}

export async function signInLink(options: SharedOptions): Promise<void> {
  const link = await (await connect(".")).client.signInLinks.create({});
  show(options, link, link.url);
}
