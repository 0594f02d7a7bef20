// `foldwork/testing` as a user has it: the built files in a project's node_modules, under that project's own vitest.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { ensureBuilt } from "../support/built.ts";

const root = mkdtempSync(join(tmpdir(), "foldwork-test-"));

function run(program: string, ...args: string[]) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [packagePath(`node_modules/${program}`), ...args], {
    cwd: root,
    env: { HOME: root, NO_COLOR: "1" },
    encoding: "utf8",
    timeout: 110_000,
  });
  return { status, output: stdout + stderr };
}

beforeAll(() => {
  ensureBuilt(["sdk", "testing"]);
  cpSync(packagePath("test/fixtures/tested-project"), root, { recursive: true });
  for (const entry of ["package.json", "dist/sdk", "dist/testing"])
    cpSync(packagePath(entry), join(root, "node_modules/foldwork", entry), { recursive: true });
  for (const name of ["@types", "vitest", "zod"])
    symlinkSync(packagePath(`node_modules/${name}`), join(root, "node_modules", name));
});
afterAll(() => rmSync(root, { recursive: true }));

test("a project's tests of its workflows pass", () => {
  const { status, output } = run("vitest/vitest.mjs", "run", "--reporter=verbose", "--testTimeout=60000");
  expect(status, output).toBe(0);
  expect(output).toMatch(/Tests +\d+ passed/);
});

test("they type-check against the published declarations", () => {
  expect(run("typescript/bin/tsc")).toEqual({ status: 0, output: "" });
});
