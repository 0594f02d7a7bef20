// An MCP client's side of OAuth, one request at a time, and a person who answers it in a browser.
import { newToken } from "../../core/ids.ts";
import { challengeOf } from "../../core/login.ts";
import type { Browser, Page } from "./browser.ts";
import { post } from "./stack.ts";

export const REDIRECT_URI = "http://127.0.0.1:1/callback";

export function register(url: string, metadata: object = {}) {
  const body = JSON.stringify({ client_name: "Test client", redirect_uris: [REDIRECT_URI], ...metadata });
  return post(`${url}/oauth/register`, body, { "content-type": "application/json" });
}

/** Where the browser would be sent, which is never opened. */
export async function answerOf(browser: Browser, page: Page, button = "Allow", typed = {}) {
  const response = await browser.send(page, button, typed);
  await response.body?.cancel();
  return new URL(response.headers.get("refresh")?.replace("0; url=", "") ?? "about:blank");
}

export async function newOAuthClient(resource: string, metadata: object = {}) {
  const { origin } = new URL(resource);
  const { client_id, client_secret } = (await register(origin, metadata)).body;
  const code_verifier = newToken();
  const send = (path: string, fields: Record<string, string>, headers = {}) =>
    post(`${origin}/oauth/${path}`, new URLSearchParams({ client_id, ...fields }), headers);
  const authorizeUrl = (changed: Record<string, string> = {}) =>
    `${origin}/oauth/authorize?${new URLSearchParams({
      client_id,
      redirect_uri: REDIRECT_URI,
      response_type: "code",
      code_challenge: challengeOf(code_verifier),
      code_challenge_method: "S256",
      state: "a b&c",
      resource,
      ...changed,
    })}`;
  const approve = async (browser: Browser, changed = {}) =>
    (await answerOf(browser, await browser.open(authorizeUrl(changed)))).searchParams.get("code") ?? "";
  const exchange = (code: string, changed = {}, headers = {}) =>
    send("token", { grant_type: "authorization_code", code, code_verifier, resource, ...changed }, headers);
  return {
    client_id,
    client_secret,
    send,
    authorizeUrl,
    approve,
    exchange,
    refresh: (refresh_token: string, changed = {}) =>
      send("token", { grant_type: "refresh_token", refresh_token, ...changed }),
    async connect(browser: Browser): Promise<{ access_token: string; refresh_token: string }> {
      return (await exchange(await approve(browser))).body;
    },
  };
}

export async function askMcp(mcpUrl: string, token: string, method = "tools/list", params = {}) {
  const response = await fetch(mcpUrl, {
    method: "POST",
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });
  return { status: response.status, headers: response.headers, text: await response.text() };
}
