import { expect, test } from "vitest";
import { fillSkill, parseSkill } from "./skill.ts";

test.each([
  ["Say $ARGUMENTS.", { ARGUMENTS: "hi" }, "Say hi."],
  ["Say $ARGUMENTS.", {}, "Say ."],
  ["---\n---\nOne\n---\nTwo", {}, "One\n---\nTwo"],
  ["\uFEFF---\r\narguments: a ab\r\nlicense: MIT\r\n---\r\n$ab $a $b", { a: "$ab", ab: "1" }, "1 $ab $b"],
  ["---\narguments: [{name: constructor, required: false}]\n---\n[$constructor]", {}, "[]"],
])("%j is filled in", (text, given, filled) => {
  expect(fillSkill(parseSkill(text), given)).toBe(filled);
});

test.each([
  ["a: [", "not valid"],
  ["arguments: [a-b]", "skill.arguments[0].name"],
  [`a: ${"x".repeat(9000)}`, "over 8192 characters"],
  [`a: ${"[".repeat(8000)}`, "not valid"],
])("bad front matter is refused, case %#", (yaml, message) => {
  expect(() => parseSkill(`---\n${yaml}\n---\n`)).toThrow(message);
});

test("an argument cannot be multiplied past the limit", () => {
  const skill = parseSkill("$ARGUMENTS ".repeat(1000));
  expect(() => fillSkill(skill, { ARGUMENTS: "x".repeat(100_000) })).toThrow("more than 4 MiB");
});

test("a key with nothing after it is as one that is left out", () => {
  expect(parseSkill("---\ndescription:\narguments:\n---\nGo")).toEqual({ arguments: [], attachments: [], body: "Go" });
});
