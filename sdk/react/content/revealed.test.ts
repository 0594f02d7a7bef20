import { expect, test } from "vitest";
import { revealed } from "./revealed.ts";

test.each([
  ["Pay \u202e0001\u202c", "Pay ⟦U+202E⟧0001⟦U+202C⟧"],
  ["Hi\u{e0041}\u200b\u200d\r!", "Hi⟦U+E0041⟧⟦U+200B⟧⟦U+200D⟧⟦U+000D⟧!"],
  ["é\u200d\u200d", "é\u200d⟦U+200D⟧"],
  ["⟦U+202E⟧", "⟦U+27E6⟧U+202E⟧"],
])("what cannot be seen in %j is given by its number", (text, shown) => expect(revealed(text)).toBe(shown));

test.each(["a\tb\r\nc\n", "שלום", "می\u200cخواهم", "❤\ufe0f\u200d🔥"])("%j stays as it is", (text) =>
  expect(revealed(text)).toBe(text),
);
