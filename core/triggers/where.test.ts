import { expect, test } from "vitest";
import { describeIssue } from "../options/workflow.ts";
import { passes, Where, whereOver } from "./where.ts";

const input = {
  headers: { "x-event": "push" },
  body: { action: "opened", count: 0, draft: false, by: null, $type: "post", labels: ["a"], "a.b": 1 },
};

test.each([
  [{}, true],
  [{ body: { action: "opened", count: 0, draft: false, by: null } }, true],
  [{ body: { action: "opened", count: "0" } }, false],
  [{ body: { action: ["closed", "opened"] } }, true],
  [{ body: { action: ["closed", null, { $prefix: "x" }] } }, false],
  [{ body: { by: ["x", null] } }, true],
  [{ body: { missing: null } }, false],
  [{ body: { by: { $exists: true }, missing: { deeper: { $exists: false } } } }, true],
  [{ body: { constructor: { $exists: true } } }, false],
  [{ body: { action: { $prefix: "open" } } }, true],
  [{ body: { count: { $prefix: "0" } } }, false],
  [{ body: { action: { $prefix: "open", $not: "opened" } } }, false],
  [{ body: { missing: { $not: "x" } } }, true],
  [{ $or: [{ body: { count: 1 } }, { body: { draft: false } }] }, true],
  [{ headers: { "X-Event": "push" } }, true],
  [{ headers: { $not: { "X-Event": "push" } } }, false],
  [{ headers: { "x-event": "PUSH" } }, false],
  [{ body: { Action: "opened" } }, false],
  [{ "headers.X-Event": "push", "body.labels.0": "a", "body.a.b": 1 }, true],
  [{ body: { labels: "a" } }, false],
  [{ body: { $$type: "post" } }, true],
])("%j gives %s", (where, expected) => {
  expect(passes(Where.parse(where), input)).toBe(expected);
});

test.each([
  [{ a: { $eq: 1 } }, "a.$eq must be $exists, $prefix, $not, $and or $or"],
  [{ a: { $exists: "yes" } }, "a.$exists must be true or false"],
  [{ $prefix: 1 }, "$prefix must be text"],
  [{ $or: {} }, "$or must be a list"],
  [{ a: [] }, "a must hold at least one value"],
  [{ a: "[function]() => true" }, "runs no code"],
  [{ a: "x".repeat(1001) }, "at most 1000 characters"],
  [{ a: Array.from({ length: 500 }, (_, index) => index) }, "at most 500 parts"],
  [JSON.parse(`${'{"a":'.repeat(5000)}1${"}".repeat(5000)}`), "nested at most 16 deep"],
  [{ $or: [{ a: 1 }, { $not: { "b.c": 1 } }] }, '"b" could never match'],
])("a pattern with a slip is refused: %#", (where, words) => {
  expect(whereOver(["a"], "{a: 1}").safeParse(where).error?.issues.map(describeIssue)).toEqual([
    expect.stringContaining(words),
  ]);
});
