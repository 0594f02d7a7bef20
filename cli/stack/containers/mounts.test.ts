import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { mountArguments } from "./mounts.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "foldwork-mounts-")));
for (const folder of ["usr/app/dist", "usr/app/dist-data", "usr/lib", "home"]) {
  mkdirSync(join(root, folder), { recursive: true });
}
symlinkSync("usr", join(root, "alias"));
afterAll(() => rmSync(root, { recursive: true }));

function plan(shown: string[], hidden: string[]): string {
  const inRoot = (path: string) => join(root, path);
  const args = mountArguments({ shown: shown.map(inRoot), hidden: hidden.map(inRoot), links: {} });
  return args.join(" ").replaceAll(`${root}/`, "");
}

test("the deepest path decides, and what changes nothing is left out", () => {
  expect(plan(["usr/app/dist", "usr", "usr/lib", "missing"], ["usr/app", "usr/app/dist-data", "home"])).toBe(
    "--ro-bind usr usr --tmpfs usr/app --ro-bind usr/app/dist usr/app/dist --remount-ro usr/app",
  );
});

test("a folder is hidden whichever of the two is named through a link", () => {
  expect(plan(["usr"], ["alias/app"])).toContain("--tmpfs usr/app");
  expect(plan(["alias"], ["usr/app"])).toContain("--tmpfs alias/app");
});

test("a folder that is both shown and hidden is hidden", () => {
  expect(plan(["usr"], ["usr"])).toBe("--ro-bind usr usr --tmpfs usr --remount-ro usr");
});
