// Native git is the oracle for what the Repository object stores and for what it refuses.
import { execFileSync, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs, { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { readBlob } from "isomorphic-git";
import { extract } from "tar";
import { afterAll, beforeAll, expect, test } from "vitest";
import { checkGitFile } from "../../durable-objects/repository/git-files.ts";
import { checkBranch, checkPath } from "../../durable-objects/repository/names.ts";
import { type Files, type RepositoryServer, startRepositoryServer } from "../support/repository-server.ts";

type Repository = ReturnType<RepositoryServer["newRepository"]>;

let server: RepositoryServer;
beforeAll(async () => {
  server = await startRepositoryServer();
});
afterAll(() => server.stop());

function newGit() {
  const cwd = mkdtempSync(join(server.folder, "git-"));
  const env = { PATH: process.env.PATH, HOME: server.folder, GIT_CONFIG_NOSYSTEM: "1" };
  const run = (args: string[], input?: string | Buffer) =>
    execFileSync("git", args, { cwd, env, input, encoding: "utf8", stdio: "pipe" }).replace(/\n$/, "");
  run(["init", "--initial-branch=main"]);
  return {
    cwd,
    run,
    attempt: (args: string[]) => spawnSync("git", args, { cwd, env, encoding: "utf8" }),
    folderTree() {
      run(["add", "--all", "--force"]);
      return run(["write-tree"]);
    },
  };
}

/** Makes a git repository from nothing but what R2 holds, and has git check it. */
async function fromOrigin(repository: Repository) {
  const git = newGit();
  for (const pack of await repository.stored("packs")) git.run(["index-pack", "--stdin"], pack);
  for (const entry of await repository.stored("log")) {
    for (const { ref, oldId, newId } of JSON.parse(entry.toString()).updates)
      git.run(["update-ref", ref, newId, oldId ?? ""]);
  }
  expect(git.attempt(["fsck", "--strict", "--full"])).toMatchObject({ status: 0, stdout: "", stderr: "" });
  return git;
}

function nativeTree(files: Files) {
  const git = newGit();
  for (const [path, change] of Object.entries(files)) {
    if (change === null) continue;
    const target = join(git.cwd, path);
    mkdirSync(dirname(target), { recursive: true });
    if (typeof change === "string") writeFileSync(target, change);
    else writeFileSync(target, change.base64, { encoding: "base64", mode: change.executable ? 0o755 : 0o644 });
  }
  return git.folderTree();
}

const AWKWARD_PATHS = [
  ...["a/b", "a-b", "a.b", "a0", "a b", "A", "ab/c", "ab.c/d", "10", "9", "__proto__", "constructor/__proto__"],
  ...["\uff5e", "😀", "\u00e9", "e\u0301", "\ufeffmarked", "\ufffd", "line\nbreak", "tab\t", " space ", "-rf", "..."],
  ...['"quoted"', "back\\slash", "\\lead", "c:drive", "@at", "*?[", ".gitx", ".github/x", "git~2", "x.git/y", "\u0001"],
  ...["n".repeat(100), "n".repeat(255), `${"日".repeat(85)}/${"本\n".repeat(60)}`, `${"d/".repeat(99)}deep`],
];

const AWKWARD_FILES: Files = {
  ...Object.fromEntries(AWKWARD_PATHS.map((path) => [path, path])),
  empty: "",
  "windows.txt": "\ufeffone\r\ntwo\r\n",
  "bin/run": { base64: "IyEvYmluL3NoCg==", executable: true },
  "large.bin": { base64: randomBytes(600_000).toString("base64") },
  ".gitmodules": '[submodule "lib"]\r\n\tpath = lib\r\n\turl = ../lib.git\r\n\tbranch = main\r\n',
  "a/.gitattributes": `#${"x".repeat(2046)}\n`,
};

test("awkward names give git's own tree: stored, listed, checked out and unpacked", async () => {
  const repository = server.newRepository();
  const sha = await repository.commit(AWKWARD_FILES);
  const tree = nativeTree(AWKWARD_FILES);
  const git = await fromOrigin(repository);
  expect(git.run(["rev-parse", "main", "main^{tree}"])).toBe(`${sha}\n${tree}`);

  const { value: page } = await (await repository.call("list", { ref: sha, limit: 200 })).json();
  const listed = page.items.map(({ mode, sha, path }: Record<string, string>) => `${mode} blob ${sha}\t${path}\0`);
  expect(listed.join("")).toBe(git.run(["ls-tree", "-r", "-z", sha]));

  git.run(["reset", "--hard"]);
  expect(git.folderTree()).toBe(tree);

  const archive = Buffer.from(await (await repository.call("archive", sha)).arrayBuffer());
  const [byPackage, byProgram] = [newGit(), newGit()];
  await extract({ input: archive, cwd: byPackage.cwd, strict: true });
  execFileSync("tar", ["-x"], { input: archive, cwd: byProgram.cwd });
  expect([byPackage.folderTree(), byProgram.folderTree()]).toEqual([tree, tree]);
});

test("isomorphic-git reads the stored packs too", async () => {
  const repository = server.newRepository();
  await repository.commit({ "docs/kept.md": "héllo\n", changed: "1" });
  const oid = await repository.commit({ changed: "2" });
  const { cwd: dir } = await fromOrigin(repository);
  const read = async (filepath: string) => Buffer.from((await readBlob({ fs, dir, oid, filepath })).blob).toString();
  expect([await read("docs/kept.md"), await read("changed")]).toEqual(["héllo\n", "2"]);
});

test("any series of changes gives git's own trees", async () => {
  const name = fc.constantFrom("a", "a.", "a-", "a0", "\uff5e", "😀");
  const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));
  const series = fc.array(fc.dictionary(path, fc.constantFrom("1", "2", null), { maxKeys: 5 }), { minLength: 8 });
  let compared = 0;
  await fc.assert(
    fc.asyncProperty(series, async (changes) => {
      const repository = server.newRepository();
      let files: Files = { first: "" };
      const commits = new Set([await repository.commit(files)]);
      for (const change of changes) {
        const reply = await repository.tryCommit(change);
        if (reply.refusal) {
          expect(reply.refusal.message).toContain("a directory");
          continue;
        }
        files = { ...files, ...change };
        commits.add(reply.value.sha);
      }
      const git = await fromOrigin(repository);
      expect(git.run(["rev-list", "--reverse", "main"]).split("\n")).toEqual([...commits]);
      expect(git.run(["rev-parse", "main^{tree}"])).toBe(nativeTree(files));
      compared += commits.size;
    }),
    { numRuns: 10, seed: 1 },
  );
  expect(compared).toBeGreaterThan(20);
});

test("git reads the author and message, whatever they hold", async () => {
  const repository = server.newRepository();
  await repository.commit({ a: "1" }, { author: { name: "", email: "" }, message: "\n" });
  const author = { name: "Zoë <x>\nparent 0\0", email: "<test@example.com>\n" };
  await repository.commit({ a: "2" }, { author, message: "Título\r\n\r\ntree 0", branch: "work/é" });
  const git = await fromOrigin(repository);
  expect(git.run(["log", "-1", "--format=%an|%ae|%B", "work/é"])).toBe(
    "Zoë xparent 0|test@example.com|Título\r\n\r\ntree 0\n",
  );
});

function accepts(check: () => void) {
  try {
    check();
    return true;
  } catch (error) {
    expect(error).toMatchObject({ code: "invalid_request" });
    return false;
  }
}

const combinations = (...pieces: string[][]) =>
  pieces.reduce((starts, choices) => starts.flatMap((start) => choices.map((choice) => start + choice)));

type File = { path: string; content: string };

/** Has `git fsck --strict` judge one commit for each file. It must pass those that we accept, and not the rest. */
function expectGitToAgree(files: File[], complaint: string) {
  const fsck = (chosen: File[]) => {
    const git = newGit();
    const commits = chosen.map(({ path, content }) => {
      const octal = [...Buffer.from(path)].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
      const file = `M 100644 inline "${octal}"\ndata ${Buffer.byteLength(content)}\n${content}\n`;
      return `commit refs/heads/main\ncommitter a <a> 1 +0000\ndata 0\ndeleteall\n${file}`;
    });
    git.run(["fast-import"], commits.join(""));
    return git.attempt(["fsck", "--strict", "--full"]);
  };
  const accepted = files.filter(({ path, content }) =>
    accepts(() => {
      checkPath(path);
      checkGitFile(path, Buffer.from(content));
    }),
  );
  expect(accepted.length).toBeGreaterThan(100);
  expect(fsck(accepted)).toMatchObject({ status: 0, stderr: "" });
  expect(fsck(files.filter(({ path }) => !/^\.git(\/|$)/i.test(path))).stderr).toContain(complaint);
}

test("git accepts every near miss of its own names that is let through", () => {
  const paths = combinations(
    ["", "\u200c", "a\\", " "],
    ".git .GiT .g\u200dit GIT~1 git~2 .gitmodules GITMOD~4 gi7eba~9 gi7~1234 ~1000000 .gitattributes gitatt~1 gi7d29~1".split(
      " ",
    ),
    ["", ".", " . ", "\ufeff", "\uffff", "\ufffex", "::$INDEX_ALLOCATION", "\\a", "x"],
    ["", "/file"],
  );
  const content = `[submodule "a"]\nurl = -x\n#${"x".repeat(2048)}\n`;
  expectGitToAgree(
    paths.map((path) => ({ path, content })),
    "hasDotgit",
  );
});

test("git accepts every .gitmodules that is let through", () => {
  const contents = combinations(
    ['[submodule "a"]\n', '[submodule "a/b.c"]\r\n', '[submodule "../a"]\n', '[submodule ""]\n', "[submodule.a]\n"],
    ["url = ", "\turl=", "path = ", "update = ", "URL = ", "# "],
    ["", "https://example.com/", "git@example.com:", "../", "./../", "https://", "https:///", "-", '"-', "!"],
    ["a.git", "a/b", "%0a", ":a", "/a", "../a", '"', "\\\n-x"],
  );
  expectGitToAgree(
    contents.map((content) => ({ path: ".gitmodules", content })),
    "gitmodulesUrl",
  );
});

test("branch names are judged as git judges them", () => {
  const git = newGit();
  const names =
    "a a/b é 😀 a.b a-b a@b a{b a@{b a./b a.lockx head .a a/.b a. a..b a.lock a.lock/b /a a/ a//b -a HEAD".split(" ");
  names.push(...[..." ~^:?*[]\\\t\x7f\x80!#"].map((character) => `a${character}b`));
  expect(names.filter((name) => accepts(() => checkBranch(name)))).toEqual(
    names.filter((name) => git.attempt(["check-ref-format", "--branch", name]).status === 0),
  );
});
