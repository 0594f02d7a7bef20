// The real build, in a copy of the checkout whose daemon and executor are a line each.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";

const root = mkdtempSync(join(tmpdir(), "foldwork-test-"));

function write(file: string, contents: string) {
  mkdirSync(dirname(join(root, file)), { recursive: true });
  writeFileSync(join(root, file), contents);
}

function build(...args: string[]) {
  const { status, stderr } = spawnSync(process.execPath, ["cli/build/main.ts", ...args], {
    cwd: root,
    encoding: "utf8",
  });
  return { status, stderr, built: [...stderr.matchAll(/^Built (\S+)/gm)].map(([, part]) => part).sort() };
}

beforeAll(() => {
  for (const entry of ["cli/build", "cli/launcher", "core/errors.ts", "package.json", "package-lock.json"]) {
    cpSync(packagePath(entry), join(root, entry), { recursive: true });
  }
  symlinkSync(packagePath("node_modules"), join(root, "node_modules"));
  write("containers/daemon/main.ts", 'import { word } from "./word.ts"; console.log(word);');
  write("containers/daemon/word.ts", 'export const word: string = "one";');
  write("containers/executor/main.ts", "console.log(1);");
});
afterAll(() => rmSync(root, { recursive: true }));

test("only parts whose sources changed are built, and a failed build leaves the last good one", () => {
  const parts = ["containers/daemon", "containers/executor"];
  const daemonSays = () =>
    execFileSync(process.execPath, [join(root, "dist/containers/daemon.js")], { encoding: "utf8" });
  expect(build(...parts).built).toEqual(parts);
  expect(build(...parts).built).toEqual([]);
  expect(build("--force", ...parts).built).toEqual(parts);

  write("containers/daemon/word.ts", "export const word =");
  expect(build(...parts)).toMatchObject({ status: 1, stderr: expect.stringContaining("containers/daemon/word.ts:1") });
  expect(daemonSays()).toBe("one\n");

  write("containers/daemon/word.ts", 'export const word: string = "two";');
  expect(build(...parts).built).toEqual(["containers/daemon"]);
  expect(daemonSays()).toBe("two\n");

  rmSync(join(root, "dist/containers/executor.js"));
  expect(build(...parts).built).toEqual(["containers/executor"]);
});

test("an unknown part is refused with the known ones", () => {
  expect(build("nothing")).toMatchObject({ status: 2, stderr: expect.stringContaining("Choose from: worker") });
});
