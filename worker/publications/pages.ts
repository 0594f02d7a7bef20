// What the content origin answers. Each page gets an origin of its own from the sandbox, so that it can reach no
// other publication's storage, and may load only from here, so that no third party's script sees its link.
import { html } from "hono/html";
import type { Page } from "../../core/operations/contract.ts";
import type { DocumentView } from "../../core/operations/documents.ts";
import type { Env } from "../../durable-objects/env.ts";
import { essenceOf } from "../documents/content-types.ts";
import type { OpenDocument } from "../documents/store.ts";
import { encodePath } from "./links.ts";

/** The address is the credential, and revoking it must hold at once. */
const PRIVATE = {
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
  "x-robots-tag": "noindex, nofollow",
  "x-content-type-options": "nosniff",
};

function headersFor({ CONTENT_URL }: Env, contentType: string): Record<string, string> {
  return {
    ...PRIVATE,
    "content-type": contentType,
    "content-security-policy": [
      "sandbox allow-scripts allow-downloads allow-popups allow-modals",
      `default-src ${CONTENT_URL} data: blob: 'unsafe-inline' 'unsafe-eval'`,
      "form-action 'none'",
    ].join("; "),
    // To a sandboxed page, its own modules, fonts and data are of another origin.
    "access-control-allow-origin": "*",
  };
}

/** A browser looks this far for a page's own charset, which one in the header would overrule. */
const PRESCAN_BYTES = 1024;

async function declaresCharset(page: ReadableStream<Uint8Array>): Promise<boolean> {
  let head = "";
  for await (const chunk of page.values({ preventCancel: true })) {
    head += Buffer.from(chunk.subarray(0, PRESCAN_BYTES - head.length)).toString("latin1");
    if (head.length === PRESCAN_BYTES) break;
  }
  // Cancelling one half of a stream settles only with the other.
  page.cancel().catch(() => {});
  return /<meta\s[^>]*charset\s*=/i.test(head);
}

export async function documentPage(env: Env, { view: { contentType }, bytes }: OpenDocument): Promise<Response> {
  // Some browsers would only offer to save Markdown.
  const type = contentType.replace(/^text\/markdown/, "text/plain");
  const [body, copy] = type === "text/html" ? bytes.tee() : [bytes];
  const needsCharset = type === essenceOf(type) && type.startsWith("text/") && !(copy && (await declaresCharset(copy)));
  return new Response(body, { headers: headersFor(env, needsCharset ? `${type}; charset=utf-8` : type) });
}

export async function folderPage(
  env: Env,
  folder: string,
  { items, nextCursor }: Page<DocumentView>,
): Promise<Response> {
  const title = folder.split("/").at(-2);
  const names = items.map(({ path }) => path.slice(folder.length));
  const page = await html`<!doctype html>
<meta name="viewport" content="width=device-width">
<title>${title}</title>
<style>:root { color-scheme: light dark; font: 1rem/1.7 system-ui; max-width: 48rem; margin: 2rem auto }</style>
<h1>${title}</h1>
<ul>${names.map((name) => html`<li><a href="./${encodePath(name)}">${name}</a></li>`)}</ul>
${nextCursor && html`<a href="?cursor=${nextCursor}">More</a>`}`;
  return new Response(String(page), { headers: headersFor(env, "text/html; charset=utf-8") });
}

export function redirectTo(location: string): Response {
  return new Response(null, { status: 302, headers: { ...PRIVATE, location } });
}

/** The one answer for a link that is unknown, revoked, expired or someone else's. */
export function nothingHere(): Response {
  return new Response("There is nothing at this link, or it is not shared with you.\n", {
    status: 404,
    headers: { ...PRIVATE, "content-type": "text/plain; charset=utf-8" },
  });
}
