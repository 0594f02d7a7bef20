import { expect, test, vi } from "vitest";
import { HEAD_CHARACTERS, Spelling } from "./spelling.ts";

/** Each start of the Fibonacci word nearly matches at many places of it. */
function repetitive(length: number) {
  let [shorter, word] = ["a", "ab"];
  while (word.length < length) [shorter, word] = [word, word + shorter];
  return word.slice(0, length);
}

test.each([4, 5, 63, 64, 65, 100, 233])(
  "a spelling of %i characters is found where a plain search finds it",
  (length) => {
    for (const sought of [repetitive(length), "a".repeat(length), `${"a".repeat(length - 1)}b`]) {
      const spelling = new Spelling(sought, "KEY");
      const whole = `${repetitive(700)}${"a".repeat(2 * length + 3)}b${sought.slice(0, -1)}c${sought}`;
      expect(spelling.startsIn(whole)).toEqual([...whole.matchAll(new RegExp(sought, "g"))].map(({ index }) => index));
      for (let end = 0; end <= whole.length; end++) {
        const text = whole.slice(0, end);
        let longest = length - 1;
        while (!text.endsWith(sought.slice(0, longest))) longest--;
        if (longest >= HEAD_CHARACTERS) expect(spelling.brokenOffIn(text)).toBe(longest);
        else expect([0, longest]).toContain(spelling.brokenOffIn(text));
      }
    }
  },
);

test("a text that nearly matches everywhere is not compared again from each place", () => {
  const spelling = new Spelling("a".repeat(2000), "KEY");
  const text = `${"a".repeat(1999)}b`.repeat(2);
  const reads = vi.spyOn(String.prototype, "charCodeAt");
  const searches = vi.spyOn(String.prototype, "indexOf");
  const starts = spelling.startsIn(text);
  const [readCount, sought] = [reads.mock.calls.length, searches.mock.calls.map(([lead]) => lead)];
  vi.restoreAllMocks();
  expect(starts).toEqual([]);
  expect(readCount).toBeLessThan(5 * text.length);
  expect(sought.join("").length).toBeLessThan(spelling.text.length / 10);
});
