// The pages run no script. `html` escapes whatever is put into it.
import { createHash } from "node:crypto";
import { html, raw } from "hono/html";

export type Markup = ReturnType<typeof html>;

const STYLE = `:root{color-scheme:light dark;font:16px/1.5 system-ui,sans-serif}
main{max-width:24rem;margin:10vh auto;padding:0 1rem;overflow-wrap:anywhere}
h1{font-size:1.5rem}h2{font-size:1.1rem;margin:1.5rem 0 0}
label{display:block;margin:.75rem 0}
input,select,button{font:inherit;box-sizing:border-box;width:100%;padding:.5rem}
button{margin:.5rem 0;cursor:pointer}
ul{padding-left:1.25rem}li{margin:.25rem 0}
[role=alert],[role=note]{border-left:4px solid #d33;padding-left:.75rem}[role=note]{border-color:#d90}`;

const HEADERS = {
  "content-security-policy": `default-src 'none'; style-src 'sha256-${createHash("sha256").update(STYLE).digest("base64")}'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'`,
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  // Links hold tokens. `no-referrer` would also blank the Origin of our own forms.
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

export async function page(title: string, content: Markup, status = 200): Promise<Response> {
  const document = await html`<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Foldwork</title><style>${raw(STYLE)}</style></head>
<body><main><h1>${title}</h1>${content}</main></body>
</html>`;
  return new Response(String(document), {
    status,
    headers: { ...HEADERS, "content-type": "text/html; charset=utf-8" },
  });
}

export function redirect(path: string, cookies: string[] = []): Response {
  const response = new Response(null, { status: 303, headers: { ...HEADERS, location: path } });
  for (const cookie of cookies) response.headers.append("set-cookie", cookie);
  return response;
}

/** A form may not lead to another origin, even by a redirect, so it leads to this page, which moves on. */
export async function leaveFor(url: string): Promise<Response> {
  const response = await page("One moment", html`<p><a href="${url}">Continue</a></p>`);
  response.headers.set("refresh", `0; url=${url}`);
  return response;
}

export function form(
  action: string,
  hidden: Record<string, string | undefined>,
  button: string,
  inputs?: Markup,
): Markup {
  const kept = Object.entries(hidden).map(
    ([name, value]) => value && html`<input type="hidden" name="${name}" value="${value}">`,
  );
  return html`<form method="post" action="${action}">${kept}${inputs}<button>${button}</button></form>`;
}

export function emailInput(value = ""): Markup {
  return html`<label>Email address<input type="email" name="email" value="${value}" autocomplete="username" required></label>`;
}

export function textInput(name: string, label: string, value = ""): Markup {
  return html`<label>${label}<input name="${name}" value="${value}" maxlength="200" required></label>`;
}
