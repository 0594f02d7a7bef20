// The cookies that the pages set for themselves.
import { generateCookie, getCookie } from "hono/cookie";
import type { Env } from "../../../durable-objects/env.ts";
import { cookieName, isSecure } from "../cookies.ts";
import type { Visit } from "./visit.ts";

type Purpose = Parameters<typeof cookieName>[1];

/** The value of a Set-Cookie header. With no seconds, it deletes the cookie. */
export function cookieFor(env: Env, purpose: Purpose, value = "", maxAge = 0): string {
  const options = { maxAge, path: "/", httpOnly: true, sameSite: "Lax", secure: isSecure(env) } as const;
  return generateCookie(cookieName(env, purpose), value, options);
}

export function cookieOf({ env, context }: Visit, purpose: Purpose): string | undefined {
  return getCookie(context, cookieName(env, purpose));
}
