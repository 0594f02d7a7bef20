// The console is static files. Its page holds nobody's data, and learns who is signed in from the public API.

import { randomBytes } from "node:crypto";
import { DIAGRAM_FRAME_PATH } from "../../core/console-paths.ts";
import { refuse } from "../../core/errors.ts";
import { type App, type RequestContext, route } from "../http/route.ts";
import { sessionCookieOf } from "../sign-in/cookies.ts";
import { signInPath } from "../sign-in/next-path.ts";

const PAGES = ["/", "/projects", "/projects/*", "/inbox", "/inbox/*", "/settings", "/settings/*"];

/** Those of web/public and the service worker, which browsers look for by name. */
const NAMED_FILES = [
  "/icon.svg",
  "/icon-192.png",
  "/icon-512.png",
  "/icon-maskable.png",
  "/apple-touch-icon.png",
  "/manifest.webmanifest",
  "/service-worker.js",
];

const HEADERS = { "x-content-type-options": "nosniff", "referrer-policy": "same-origin" };

/** The nonce is for the style sheet that the editor makes. No script can have it. */
function policyOf(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self' blob: data:",
    "font-src 'self'",
    "connect-src 'self'",
    "manifest-src 'self'",
    "worker-src 'self'",
    "frame-src 'self'",
    "form-action 'self'",
    "frame-ancestors 'none'",
    "base-uri 'none'",
  ].join("; ");
}

async function assetOf({ env }: RequestContext, path: string): Promise<Response> {
  const asset = await env.ASSETS.fetch(new URL(path, env.PUBLIC_URL));
  return asset.ok ? asset : refuse("not_found", "The console has no such file. Load the page again.");
}

async function servePage(context: RequestContext): Promise<Response> {
  const { pathname, search } = new URL(context.req.url);
  if (!sessionCookieOf(context.env, context.req.raw)) return context.redirect(signInPath(pathname + search), 303);
  const nonce = randomBytes(16).toString("base64");
  const page = await (await assetOf(context, "/index.html")).text();
  return new Response(page.replace("STYLE_NONCE", nonce), {
    headers: {
      ...HEADERS,
      "content-type": "text/html; charset=utf-8",
      "content-security-policy": policyOf(nonce),
      "cross-origin-opener-policy": "same-origin",
      "cache-control": "no-store",
    },
  });
}

async function serveFile(context: RequestContext, headers: Record<string, string>): Promise<Response> {
  const asset = await assetOf(context, new URL(context.req.url).pathname);
  const type = asset.headers.get("content-type") ?? "application/octet-stream";
  const isCompressed = /javascript|css/.test(type) && /\bgzip\b/.test(context.req.header("accept-encoding") ?? "");
  return new Response(asset.body, {
    headers: {
      ...HEADERS,
      "content-type": type,
      "cache-control": "no-cache",
      ...headers,
      vary: "accept-encoding",
      // The runtime compresses what is marked so.
      ...(isCompressed && { "content-encoding": "gzip" }),
    },
  });
}

/** It has no origin and reaches nothing, so it can be allowed the inline styles that Mermaid needs. */
const DIAGRAM_POLICY =
  "sandbox allow-scripts; default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'self'";

/** A worker has the policy of its own script, and not the page's. */
const ASSET_HEADERS = {
  "cache-control": "public, max-age=31536000, immutable",
  "content-security-policy": "default-src 'none'",
};

export function addConsoleRoutes(app: App): void {
  const file = (headers = {}): ReturnType<typeof route> => route((context) => serveFile(context, headers));
  app.get(DIAGRAM_FRAME_PATH, file({ "content-security-policy": DIAGRAM_POLICY }));
  app.on("GET", PAGES, route(servePage));
  app.on("GET", NAMED_FILES, file());
  app.get("/assets/:name", file(ASSET_HEADERS));
}
