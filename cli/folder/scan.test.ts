import { execFileSync } from "node:child_process";
import { chmodSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../test/support/user-folder.ts";
import { FILE_MAX_BYTES, scanFolder } from "./scan.ts";

const empty = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, ""]));

const pathsIn = (root: string) =>
  scanFolder(root)
    .files.map(({ path }) => path)
    .sort();

test("finds the files, modes and ids that git does", () => {
  const root = folderWith({
    ".gitignore": "\uFEFF*.log\r\nbuild/\r\n/top.txt\r\n",
    "docs/.gitignore": "!keep.log\ndraft*\n",
    ...empty("a.log", "A.LOG", "build/x", "top.txt", "docs/top.txt", "docs/keep.log", "docs/b.log", "docs/draft 1"),
    ...empty("docs/build", "draft", "é #1?.md", "...", "..x"),
    "picture.bin": Buffer.from([0, 255, 128, 13, 10]),
    "run.sh": "#!/bin/sh\r\n",
  });
  chmodSync(join(root, "run.sh"), 0o755);
  const git = (...args: string[]) =>
    execFileSync("git", args, { cwd: root, env: { PATH: process.env.PATH }, encoding: "utf8", stdio: "pipe" });
  git("init");
  git("add", ".");
  const staged = git("ls-files", "--stage", "-z").split("\0").filter(Boolean);
  const scanned = scanFolder(root).files.map(({ mode, sha, path }) => `${mode} ${sha} 0\t${path}`);
  expect(scanned.sort()).toEqual(staged.sort());
  expect(scanned).toHaveLength(12);
});

test("no .gitignore brings back secrets, packages or local state", () => {
  const root = folderWith({
    ".gitignore": "!*\n",
    ...empty(".env", "api/.env.local", ".git/config", ".work/node_modules/x/index.js", ".work/.local/link.json"),
    ...empty(".foldwork/key", "data/foldwork.json", "data/master.key", ".work/project.json"),
  });
  expect(pathsIn(root)).toEqual([".gitignore", ".work/project.json"]);
});

test("the rules of the repository around a project apply, unless they leave all of it out", () => {
  const repository = folderWith({
    ".gitignore": "*.pem\nscratch/\n",
    ...empty(".git/HEAD", "apps/shop/key.pem", "apps/shop/a.ts", "scratch/try/a.ts"),
  });
  expect(pathsIn(join(repository, "apps/shop"))).toEqual(["a.ts"]);
  expect(pathsIn(join(repository, "scratch/try"))).toEqual(["a.ts"]);
});

test("links are skipped, not followed", () => {
  const root = folderWith(empty("real/a.ts"));
  symlinkSync("real", join(root, "link"));
  expect(scanFolder(root)).toMatchObject({ files: [{ path: "real/a.ts" }], skipped: ["link"] });
});

test("a file that no request can carry is refused by name", () => {
  const root = folderWith(empty("video.mp4"));
  truncateSync(join(root, "video.mp4"), FILE_MAX_BYTES + 1);
  expect(() => scanFolder(root)).toThrow(/video\.mp4 is .* \.gitignore/);
});
