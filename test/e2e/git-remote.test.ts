// Stock git against a project's gitUrl, on both versions of the protocol.
import { randomBytes } from "node:crypto";
import { chmodSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, inject, test } from "vitest";
import { MIB } from "../../core/limits.ts";
import { type Git, historyOf, newGitUser, withPassword } from "../support/git.ts";
import { newProject } from "../support/stack.ts";

const stack = inject("stack");

describe.each([0, 2])("protocol %i", (protocol) => {
  const user = newGitUser(protocol);
  afterAll(() => user.leave());

  async function newRemote(commitCount = 0) {
    const project = await newProject(stack, { shards: 1 });
    const { projectId, client } = project;
    await client.settings.set({ projectId, deployOnPush: false });
    const url = withPassword((await client.projects.get({ projectId })).gitUrl, stack.token);
    const git = await user.clone(url);
    if (commitCount > 0) {
      await git.run(["fast-import"], { stdin: historyOf(commitCount) });
      await git("reset", "--hard");
      await git("push", "origin", "main");
    }
    const read = async (path: string) =>
      Buffer.from(await new Response(await client.files.read({ projectId, path })).arrayBuffer());
    return { project, url, git, read };
  }

  const count = async (git: Git, ref = "HEAD") => Number(await git("rev-list", "--count", ref));
  /** Of a fetch, as git reports it. */
  async function fetchedObjects(git: Git, ...args: string[]) {
    const { code, stderr } = await git.attempt("-c", "fetch.unpackLimit=1", "fetch", "--progress", ...args);
    expect(code, stderr).toBe(0);
    await git.fsck();
    return Number(/Receiving objects: 100% \((\d+)/.exec(stderr)?.[1] ?? 0);
  }

  test("an empty repository is cloned and pushed to, and git and the API see each other's commits", async () => {
    const { project, url, git, read } = await newRemote();
    writeFileSync(Buffer.concat([Buffer.from(`${git.cwd}/`), Buffer.from("caf\xe9", "latin1")]), "Latin-1 name");
    writeFileSync(join(git.cwd, "run.sh"), "");
    chmodSync(join(git.cwd, "run.sh"), 0o755);
    symlinkSync("a.txt", join(git.cwd, "link"));
    const bytes = randomBytes(1000);
    await git.commit({ "a.txt": "a", "a/b": bytes, "a-b": "", "日本語 name": "x" });
    await git("update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},module`);
    await git("commit", "-m", "Add a submodule");
    await git("push", "origin", "main");
    expect(await read("a/b")).toEqual(bytes);
    await expect(read("module")).rejects.toMatchObject({ code: "not_found" });

    const sha = await project.commit({ "a/c": "by the API" });
    expect(await fetchedObjects(git)).toBe(4);
    expect(await git("diff", "--name-only", "HEAD", sha)).toBe("a/c");
    const clone = await user.clone(url);
    expect([await clone("rev-parse", "HEAD"), await clone("symbolic-ref", "HEAD")]).toEqual([sha, "refs/heads/main"]);
  });

  test("thin pushes are read back, also past the longest chain of deltas, and a fetch gets only what is new", async () => {
    const { url, git, read } = await newRemote(1);
    const behind = await user.clone(url);
    await git.run(["fast-import"], { stdin: historyOf(55, "next", "refs/heads/main") });
    for (const commit of (await git("rev-list", "--reverse", "main..next")).split("\n"))
      await git("push", "origin", `${commit}:main`);
    expect(String(await read("long.txt"))).toBe(await git("show", "next:long.txt"));
    expect(await fetchedObjects(behind)).toBe((await git("rev-list", "--objects", "main..next")).split("\n").length);
    expect(await count(await user.clone(url))).toBe(56);
    expect(await count(await user.clone(url, "--depth=1"))).toBe(1);
  });

  test("a client with much of its own history negotiates in rounds, gzipped", async () => {
    const { project, url } = await newRemote(30);
    const ahead = await user.clone(url);
    await ahead("update-ref", "-d", "refs/remotes/origin/main");
    await ahead.run(["fast-import"], { stdin: historyOf(300, "own", "refs/heads/main") });
    await project.commit({ new: "file" });
    expect(await fetchedObjects(ahead)).toBe(3);
  });

  test("a shallow clone deepens in every way, fetches and pushes", async () => {
    const { project, url, git } = await newRemote(20);
    await git("push", "origin", "main~12:refs/tags/old");
    const shallow = await user.clone(url, "--depth=1");
    for (const [option, commits] of [
      ["--depth=3", 3],
      ["--deepen=2", 5],
      ["--shallow-since=1700000012", 8],
      ["--shallow-exclude=old", 12],
      ["--depth=2", 2],
    ] as const) {
      await fetchedObjects(shallow, option);
      expect(await count(shallow), option).toBe(commits);
    }
    await project.commit({ new: "file" });
    expect(await fetchedObjects(shallow)).toBe(3);
    await shallow("merge", "--ff-only");
    await shallow.commit({ "long.txt": "from a shallow clone" });
    await shallow("push");
    // It has the tip, which says nothing of the commits below its end.
    await git("push", "origin", "main~15:refs/heads/low");
    await fetchedObjects(shallow, "origin", "low:low");
    expect(await count(shallow, "low")).toBe(5);
    await fetchedObjects(shallow, "--unshallow");
    expect(await count(shallow)).toBe(22);

    const other = await newRemote();
    const cutOff = await user.clone(url, "--depth=1");
    expect((await cutOff.attempt("push", other.url, "main")).stderr).toContain("--unshallow");
  });

  test("merges are cloned to the depth that git itself gives", async () => {
    const { url, git } = await newRemote(10);
    await git.run(["fast-import"], { stdin: historyOf(4, "side", await git("rev-parse", "main~6")) });
    await git("merge", "-X", "ours", "side", "-m", "Merge");
    await git("push", "origin", "main");
    for (const option of ["--depth=2", "--depth=6", "--depth=8", "--shallow-since=1700000002"]) {
      const commitsOf = async (from: string) =>
        (await (await user.clone(from, option))("rev-list", "HEAD")).split("\n").sort();
      expect(await commitsOf(url), option).toEqual(await commitsOf(`file://${git.cwd}`));
    }
  });

  test("tags are peeled and follow their commits, and refs are deleted", async () => {
    const { url, git } = await newRemote(3);
    const early = await user.clone(url);
    await git.commit({ release: "1" });
    await git("tag", "-a", "v1", "-m", "One");
    await git("tag", "-a", "outer", "v1", "-m", "A tag of a tag");
    await git("tag", "light", "HEAD~1");
    await git(
      "tag",
      "-a",
      "file",
      await git.run(["hash-object", "-w", "--stdin"], { stdin: "alone" }),
      "-m",
      "Of a file",
    );
    await git("tag", "folder", "HEAD:d0");
    await git("push", "--tags", "origin", "main", "main:topic");
    const local = (await git("show-ref", "--tags", "--dereference")).replaceAll(" ", "\t");
    expect(await git("ls-remote", "--tags", "origin")).toBe(local);
    await fetchedObjects(early);
    expect((await early("tag")).split("\n")).toEqual(expect.arrayContaining(["light", "outer", "v1"]));
    expect(await (await user.clone(url, "--mirror"))("cat-file", "blob", "file")).toBe("alone");

    await git("checkout", "-b", "private");
    const abandoned = await git.commit({ private: "gone" });
    await git("push", "origin", "private");
    await git("push", "origin", ":private", ":topic", ":refs/tags/outer");
    expect(await git("ls-remote", "--heads", "origin")).toMatch(/^\w+\trefs\/heads\/main$/);
    expect(await early.attempt("fetch", "origin", abandoned)).toMatchObject({
      code: 128,
      stderr: expect.stringContaining("No branch or tag leads to"),
    });
    await (await user.clone(url, "--depth=1"))("fetch", "origin", await git("rev-parse", "main~2"));
  });

  test("each refused ref gets its reason, and the others land unless the push is atomic", async () => {
    const { git } = await newRemote(3);
    await git("push", "origin", "main:a");
    const refused = async (...args: string[]) => (await git.attempt("push", "origin", ...args)).stderr;
    expect(await refused("+main~1:main", "+main~1:a")).toMatch(/main cannot be rewound/);
    expect(await refused(":main")).toContain("main cannot be deleted");
    expect(await refused("main:refs/heads/a/b")).toContain("beside");
    expect(await refused("main:refs/other/x")).toContain("Only branches, tags and notes");
    expect(await refused("--atomic", "main:refs/heads/c", "main:refs/heads/c/d")).toContain("atomic push was refused");
    await git.commit({ "store/notes": "x" });
    expect(await refused("main")).toContain("document store");
    const [before, head] = [await git("rev-parse", "main~2"), await git("rev-parse", "main~1")];
    expect(await git("ls-remote", "--heads", "origin")).toBe(`${before}\trefs/heads/a\n${head}\trefs/heads/main`);
  });

  test("a large push comes without a length, and large files are read and cloned", async () => {
    const { url, git, read } = await newRemote(2);
    const huge = Buffer.concat([randomBytes(9 * MIB), Buffer.alloc(17 * MIB)]);
    const large = randomBytes(2 * MIB);
    await git.commit({ huge, large });
    await git("push");
    large.write("changed", 1000);
    await git.commit({ large });
    await git("push");
    expect([(await read("huge")).equals(huge), (await read("large")).equals(large)]).toEqual([true, true]);
    for (const options of [[], ["--depth=1"]]) {
      const clone = await user.clone(url, ...options);
      expect([await count(clone), readFileSync(join(clone.cwd, "large")).equals(large)]).toEqual([
        options.length > 0 ? 1 : 4,
        true,
      ]);
    }
  });
});
