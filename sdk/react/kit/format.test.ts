import { expect, test } from "vitest";
import { formatRelative } from "./format.ts";

test.each([
  [1.99, "in 2h"],
  [36, "in 36h"],
  [47.99, "in 2d"],
  [167.9, "in 7d"],
  [-1.99, "1h ago"],
  [-47.99, "1d ago"],
])("%d hours from now is %s", (hours, words) => {
  expect(formatRelative(hours * 3_600_000, 0)).toBe(words);
});
