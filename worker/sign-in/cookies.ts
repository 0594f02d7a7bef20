// better-auth writes the session's cookie. It is read here, so that an API request never loads better-auth.
import { createHmac, timingSafeEqual } from "node:crypto";
import type { BetterAuthOptions } from "better-auth";
import { refuse } from "../../core/errors.ts";

interface CookieEnv {
  PUBLIC_URL: string;
  MASTER_KEY: string;
}

export const isSecure = ({ PUBLIC_URL }: CookieEnv): boolean => PUBLIC_URL.startsWith("https:");

/** `__Host-` keeps other hosts of the domain from setting it. Cookies ignore ports, so local servers differ by name. */
export function cookieName(env: CookieEnv, purpose: "session" | "flow" | "organization"): string {
  return isSecure(env) ? `__Host-foldwork_${purpose}` : `foldwork_${purpose}_${env.PUBLIC_URL.split(":")[2] ?? 80}`;
}

export function cookieOptionsOf(env: CookieEnv): BetterAuthOptions["advanced"] {
  return {
    // It would put `__Secure-` before a name that has the stricter prefix already.
    useSecureCookies: false,
    defaultCookieAttributes: { secure: isSecure(env) },
    cookies: { session_token: { name: cookieName(env, "session") } },
  };
}

/** It signs cookies and guards nothing that is stored, so a new master key only ends the sessions. */
export function cookieSecretOf({ MASTER_KEY }: CookieEnv): string {
  return createHmac("sha256", Buffer.from(MASTER_KEY, "base64")).update("sign-in cookies").digest("hex");
}

/** Not yet verified. With two of that name, one was planted, and there is no telling which. */
export function sessionCookieOf(env: CookieEnv, request: Request): string | undefined {
  const start = `${cookieName(env, "session")}=`;
  const found = (request.headers.get("cookie") ?? "").split(/; */).filter((pair) => pair.startsWith(start));
  return found.length === 1 ? found[0]?.slice(start.length) : undefined;
}

export function sessionTokenOf(env: CookieEnv, cookie: string): string | undefined {
  const [token = ""] = cookie.split(".");
  const signature = createHmac("sha256", cookieSecretOf(env)).update(token).digest("base64");
  const [given, expected] = [Buffer.from(cookie), Buffer.from(encodeURIComponent(`${token}.${signature}`))];
  return given.length === expected.length && timingSafeEqual(given, expected) ? token : undefined;
}

/**
 * A browser adds cookies to requests that other pages make, and SameSite lets through those of other ports and
 * subdomains. From elsewhere, only following a link to a page is allowed.
 */
export function checkSameOrigin(env: CookieEnv, { headers, method, url }: Request): void {
  const site = headers.get("sec-fetch-site");
  const origin = headers.get("origin");
  const isRead = method === "GET" || method === "HEAD";
  if (site === "same-origin" || (site === "none" && isRead)) return;
  if (site === null && (origin === null ? isRead : origin === env.PUBLIC_URL)) return;
  if (isRead && headers.get("sec-fetch-dest") === "document" && !new URL(url).pathname.startsWith("/api/")) return;
  refuse("forbidden", `That request must come from a page of ${env.PUBLIC_URL}. Programs use a token.`);
}
