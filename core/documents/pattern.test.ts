import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parsePattern } from "./pattern.ts";
import { gramsOf } from "./terms.ts";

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
        if (!grams || find(text) === undefined) return true;
        narrowedMatches++;
        return satisfies(text, grams);
      },
    ),
    { numRuns: 3000 },
  );
  expect(narrowedMatches).toBeGreaterThan(100);
});
