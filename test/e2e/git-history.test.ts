// The API's view of a pushed repository, with native git as the oracle.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { type Client, paginate } from "../../sdk/client/index.ts";
import { type Git, historyOf, newGitUser, withPassword } from "../support/git.ts";
import { newProject } from "../support/stack.ts";

const stack = inject("stack");
const user = newGitUser();
let git: Git;
let history: Client["history"];
/** Small pages, so that every list needs its cursor. */
let paged: { projectId: string; limit: number };

beforeAll(async () => {
  const { client, projectId } = await newProject(stack, { shards: 1 });
  history = client.history;
  paged = { projectId, limit: 2 };
  await client.settings.set({ projectId, deployOnPush: false });
  git = await user.clone(withPassword((await client.projects.get({ projectId })).gitUrl, stack.token));
  await git("config", "core.quotePath", "false");
  await git.run(["fast-import"], { stdin: historyOf(12) });
  await git.run(["fast-import"], { stdin: historyOf(5, "side", await git("rev-parse", "main~8")) });
  await git("reset", "--hard");
  await git.commit({
    "crlf.txt": "one\r\ntwo\r\n",
    "no-end": "a\nb",
    swap: "file",
    binary: Uint8Array.of(0, 1),
    empty: "",
  });
  await git("tag", "-a", "v1", "-m", "One");
  await git("merge", "-X", "ours", "side", "-m", "Merge");
  await git("rm", "swap", "d1/main1");
  await git.commit({
    "crlf.txt": "one\r\nTwo\r\n",
    "no-end": "a\nc",
    "swap/inside": "folder",
    binary: Uint8Array.of(0, 2),
    empty: "full\n",
    "d0.txt": "\ufeffdeux",
    日本語: "TWO\ntwo\ntwo\n",
  });
  await git("push", "--tags", "origin", "main", "side");
});
afterAll(() => user.leave());

const lines = async (...args: string[]) => (await git(...args)).split("\n");

test("refs are the branches and the peeled tags", async () => {
  const [main, side, v1] = await lines("rev-parse", "main", "side", "v1^{}");
  expect(await Array.fromAsync(paginate(history.refs, paged))).toEqual([
    { kind: "branch", name: "main", sha: main },
    { kind: "branch", name: "side", sha: side },
    { kind: "tag", name: "v1", sha: v1 },
  ]);
});

test.each([
  ["main", ""],
  ["v1", ""],
  ["main", "long.txt"],
  ["main", "d1/"],
])("the log of %s at %j has git's commits, each before its parents", async (ref, path) => {
  const commits = await Array.fromAsync(paginate(history.log, { ...paged, ref, path }));
  const shas = commits.map(({ sha }) => sha);
  expect(shas.toSorted()).toEqual((await lines("rev-list", ref, "--", ...(path ? [path] : []))).sort());
  for (const [index, { parents }] of commits.entries())
    expect(shas.slice(0, index).filter((sha) => parents.includes(sha))).toEqual([]);
  const [first] = commits;
  expect(`${first?.author.email} ${first?.message}`.trim()).toBe(
    await git("log", "-1", "--format=%ae %B", String(first?.sha)),
  );
});

test.each(["", "d0"])("the folder %j is listed as git lists it", async (path) => {
  const items = await Array.fromAsync(paginate(history.tree, { ...paged, path }));
  expect(items.map(({ sha, size, name }) => `${sha} ${size ?? "-"} ${name}`)).toEqual(
    await lines("ls-tree", "--format=%(objectname) %(objectsize) %(path)", `main:${path}`),
  );
});

test.each([undefined, "v1", "side"])("the diff from %s has git's files, and patches that git applies", async (from) => {
  const base = from ?? "main^";
  const files = await Array.fromAsync(paginate(history.diff, { ...paged, from }));
  expect(files.map(({ path }) => path)).toEqual(await lines("diff", "--no-renames", "--name-only", base, "main"));
  expect(files.filter(({ omitted }) => omitted)).toMatchObject([{ path: "binary", omitted: "binary" }]);
  const copy = await user.clone(git.cwd);
  await copy("checkout", await git("rev-parse", base));
  for (const { path, before, after, patch } of files.filter(({ patch }) => patch)) {
    await copy.run(["apply"], {
      stdin: `--- ${before ? `a/${path}` : "/dev/null"}\n+++ ${after ? `b/${path}` : "/dev/null"}\n${patch}`,
    });
    if (after) expect(readFileSync(join(copy.cwd, path)), path).toEqual(readFileSync(join(git.cwd, path)));
  }
});

test.each(["tWo", "changed in", "."])("a search for %j finds git's lines", async (query) => {
  const found = await Array.fromAsync(paginate(history.search, { ...paged, query }));
  const { stdout } = await git.attempt("grep", "-nIiF", query);
  expect(found.map(({ path, line, text }) => `${path}:${line}:${text}\n`).join("")).toBe(stdout.replaceAll("\r", ""));
});

test("a ref is also found as the push trigger names it: in full, or by an annotated tag's own id", async () => {
  for (const ref of ["refs/heads/side", "refs/tags/v1", await git("rev-parse", "v1")])
    expect((await history.log({ ...paged, ref })).items[0]?.sha).toBe(await git("rev-parse", `${ref}^{commit}`));
});

test("what is not there, and a made-up cursor, are named", async () => {
  await expect(history.tree({ ...paged, path: "no-end" })).rejects.toThrow('no folder "no-end"');
  await expect(history.diff({ ...paged, from: "nowhere" })).rejects.toThrow('"nowhere"');
  await expect(history.log({ ...paged, cursor: "x" })).rejects.toThrow("cursor");
});
