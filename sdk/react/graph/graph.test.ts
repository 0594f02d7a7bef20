import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { GraphNode } from "../../../core/graph/format.ts";
import type { LogEntryView, RunView } from "../../../core/operations/runs.ts";
import { type Box, layOut } from "./layout.ts";
import { lightsOf } from "./lights.ts";
import { treeOf, withInner } from "./tree.ts";

const node = (depth: number, kind: GraphNode["kind"], ...loggedAs: string[]): GraphNode => ({
  depth,
  kind,
  label: kind,
  loggedAs: loggedAs.length > 0 ? loggedAs : undefined,
});
const call = (name: string, more = {}) => ({ type: "call", name, durationMs: 10, ...more });
const wait = (id: string, name: string, status: string) => ({
  type: "wait",
  wait: { id, kind: "child", name },
  status,
});

function lit(nodes: GraphNode[], run: Partial<RunView>, entries: object[]) {
  const view = { status: "running", step: 0, attempt: 1, error: null, endedAt: null, ...run } as RunView;
  const log = entries.map((entry, sequence) => ({ sequence, step: 0, attempt: 1, ...entry }) as LogEntryView);
  const lights = lightsOf(treeOf(nodes), view, log);
  return nodes.map((_, id) => lights.get(id));
}

test("calls and waits are counted by name, and later steps are not reached", () => {
  const nodes = [
    node(0, "flow"),
    node(1, "flowStep", "remind ", ""),
    node(1, "child", "ship ", ""),
    node(1, "call", "other"),
    node(0, "boundary"),
  ];
  const entries = [
    call("remind 1", { error: "No" }),
    call("remind 2"),
    wait("1", "ship a", "opened"),
    wait("2", "ship b", "opened"),
    wait("1", "ship a", "completed"),
  ];
  expect(lit(nodes, { status: "waiting" }, entries)).toEqual([
    { status: "waiting", note: "Waiting" },
    { status: "completed", note: "2 calls · 1 failed · 20 ms" },
    { status: "waiting", note: "1 completed · 1 waiting" },
    undefined,
    { isUnreached: true, note: "Not reached" },
  ]);
  expect(lit(nodes, { status: "canceled", endedAt: "then" }, entries)[2]?.status).toBe("canceled");
});

test("a call that two places could have made lights neither", () => {
  const [, ...calls] = lit([node(0, "boundary"), node(1, "call", "send"), node(1, "call", "send")], {}, [call("send")]);
  expect(calls).toEqual([{ note: expect.any(String) }, { note: expect.any(String) }]);
});

test("what onFailure calls is not put down to the step that failed", () => {
  const nodes = [node(0, "boundary"), node(1, "call", "send"), node(0, "onFailure"), node(1, "call", "send")];
  const entries = [{ type: "attempt", status: "failed", durationMs: 5 }, call("send")];
  const lights = lit(nodes, { error: { name: "Error", message: "No" } }, entries);
  expect(lights.map((light) => light?.status)).toEqual(["failed", undefined, undefined, "completed"]);
});

test("progress stays with the batch that made it", () => {
  const progress = { total: 4, succeeded: 3, failed: 1, skipped: 0 };
  expect(lit([node(0, "batch"), node(0, "batch")], { step: 1, progress, progressStep: 0 }, [])).toEqual([
    { status: "completed", note: "4 of 4 items · 1 failed", progress: 1 },
    { status: "running", note: "Running" },
  ]);
});

test("a schedule is said in words", () => {
  const [trigger] = treeOf([{ ...node(0, "trigger"), schedule: { cron: "0 9 * * *", timezone: "UTC" } }]);
  expect(trigger?.detail).toBe("At 09:00, every day (UTC)");
});

test("each box is inside the drawing, and overlaps only the frames that it is in", () => {
  const kinds = fc.constantFrom(
    "boundary",
    "trigger",
    "call",
    "loop",
    "branch",
    "path",
    "parallel",
    "try",
    "catch",
    "throw",
  );
  const holds = (outer: Omit<Box, "node" | "shape">, { x, y, width, height }: Box) =>
    outer.x <= x && outer.y <= y && x + width <= outer.x + outer.width && y + height <= outer.y + outer.height;
  const overlap = (a: Box, b: Box) =>
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(4), kinds), { maxLength: 30, size: "max" }), (parts) => {
      const { boxes, width, height } = layOut(treeOf(parts.map(([depth, kind]) => node(depth, kind))));
      for (const [index, box] of boxes.entries()) {
        expect(holds({ x: 0, y: 0, width, height }, box)).toBe(true);
        const inner = box.shape === "frame" ? withInner(box.node) : [];
        expect(
          boxes
            .slice(index + 1)
            .filter((other) => (inner.includes(other.node) ? !holds(box, other) : overlap(box, other))),
        ).toEqual([]);
      }
    }),
    { seed: 1 },
  );
});
