import { getCookies } from "better-auth/cookies";
import { expect, test } from "vitest";
import { clientOf } from "./client-address.ts";
import { cookieOptionsOf, sessionCookieOf } from "./cookies.ts";
import { nextPathOf } from "./next-path.ts";

const requestWith = (headers: Record<string, string>) => new Request("https://foldwork.example.com/", { headers });

test.each([
  "https://example.com",
  "//example.com",
  "/\\example.com",
  "/\t/example.com",
  "/.//example.com",
  "/a/..//example.com",
  "javascript:alert(1)",
  "",
])("next=%j leads home", (text) => {
  expect(nextPathOf(text)).toBe("/");
});

test("a path of this origin is kept, in a form that a header can hold", () => {
  expect(nextPathOf("/p/文書?a=1&b=//x\r\n")).toBe("/p/%E6%96%87%E6%9B%B8?a=1&b=//x");
});

test("a client is its address or its /64, and only by the header that the operator names", () => {
  const by = (address: string, header = "cf-connecting-ip") =>
    clientOf({ CLIENT_ADDRESS_HEADER: header }, requestWith({ "cf-connecting-ip": address }));
  expect(by("203.0.113.1")).not.toBe(by("203.0.113.2"));
  expect(by("::ffff:203.0.113.1")).toBe(by("203.0.113.1"));
  expect(by("2001:db8::1")).toBe(by("2001:db8::ffff:2"));
  expect(by("2001:db8::1")).not.toBe(by("2001:db8:0:1::1"));
  expect(by("203.0.113.1", "")).toBe(by("203.0.113.2", ""));
});

test("over https only this host can set the cookie, and of two with its name neither counts", () => {
  const env = { PUBLIC_URL: "https://foldwork.example.com", MASTER_KEY: "" };
  const { name, attributes } = getCookies({ baseURL: env.PUBLIC_URL, advanced: cookieOptionsOf(env) }).sessionToken;
  expect(attributes).toEqual({ secure: true, httpOnly: true, sameSite: "lax", path: "/", maxAge: expect.any(Number) });
  expect(name).toBe("__Host-foldwork_session");
  expect(sessionCookieOf(env, requestWith({ cookie: `a=b; ${name}=one` }))).toBe("one");
  expect(sessionCookieOf(env, requestWith({ cookie: `${name}=one; ${name}=two` }))).toBeUndefined();
});
