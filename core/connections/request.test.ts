import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Refusal } from "../errors.ts";
import { isUnder, requestOf } from "./request.ts";
import { HttpOperation } from "./settings.ts";

const BASE = "https://api.example.com/v1?version=2";
const request = (operation: object, args: Record<string, unknown>) =>
  requestOf(BASE, HttpOperation.parse(operation), args);

test("whatever an argument holds, it is refused or arrives as it was, in its own place", () => {
  const pieces = [
    "..",
    ".",
    "/",
    "\\",
    "%2e",
    "%2F",
    "?",
    "#",
    "&",
    "=",
    ";",
    "@",
    "\r\n",
    "\t",
    "{id}",
    "$&",
    "é",
    "\ud800",
    "a",
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 4 }).map((parts) => parts.join(""));
  let arrived = 0;
  fc.assert(
    fc.property(text, text, text, (id, rest, q) => {
      try {
        const { url } = request({ path: "/a/{id}/b/{rest*}", query: { q: "{q}" } }, { id, rest, q, other: q });
        expect(url.pathname.split("/").map(decodeURIComponent)).toEqual(["", "v1", "a", id, "b", ...rest.split("/")]);
        expect([url.origin, url.hash, ...url.searchParams]).toEqual([
          "https://api.example.com",
          "",
          ["version", "2"],
          ["q", q],
          ["other", q],
        ]);
        arrived++;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
      }
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(arrived).toBeGreaterThan(500);
});

test.each([
  [{ path: "/a/{id}" }, {}, "args.id is missing"],
  [{ path: "/a/{constructor}" }, {}, "args.constructor is missing"],
  [{ path: "/a/{id}" }, { id: "" }, "must not be empty"],
  [{ path: "/a/{id}" }, { id: "../admin" }, "goes into a path"],
  [{ path: "/a/{id}" }, { id: { a: 1 } }, "must be text"],
  [{ path: "/a", headers: { "if-match": "{tag}" } }, { tag: "a\r\nx-admin: 1" }, "goes into a header"],
  [{ path: "/a" }, { version: 1 }, "is set by the connection"],
  [{ path: "/a", query: { tenant: "acme" } }, { tenant: "other" }, "is set by the connection"],
  [{ path: "/a" }, { _method: "DELETE" }, "no argument of this operation"],
  [{ path: "/a", otherArguments: ["page"] }, { all: true }, "no argument of this operation"],
])("%j refuses %j", (operation, args, problem) => {
  expect(() => request(operation, args)).toThrow(problem);
});

test("other arguments are the body of a write, and otherwise the query", () => {
  const args = { id: 7, tags: ["a", "b"], meta: { k: "v" }, none: null };
  expect(request({ path: "/a/{id}" }, args).url.search).toBe("?version=2&tags=a&tags=b&meta%5Bk%5D=v");
  expect(request({ method: "PUT", path: "/a/{id}" }, args).body).toBe(
    '{"tags":["a","b"],"meta":{"k":"v"},"none":null}',
  );
  expect(request({ method: "POST", path: "/a/{id}", format: "form" }, args).body).toBe("tags=a&tags=b&meta%5Bk%5D=v");
  const whole = request({ method: "POST", path: "/a", body: "tags" }, { tags: ["a"], dry: true });
  expect([whole.body, whole.url.search]).toEqual(['["a"]', "?version=2&dry=true"]);
  expect([...request({ path: "", headers: { a: "{absent}", b: "is {id}" } }, { id: 1 }).headers]).toEqual([
    ["b", "is 1"],
  ]);
});

test.each(["a", "/a/../b", "/a/%2E%2e", "/a?b=1", "/a/{b", "https://other.example/"])("%s is no path", (path) => {
  expect(HttpOperation.safeParse({ path }).success).toBe(false);
});

test("a shared prefix is not under the base URL", () => {
  const urls = ["https://api.example.com/v1", "https://api.example.com/v10", "http://api.example.com/v1/a"];
  expect(urls.map((url) => isUnder(BASE, new URL(url)))).toEqual([true, false, false]);
});
