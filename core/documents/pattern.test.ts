import * as fc from "fast-check";
import { expect, test } from "vitest";
import { PIECE_MAX_STEPS, parsePattern } from "./pattern.ts";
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

test("the index never leaves out a document that matches", async () => {
  const piece = fc.constantFrom("abc", "ABC", "ßς", "ẞΣ", "\u212aſ", "ks", "請", "😀");
  const operator = fc.constantFrom("|", ".*", "(abc|請)", "(ks)?", "(ßς)+", "[ab]", "^", "(?:ABC){2}", "(?-i)");
  const joined = (part: fc.Arbitrary<string>, maxLength: number) =>
    fc.array(part, { maxLength }).map((parts) => parts.join(""));
  let narrowedMatches = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom("", "(?i)"),
      joined(fc.oneof(piece, operator), 3),
      joined(piece, 12),
      async (flags, source, text) => {
        const { grams, find } = parsePattern(flags + source);
        if (!grams || (await find(text, () => {})) === undefined) return true;
        narrowedMatches++;
        return satisfies(text, grams);
      },
    ),
    { numRuns: 3000 },
  );
  expect(narrowedMatches).toBeGreaterThan(100);
});

test("a long text is read in bounded pieces, whose edges neither hide a match nor make one", async () => {
  const costs: number[] = [];
  const find = (source: string, text: string) => parsePattern(source).find(text, (steps) => void costs.push(steps));
  for (let at = 7000; at < 17_000; at += 250) {
    const text = `${"-".repeat(at)}${"x".repeat(280)}${"-".repeat(17_000 - at)}`;
    expect(await find("x{280}", text)).toBe(at);
  }
  for (const source of ["^x{280}", "x{280}$"]) expect(await find(source, `-${"x".repeat(20_000)}-`)).toBeUndefined();
  expect(Math.max(...costs)).toBeLessThan(PIECE_MAX_STEPS * 1.01);
});
