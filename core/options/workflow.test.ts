import { expect, test } from "vitest";
import { describeIssue, WorkflowOptions } from "./workflow.ts";

const steps = [{ kind: "boundary", options: {}, origin: "" }];
const webhook = (more = {}) => ({ kind: "webhook", config: { name: "in", ...more } });

test.each([
  [{ cancelOn: [{ trigger: webhook(), key: "body.id" }] }, "cancelOn[0].key must be a path into the request"],
  [{ cancelOn: [{ trigger: webhook({ answer: {} }), key: "payload.body.id" }] }, "must have no answer"],
  [
    { signalOn: [{ trigger: { kind: "schedule", config: { cron: "* * * * *", timezone: "UTC" } }, key: "firedAt" }] },
    "must not be a schedule",
  ],
  [{ triggers: [webhook({ where: { body: { type: "paid" } } })] }, '"body" could never match'],
  [{ triggers: [webhook({ answer: { within: "2m" } })] }, "answer.within must be a duration up to"],
  [{ triggers: [webhook({ answer: { fallback: { $http: { headers: { "set-cookie": "a" } } } } })] }, "must be one of"],
])("a binding that could not work is refused: %j", (options, words) => {
  expect(WorkflowOptions.safeParse({ steps, ...options }).error?.issues.map(describeIssue)).toEqual([
    expect.stringContaining(words),
  ]);
});
