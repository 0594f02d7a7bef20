// The pages run no script. `html` escapes whatever is put into it.
import { createHash } from "node:crypto";
import { html, raw } from "hono/html";

export type Markup = ReturnType<typeof html>;

/** The colours are those of the console's theme. */
const STYLE = `:root{color-scheme:light dark;font:15px/1.5 system-ui,sans-serif;--line:light-dark(#cfd0d6,#3a3b42);--accent:light-dark(#4a52d4,#99a1ff)}
body{margin:0;padding:10vh 12px 24px;background:light-dark(#f6f6f7,#0c0d0f);color:light-dark(#1a1b1f,#ececf0)}
header{display:flex;gap:10px;align-items:center;justify-content:center;margin-bottom:20px;font-weight:600}
header::before{content:"";width:24px;height:24px;background:url(/icon.svg)}
main{box-sizing:border-box;max-width:27rem;margin:auto;padding:24px 28px;overflow-wrap:anywhere;border:1px solid light-dark(#e5e5e9,#26272c);border-radius:12px;background:light-dark(#fff,#131417)}
h1{margin:0 0 1rem;font-size:1.25rem;font-weight:600}h2{font-size:1rem;font-weight:600;margin:1.5rem 0 0}
a{color:var(--accent)}code{font-size:.85em}summary{cursor:pointer}
label{display:block;margin:.75rem 0;font-weight:500}
input,select,button{font:inherit;font-size:16px;box-sizing:border-box;width:100%;padding:.45rem .65rem;border:1px solid var(--line);border-radius:6px;background:none}
input,select{margin-top:4px;font-weight:400}option{background:Canvas}
button{margin:.5rem 0;cursor:pointer;font-size:1rem;font-weight:500}
form:has(label) button,h1+form button{border-color:transparent;background:#4f57dc;color:#fff}
:focus-visible{outline:2px solid var(--accent);outline-offset:1px}
ul{padding-left:1.25rem}li{margin:.25rem 0}
[role=alert],[role=note]{padding:.6rem .75rem;border-radius:6px;background:light-dark(#fdebec,#35181b)}[role=note]{background:light-dark(#fdf2dc,#2e2411)}`;

const HEADERS = {
  "content-security-policy": `default-src 'none'; img-src 'self'; style-src 'sha256-${createHash("sha256").update(STYLE).digest("base64")}'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'`,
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
<title>${title} · Foldwork</title><link rel="icon" href="/icon.svg"><style>${raw(STYLE)}</style></head>
<body><header>Foldwork</header><main><h1>${title}</h1>${content}</main></body>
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
