import { expect, test } from "vitest";
import { parseFrame } from "./frames.ts";

test("a report that cannot be read costs only its own run", () => {
  const good = { type: "ended", runId: "good", epoch: 1, outcome: { type: "succeeded", result: "1" } };
  const reports = [
    {
      type: "traced",
      runId: "clock",
      epoch: 1,
      from: 0,
      entries: [{ type: "log", atMs: null, level: "info", text: "" }],
    },
    { type: "ended", runId: "bad", epoch: 2, outcome: { type: "succeeded", result: "{" } },
    good,
  ];
  expect(parseFrame(JSON.stringify({ type: "reports", through: 3, reports }))).toMatchObject({
    through: 3,
    reports: [{ runId: "bad", epoch: 2, outcome: { type: "failed", fatal: true } }, good],
  });
});
