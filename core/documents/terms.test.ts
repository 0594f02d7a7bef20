import { expect, test } from "vitest";
import { wordsOf } from "./terms.ts";

const words = (text: string) => Array.from(wordsOf(text, "query"), ({ word }) => word);

test.each([
  ["مُحَمَّد", "محمد"],
  ["שָׁלוֹם", "שלום"],
  ["Cafés", "cafe"],
])("%s is found without its marks", (marked, plain) => {
  expect(words(marked)).toEqual(words(plain));
});

test.each([
  ["a", "\u1dc0\u1dc2"],
  ["あ", "\u3099\u302a"],
  ["ｱ", "\uff9e\u302a"],
])("an endless row of marks on %s is cut before it is normalized", (letter, marks) => {
  expect(words(letter + marks.repeat(80_000))).toEqual(words(letter + marks.repeat(15)));
});
