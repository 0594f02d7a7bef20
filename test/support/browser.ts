// As much of a browser as pages without scripts need: cookies, redirects, forms, and the headers that say who asks.
import { CookieJar } from "tough-cookie";

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'" };
const decode = (text = "") => text.replace(/&(amp|lt|gt|quot|#39);/g, (_, name) => ENTITIES[name] ?? "");

export interface Page {
  url: string;
  status: number;
  headers: Headers;
  html: string;
}

export function newBrowser() {
  const jar = new CookieJar();

  async function request(url: string, init: Omit<RequestInit, "headers"> & { headers?: Record<string, string> } = {}) {
    const headers = { cookie: await jar.getCookieString(url), ...init.headers };
    const response = await fetch(url, { ...init, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) await jar.setCookie(cookie, url);
    return response;
  }

  async function land(url: string, response: Response): Promise<Page> {
    const { status, headers } = response;
    const html = await response.text();
    const onward = headers.get("location") ?? headers.get("refresh")?.replace("0; url=", "");
    // The console needs scripts, so this browser goes to the account page in its place.
    if (onward === "/") return open(new URL("/account", url).href);
    return onward ? open(new URL(onward, url).href) : { url, status, headers, html };
  }

  const open = async (url: string) => land(url, await request(url));

  /** Sends the form whose button starts with that text, without following the answer. */
  async function send(page: Page, button: string, typed: Record<string, string> = {}, headers = {}) {
    const form = page.html.match(/<form.*?<\/form>/gs)?.find((text) => new RegExp(`<button[^>]*>${button}`).test(text));
    if (!form) throw new Error(`${page.url} has no button "${button}":\n${page.html}`);
    const hidden = form.matchAll(/<(?:input type="hidden" name="(\w+)"|select name="(\w+)"><option) value="([^"]*)"/g);
    const fields = Object.fromEntries([...hidden].map(([, input, select, value]) => [input ?? select, decode(value)]));
    return request(new URL(decode(/action="([^"]*)"/.exec(form)?.[1]), page.url).href, {
      method: "POST",
      body: new URLSearchParams({ ...fields, ...typed }),
      headers: { origin: new URL(page.url).origin, "sec-fetch-site": "same-origin", ...headers },
    });
  }

  async function press(page: Page, button: string, typed: Record<string, string> = {}, headers = {}) {
    const response = await send(page, button, typed, headers);
    return land(response.url, response);
  }

  return { jar, request, open, send, press };
}
export type Browser = ReturnType<typeof newBrowser>;
