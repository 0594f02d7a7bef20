import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { MIB } from "../../../core/limits.ts";
import { encodeCommit, parseCommit } from "./commit.ts";

test("a commit's links do not keep its message in memory", () => {
  setFlagsFromString("--expose-gc");
  const heapBytes = () => {
    runInNewContext("gc")();
    return process.memoryUsage().heapUsed;
  };
  const links = { treeId: "1".repeat(40), parentIds: ["2".repeat(40), "3".repeat(40)], committedAtSeconds: 7 };
  const content = encodeCommit(links, { name: "Test", email: "test@example.com" }, "x".repeat(MIB / 2));
  const before = heapBytes();
  const kept = Array.from({ length: 200 }, () => parseCommit(content));
  expect(heapBytes() - before).toBeLessThan(10 * MIB);
  expect(kept.at(-1)).toEqual(links);
});
