import { expect, test } from "vitest";
import { encodeKeys, SeenKeys } from "./seen-keys.ts";

test("tells 200,000 similar keys apart, and knows them again from their stored form", () => {
  const items = Array.from({ length: 200_000 }, (_, at) => ({ key: at % 2 ? `user-${at}` : `${at}\0` }));
  const seen = new SeenKeys();
  expect(items.every(({ key }) => seen.add(key))).toBe(true);
  const restored = new SeenKeys();
  restored.addEncoded(encodeKeys(items));
  expect(items.some(({ key }) => restored.add(key) || seen.add(key))).toBe(false);
  expect(restored.add("0")).toBe(true);
});

test("the stored form stays as running batches have it", () => {
  expect(encodeKeys([{ key: "order-1" }])).toMatchInlineSnapshot(`"FQgVB9475SX7gIXp"`);
});
