import { expect, test } from "vitest";
import { PROGRAMS } from "./programs.ts";

test.each(Object.values(PROGRAMS))("every package of $title is pinned by its hash, at no registry", ({ lockfile }) => {
  const { "": _root, ...packages } = lockfile.packages;
  expect(Object.keys(packages)).not.toEqual([]);
  for (const locked of Object.values(packages)) {
    expect(locked.integrity).toMatch(/^sha512-/);
    expect(locked).not.toHaveProperty("resolved");
  }
});
