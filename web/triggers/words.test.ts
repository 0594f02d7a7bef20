import { expect, test } from "vitest";
import { describeSchedule } from "../../sdk/react/schedule-words.ts";
import { describeWhere } from "./words.ts";

test.each([
  [{ payload: { body: { action: ["opened", "reopened"] } } }, 'body.action is "opened" or body.action is "reopened"'],
  [{ a: [1, 2], b: { $exists: false } }, "(a is 1 or a is 2) and b is missing"],
  [
    { $or: [{ a: 1, b: null }, { c: { $not: { $prefix: "x" } } }] },
    '(a is 1 and b is null) or not (c starts with "x")',
  ],
  [{ $$type: true }, "$type is true"],
])("a filter keeps its meaning in words: %j", (where, words) => {
  expect(describeWhere(where)).toBe(words);
});

test("a schedule is said in words, or else quoted", () => {
  expect(describeSchedule({ cron: "0 9 * * Monday - Friday", timezone: "America/New_York" })).toBe(
    "At 09:00, Monday through Friday (America/New York)",
  );
  expect(describeSchedule({ cron: "0 9 1-7 * +MON", timezone: "UTC" })).toContain("“0 9 1-7 * +MON”");
});
