import { randomBytes } from "node:crypto";
import * as fc from "fast-check";
import { RE2JS } from "re2js";
import { expect, onTestFinished, test, vi } from "vitest";
import { PATTERN_MAX_STEPS, parsePattern } from "./pattern.ts";
import { gramsOf, SEARCHED_MAX_BYTES } from "./terms.ts";

/** As Postgres would read the query. */
function satisfies(text: string, query: string): boolean {
  const grams = new Set(gramsOf(text));
  return Boolean(new Function(`return ${query.replace(/\w+/g, (gram) => (grams.has(gram) ? "1" : "0"))}`)());
}

test.each(["invoice", "(?i)INVOICE \\d+", "x(invoice|receipt)s?", "請"])("%s uses the index", (source) => {
  const { grams } = parsePattern(source);
  expect(grams).toBeDefined();
  expect(satisfies("other words", String(grams))).toBe(false);
});

test("the index never leaves out a document that matches", () => {
  const piece = fc.constantFrom("abc", "ABC", "ßς", "ẞΣ", "\u212aſ", "ks", "請", "😀");
  const operator = fc.constantFrom("|", ".*", "(abc|請)", "(ks)?", "(ßς)+", "[ab]", "^", "(?:ABC){2}", "(?-i)");
  const joined = (part: fc.Arbitrary<string>, maxLength: number) =>
    fc.array(part, { maxLength }).map((parts) => parts.join(""));
  let narrowedMatches = 0;
  fc.assert(
    fc.property(
      fc.constantFrom("", "(?i)"),
      joined(fc.oneof(piece, operator), 3),
      joined(piece, 12),
      (flags, source, text) => {
        const { grams, find } = parsePattern(flags + source);
        if (!grams || find(text).at === undefined) return true;
        narrowedMatches++;
        return satisfies(text, grams);
      },
    ),
    { numRuns: 3000 },
  );
  expect(narrowedMatches).toBeGreaterThan(100);
});

test("the edges of a long text's pieces neither hide a match nor make one", () => {
  const find = (source: string, text: string) => parsePattern(source).find(text).at;
  for (let at = 6000; at < 15_000; at += 199) {
    const text = `${"-".repeat(at)}<${"x".repeat(998)}>${"-".repeat(15_000 - at)}`;
    for (const source of ["<x+>", "\\Q<x", "<\\Qx\\E", "\\\\Q|<"]) expect(find(source, text)).toBe(at);
  }
  const text = `-${"x".repeat(20_000)}+`;
  for (const source of ["^x", "x$", "\\Ax", "x\\z", "x\\b[^+]", "^(x+)+$"]) expect(find(source, text)).toBeUndefined();
  expect(["\\A-", "\\+\\z"].map((source) => find(source, text))).toEqual([0, 20_001]);
});

const NOISE = Array.from(randomBytes(SEARCHED_MAX_BYTES), (byte) => "ab"[byte % 2]).join("");

test.each(["a[ab]{280}[cd]", "a[ab]{20}[cd]", "a[\\pL]{20}[cd]"])(
  "%s is refused where it would take seconds",
  (source) => {
    expect(() => parsePattern(source).find(NOISE)).toThrow("takes too long");
    expect(parsePattern(source).find(NOISE.slice(0, 400)).at).toBeUndefined();
  },
);

test.each(["[ab]{280}[cd]", "^\\pL{280}[cd]", "(.*){70}[cd]"])(
  "%s is large, and still reads the longest text",
  (source) => {
    expect(parsePattern(source).find(NOISE).steps).toBeLessThan(PATTERN_MAX_STEPS / 2);
  },
);

test("a short pattern that would compile to a huge one is refused uncompiled", () => {
  const compile = vi.spyOn(RE2JS, "compile");
  onTestFinished(() => compile.mockRestore());
  expect(() => parsePattern(`(?:${"a?".repeat(200)}){1000}`)).toThrow("too complex");
  expect(compile).not.toHaveBeenCalled();
});
