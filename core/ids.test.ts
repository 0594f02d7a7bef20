import { expect, test } from "vitest";
import { newProjectId, regionOfProject, runIdSource, slotOfKey, slotOfRun } from "./ids.ts";

test("run ids sort in the order of their making, even when the clock stands still or steps back", () => {
  const next = runIdSource();
  const ids = [next(255, 1000), ...Array.from({ length: 70_000 }, (_, index) => next(index % 256, 999)), next(0, 1001)];
  expect(ids.every((id, index) => index === 0 || String(ids[index - 1]) < id)).toBe(true);
  expect(ids.slice(0, 3).map(slotOfRun)).toEqual([255, 0, 1]);
});

test("a key's slot is the first byte of its SHA-256, as stored receipts expect", () => {
  expect(slotOfKey("abc")).toBe(0xba);
});

test("a project's id names its region", () => {
  expect(regionOfProject(newProjectId("eu-west"))).toBe("eu-west");
  expect(regionOfProject(`${newProjectId("eu")}/0`)).toBeUndefined();
});
