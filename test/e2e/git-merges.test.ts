// Merges through the API, with native git as the oracle.
import * as fc from "fast-check";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import type { Client } from "../../sdk/client/index.ts";
import { type Git, newGitUser, withPassword } from "../support/git.ts";
import { commitOf, importCommits, linesOf, nativeMerge, type Tree } from "../support/merges.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
const user = newGitUser();
let project: TestProject;
let client: Client;
let projectId: string;
let git: Git;

const commit = async (files: Record<string, string | null>, branch = "main") =>
  (await client.commits.create({ projectId, message: "Change", files, branch })).sha;
const headOf = async (ref: string) => (await client.files.list({ projectId, ref, limit: 1 })).commitSha;

beforeAll(async () => {
  project = await newProject(stack, { shards: 1 });
  ({ client, projectId } = project);
  await commit(
    roleFiles({
      writer: { permissions: ["program:write"] },
      keeper: { permissions: ["program:write", "roles:write"] },
    }),
  );
  git = await user.clone(withPassword((await client.projects.get({ projectId })).gitUrl, stack.token), "--bare");
});
afterAll(() => user.leave());

const forked = (name: string, base: Tree, ours: Tree, theirs: Tree) => [
  commitOf(`${name}-base`, base),
  commitOf(`${name}-ours`, ours, `${name}-base`),
  commitOf(`${name}-theirs`, theirs, `${name}-base`),
];

/** Each side has merged the other's earlier commit, which leaves two merge bases. */
const crossed = (name: string, [base, left, right, ours, theirs]: Tree[]) => [
  commitOf(`${name}-base`, { ...base }),
  commitOf(`${name}-left`, { ...left }, `${name}-base`),
  commitOf(`${name}-right`, { ...right }, `${name}-base`),
  commitOf(`${name}-ours`, { ...ours }, `${name}-left`, `${name}-right`),
  commitOf(`${name}-theirs`, { ...theirs }, `${name}-right`, `${name}-left`),
];

/** Gives how each ended. */
async function expectNativeOutcomes(histories: Record<string, string[]>) {
  importCommits(git, Object.values(histories).flat());
  await git("push", "origin", "refs/heads/*-ours", "refs/heads/*-theirs");
  const outcomes: Record<string, { sha?: string; paths?: string[] }> = {};
  for (const name of Object.keys(histories)) {
    outcomes[name] = await client.merges
      .create({ projectId, from: `${name}-theirs`, into: `${name}-ours` })
      .catch((error) => {
        expect(error, name).toMatchObject({ code: "merge_conflict" });
        return { paths: error.details.paths.sort() };
      });
  }
  await git("fetch", "origin", "refs/heads/*-ours:refs/merged/*-ours");
  await git.fsck();
  const format = "--format=%(refname:lstrip=2) %(tree)";
  const trees = Object.fromEntries(
    (await git("for-each-ref", format, "refs/merged")).split("\n").map((line) => line.split(" ")),
  );
  for (const [name, { paths }] of Object.entries(outcomes))
    expect(paths ? { paths } : { tree: trees[`${name}-ours`] }, histories[name]?.join("")).toEqual(
      nativeMerge(git, `${name}-ours`, `${name}-theirs`),
    );
  await git.run(["update-ref", "--stdin"], {
    stdin: `${await git("for-each-ref", "--format=delete %(refname)", "refs/heads/*-*", "refs/merged")}\n`,
  });
  return outcomes;
}

test("renames, binaries, encodings, line ends and two merge bases give git's tree or git's conflicts", async () => {
  const edited = (name: string, make: (edits: Record<number, string>) => string, theirLine = 10) =>
    forked(name, { f: make({}) }, { f: make({ 1: "ours \xe9" }) }, { f: make({ [theirLine]: "theirs \xfc" }) });
  const [a, b, c] = [linesOf("a"), linesOf("b"), linesOf("c")];
  const aWith = (edits: Record<number, string>) => ({ a: linesOf("a", edits), "same/b": b });
  const outcomes = await expectNativeOutcomes({
    latin1: edited("latin1", (edits) => linesOf("caf\xe9", edits)),
    mark: edited("mark", (edits) => `\xef\xbb\xbf${linesOf("a", edits)}`),
    crlf: edited("crlf", (edits) => linesOf("a", edits, "\r\n")),
    large: edited("large", (edits) => linesOf("a", edits) + "0123456789\n".repeat(60_000)),
    binary: edited("binary", (edits) => `\0${linesOf("a", edits)}`),
    line: edited("line", (edits) => linesOf("a", edits), 1),
    ends: forked("ends", { a }, { a: linesOf("a", {}, "\r\n") }, { a: linesOf("a", { 3: "x" }) }),
    renamed: forked("renamed", { a }, { "d/caf\xe9": linesOf("a", { 1: "x" }) }, { a: linesOf("a", { 10: "y" }) }),
    twice: forked("twice", { a }, { b: a }, { "\xc3\xa9": a }),
    folder: forked("folder", { "d/a": a, "d/b": b }, { "e/a": a, "e/b": b }, { "d/a": a, "d/b": b, "d/c": c }),
    split: forked("split", { "d/a": a, "d/b": b }, { "e/a": a, "f/b": b }, { "d/a": a, "d/b": b, "d/c": c }),
    clash: forked("clash", { a }, { a, x: b }, { a, "x/y": c }),
    mode: forked("mode", { a }, { a: `exec:${a}` }, { a: linesOf("a", { 3: "x" }) }),
    emptied: forked("emptied", { "d/a": a, "d/b": b, c }, { "d/a": a, c }, { "d/b": b, c }),
    twins: forked("twins", { "d/a": a, "e/a": b }, { "d/a": c, "e/a": c }, { "d/a": `${a}x`, "e/a": `${b}y` }),
    bases: crossed("bases", [{}, { 1: "l" }, { 5: "r" }, { 1: "L", 5: "r" }, { 1: "l", 5: "R" }].map(aWith)),
    rivals: crossed("rivals", [{}, { 1: "l" }, { 1: "r" }, { 1: "l" }, { 1: "r" }].map(aWith)),
  });
  expect(
    Object.fromEntries(Object.entries(outcomes).flatMap(([name, { paths }]) => (paths ? [[name, paths]] : []))),
  ).toEqual({
    binary: ["f"],
    line: ["f"],
    ends: ["a"],
    twice: ["a", "b", "é"],
    folder: ["e/c"],
    split: [],
    clash: ["x"],
    twins: ["d/a", "e/a"],
    rivals: ["a"],
  });
});

test("any edits give git's tree or git's conflicts", async () => {
  const path = fc
    .array(fc.constantFrom("a", "b", "c", "a.b"), { minLength: 1, maxLength: 3 })
    .map((names) => names.join("/"));
  const kind = fc.constantFrom("add", "add", "edit", "edit", "delete", "move", "move folder", "exec", "link");
  const edits = fc.array(fc.tuple(kind, path, fc.nat(1000)), { minLength: 1, maxLength: 3 });
  const put = (tree: Tree, path: string, content: string) => {
    for (const other of Object.keys(tree))
      if (other.startsWith(`${path}/`) || path.startsWith(`${other}/`)) delete tree[other];
    tree[path] = content;
  };
  const apply = (before: Tree, steps: [string, string, number][]) => {
    const tree = { ...before };
    for (const [kind, path, number] of steps) {
      const [old = path, content = ""] = Object.entries(tree)[number % Object.keys(tree).length] ?? [];
      const folder = old.replace(/[^/]*$/, "");
      const moved = kind === "move" ? [old] : Object.keys(tree).filter((one) => folder && one.startsWith(folder));
      if (kind === "add") put(tree, path, linesOf(`${number}`));
      else if (kind === "edit") put(tree, old, content.replace(` ${number % 12}\n`, ` edit ${number}\n`));
      else if (kind === "delete") delete tree[old];
      else if (!kind.startsWith("move")) put(tree, old, `${kind}:${content}`);
      else
        for (const [from, text] of Object.entries(tree).filter(([one]) => moved.includes(one))) {
          delete tree[from];
          put(tree, kind === "move" ? path : `${path}/${from.slice(folder.length)}`, text);
        }
    }
    return tree;
  };
  const cases = await fc.sample(fc.tuple(fc.array(path, { minLength: 8, maxLength: 14 }), edits, edits, edits, edits), {
    seed: Number(process.env.MERGE_SEED ?? 1),
    numRuns: Number(process.env.MERGE_CASES ?? 80),
  });
  const histories = cases.map(([paths, first, second, third, fourth], index) => {
    const name = `p${index}`;
    const base = apply(
      {},
      paths.map((path, at) => ["add", path, 2000 + at]),
    );
    const [left, right] = [apply(base, first), apply(base, second)];
    const [ours, theirs] = [apply(left, [...second, ...third]), apply(right, [...first, ...fourth])];
    return [name, index % 5 ? forked(name, base, left, right) : crossed(name, [base, left, right, ours, theirs])];
  });
  const outcomes = Object.values(await expectNativeOutcomes(Object.fromEntries(histories)));
  expect(outcomes.filter(({ paths }) => paths).length).toBeGreaterThan(10);
  expect(outcomes.filter(({ sha }) => sha).length).toBeGreaterThan(10);
});

test("a merge fast-forwards, squashes, can be repeated or only tried, and holds to the expected head", async () => {
  const merge = (more = {}) => client.merges.create({ projectId, from: "work", into: "trunk", ...more });
  const parentsOf = async (ref: string) => (await client.history.log({ projectId, ref, limit: 1 })).items[0]?.parents;
  const { sha: start } = await client.branches.create({ projectId, name: "trunk" });
  const first = await commit({ a: "1" }, "work");
  expect(await merge({ dryRun: true })).toEqual({ status: "fast_forward", sha: start });
  expect(await merge({ expectedHead: start })).toEqual({ status: "fast_forward", sha: first });
  expect(await merge()).toEqual({ status: "up_to_date", sha: first });

  const [theirs, ours] = [await commit({ b: "1" }, "work"), await commit({ c: "1" }, "trunk")];
  await expect(merge({ expectedHead: first })).rejects.toMatchObject({ code: "ref_moved", details: { head: ours } });
  expect(await merge({ dryRun: true })).toEqual({ status: "merged", sha: ours });
  const { sha: squashed } = await merge({ squash: true });
  expect(await parentsOf("trunk")).toEqual([ours]);
  expect(await merge({ squash: true })).toEqual({ status: "up_to_date", sha: squashed });
  await merge();
  expect(await parentsOf("trunk")).toEqual([squashed, theirs]);

  await commit({ a: "2" }, "work");
  const sha = await commit({ a: "3" }, "trunk");
  expect(await merge({ dryRun: true })).toEqual({ status: "conflict", sha, paths: ["a"] });
  await expect(merge()).rejects.toThrow('conflict in "a"');
  expect(await headOf("trunk")).toBe(sha);

  await expect(client.branches.create({ projectId, name: "trunk" })).rejects.toThrow("exists already");
  await expect(client.branches.create({ projectId, name: "a..b" })).rejects.toThrow("cannot name a branch");
  await expect(client.branches.delete({ projectId, name: "main" })).rejects.toThrow("cannot be deleted");
  await expect(client.branches.delete({ projectId, name: "trunk", expectedHead: ours })).rejects.toThrow(sha);
  expect(await client.branches.delete({ projectId, name: "trunk" })).toEqual({ sha });
  await expect(merge()).rejects.toThrow('no branch "trunk"');
});

test("a merge is held to the rules of a push", async () => {
  const [writer, keeper] = [await tokenWith(stack, project, ["writer"]), await tokenWith(stack, project, ["keeper"])];
  await commit(roleFiles({ writer: { permissions: ["*"] } }), "greedy");
  await commit(roleFiles({ writer: { permissions: ["program:read"] } }), "modest");
  importCommits(git, [commitOf("stored", { "store/a": "1" }, "main^0"), commitOf("alone", { a: "1" })]);
  await git("push", "origin", "stored", "alone");
  const head = await commit({ moved: "on" });

  for (const more of [{}, { squash: true }, { dryRun: true }])
    await expect(writer.client.merges.create({ projectId, from: "modest", ...more })).rejects.toThrow("roles:write");
  await expect(keeper.client.merges.create({ projectId, from: "greedy" })).rejects.toThrow("would hand out");
  await expect(client.merges.create({ projectId, from: "stored" })).rejects.toThrow("document store");
  await expect(client.merges.create({ projectId, from: "alone" })).rejects.toThrow("no history in common");
  expect(await headOf("main")).toBe(head);

  const { sha } = await keeper.client.merges.create({ projectId, from: "modest" });
  await expect(writer.client.branches.create({ projectId, name: "late" })).rejects.toThrow("program:write");
  const { items } = await client.audit.ofProject({ projectId, action: "roles.changed", limit: 1 });
  expect(items).toMatchObject([{ actor: { id: keeper.id }, target: sha }]);
});
