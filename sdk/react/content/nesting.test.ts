import { expect, test } from "vitest";
import { isTooNested } from "./nesting.ts";

test.each([
  (depth: number) => `Said\n${">".repeat(depth)} so`,
  (depth: number) => `${"- ".repeat(depth)}item`,
  (depth: number) => `${"1. ".repeat(depth)}item`,
  (depth: number) => `${"![".repeat(depth)}a${"](b)".repeat(depth)}`,
])("nesting is refused past 64 levels (%#)", (nested) => {
  expect([nested(64), nested(65), `${nested(64)}\n\n`.repeat(100)].map(isTooNested)).toEqual([false, true, false]);
});
