// What a push may do, what follows from it, and what is left of one that goes wrong.
import { randomBytes } from "node:crypto";
import fs, { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import * as isomorphic from "isomorphic-git";
import http from "isomorphic-git/http/node";
import { afterAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { objectId } from "../../core/git-objects.ts";
import { MIB } from "../../core/limits.ts";
import { historyOf, newGitUser, withPassword } from "../support/git.ts";
import { commitOf, deltaOn, deltaSize, type Entry, packOf, treeOf, whole } from "../support/packs.ts";
import { newRemote } from "../support/remote.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { IMPORTS, oneStep, startStack } from "../support/stack.ts";

const stack = inject("stack");
const user = newGitUser();
afterAll(() => user.leave());

const workflow = (body: string) => ({
  ".work/workflows/main.ts": IMPORTS + oneStep("edition", body, { triggers: 'trigger("webhook", { name: "in" })' }),
});

test("a push to main deploys and enables nothing, shows a build's errors, and can be rolled back", async () => {
  const { project, url } = await newRemote(stack, true);
  const git = await user.clone(url);
  const push = async (body: string) => {
    await git.commit(workflow(body));
    const { code, stderr } = await git.attempt("push");
    expect(code).toBe(0);
    return stderr;
  };
  expect(await push("return 1;")).toMatch(/remote: Building \w{7}.*\n.*Deployed.*\n.*edition: its triggers are off/);
  await push("return 2;");
  expect(await push("return missing;")).toMatch(/remote: \.work\/workflows\/main\.ts:\d+.*missing.*\n.*not deployed/);
  expect((await project.run("edition")).result).toBe(2);

  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const foldwork = (...args: string[]) => user.foldwork([...args, "--project", project.projectId], { env });
  expect(await foldwork("rollback")).toMatchObject({ code: 0 });
  expect((await project.run("edition")).result).toBe(1);
  await foldwork("deployments", "on-push", "off");
  expect(await push("return 3;")).not.toContain("Building");
  const { items } = JSON.parse((await foldwork("deployments", "--json")).stdout);
  expect(items.map(({ commitSha }: { commitSha: string }) => commitSha).join("\n")).toBe(
    await git("rev-parse", "HEAD~3", "HEAD~2", "HEAD~3"),
  );
});

test("a push is checked against roles as a commit is", async () => {
  const { project, gitUrl, url } = await newRemote(stack, true);
  await project.commit(
    roleFiles({
      customer: { workflows: "*" },
      reader: { permissions: ["program:read"] },
      developer: { permissions: ["program:write"] },
      admin: { permissions: ["program:write", "roles:write"] },
    }),
  );
  const urlOf = async (role: string) => withPassword(gitUrl, (await tokenWith(stack, project, [role])).token);
  const git = await user.clone(await urlOf("reader"));
  const refusal = async (...args: string[]) => {
    const { code, stderr } = await git.attempt(...args);
    expect(code).not.toBe(0);
    return stderr;
  };
  const outsider = (await project.client.organizations.create({ name: "Outsider" })).token;
  expect(await refusal("ls-remote", gitUrl)).toContain("could not read Username");
  expect(await refusal("ls-remote", withPassword(gitUrl, "wrong"))).toContain("Authentication failed");
  expect(await refusal("ls-remote", withPassword(gitUrl, outsider))).toContain("not found");
  expect(await refusal("ls-remote", await urlOf("customer"))).toContain("program:read");
  await git.commit({ notes: "hello" });
  expect(await refusal("push")).toContain("program:write");
  const [developer, admin] = [await urlOf("developer"), await urlOf("admin")];
  expect((await git.attempt("push", developer, "main")).stderr).toContain(
    "Not deployed: that needs the permission program:publish",
  );

  await git.commit(roleFiles({ helper: { permissions: ["program:read"] } }));
  for (const target of ["main", "main:side"]) expect(await refusal("push", developer, target)).toContain("roles:write");
  await git("push", admin, "main");
  await git("checkout", "-b", "topic", "main~1");
  await git.commit({ more: "work" });
  await git("merge", "main", "-m", "Merge");
  await git("push", developer, "topic");
  await git.commit(roleFiles({ admin: { permissions: ["*"] } }));
  await git("push", admin, "topic");
  expect(await refusal("push", admin, "topic:main")).toContain("which you do not hold yourself");
  // Nor by a merge that takes the roles of an older commit.
  const reverting = await git("commit-tree", "main~1^{tree}", "-p", "main", "-p", "main~1", "-m", "Merge");
  expect(await refusal("push", developer, `${reverting}:main`)).toContain("roles:write");
  await git("push", url, "topic:main");
  const { items } = await project.client.audit.ofProject({ projectId: project.projectId, action: "roles" });
  expect(items.slice(0, 2).map(({ details }) => details?.paths)).toEqual([
    [".work/roles/admin.json"],
    [".work/roles/helper.json"],
  ]);
});

test("of 16 racing pushes to one branch one wins, and to 16 branches all do", async () => {
  const { url, push } = await newRemote(stack);
  const shared = whole("blob", "in every pack");
  const race = (branchOf: (index: number) => string) =>
    Promise.all(
      Array.from({ length: 16 }, (_, index) => {
        const own = whole("blob", `${branchOf(index)} ${index}`);
        const tree = treeOf(["100644", "own", own.id], ["100644", "shared", shared.id]);
        const commit = commitOf(tree.id);
        return push(commit.id, packOf([commit, tree, own, shared]), branchOf(index));
      }),
    ).then((reports) => reports.filter((report) => /ok refs\/heads/.test(report)).length);
  expect(await race(() => "main")).toBe(1);
  expect(await race((index) => `branch-${index}`)).toBe(16);
  expect(await (await user.clone(url))("rev-list", "--all", "--count")).toBe("17");
});

describe("a pack", () => {
  const file = whole("blob", "content");
  const pushing = (tree: Entry, ...more: Pick<Entry, "bytes">[]): [string, Buffer] => [
    commitOf(tree.id).id,
    packOf([commitOf(tree.id), tree, ...more]),
  ];
  const tree = treeOf(["100644", "a", file.id]);
  const [id, good] = pushing(tree, file);
  const unsigned = commitOf(tree.id, "nobody");
  const remote = newRemote(stack);

  test.each<[string, string, Buffer, string]>([
    ["is cut off", id, good.subarray(0, -30), "is cut off"],
    ["is absent", id, Buffer.alloc(0), "is cut off"],
    [
      "has a wrong checksum",
      id,
      Buffer.concat([good.subarray(0, -20), Buffer.alloc(20)]),
      "does not match its checksum",
    ],
    ["lacks a file", ...pushing(tree), `The blob ${file.id} is missing`],
    ["lacks its commit", id, packOf([]), `${id} is missing`],
    ["lacks a delta's base", ...pushing(tree, file, deltaOn("1".repeat(40), Uint8Array.of(0, 0))), "whose base"],
    [
      "inflates past what it declares",
      ...pushing(tree, file, whole("blob", Buffer.alloc(50 * MIB), 10)),
      "inflates past",
    ],
    [
      "inflates past what a large file declares",
      ...pushing(tree, file, whole("blob", Buffer.alloc(50 * MIB), 30 * MIB)),
      "inflates past",
    ],
    ["declares a huge file", ...pushing(tree, file, whole("blob", "", 1024 * MIB)), "the limit is 256 MiB"],
    [
      "has a delta with a huge result",
      ...pushing(tree, file, deltaOn(file.id, Uint8Array.from([7, ...deltaSize(2 ** 40)]))),
      "came as a delta",
    ],
    ["has a .git", ...pushing(treeOf(["100644", ".GIT", file.id]), file), 'taken for ".git"'],
    ["has a ..", ...pushing(treeOf(["100644", "..", file.id]), file), "is no name"],
    [
      "has a name twice",
      ...pushing(treeOf(["100644", "a", file.id], ["100644", "a.b", file.id], ["40000", "a", tree.id]), tree, file),
      "twice",
    ],
    [
      "has names out of order",
      ...pushing(treeOf(["100644", "b", file.id], ["100644", "a", file.id]), file),
      "out of order",
    ],
    ["has a file for a folder", ...pushing(treeOf(["40000", "a", file.id]), file), "both as a"],
    ["has a commit with no email", unsigned.id, packOf([unsigned, tree, file]), "is malformed"],
  ])("that %s is refused with the reason, and changes nothing", async (_, commitId, pack, reason) => {
    const { project, push } = await remote;
    const report = await push(commitId, pack);
    expect([report, report]).toEqual([expect.stringContaining(reason), expect.stringContaining("ng refs/heads/main")]);
    const { projectId, client } = project;
    expect(await client.files.list({ projectId })).toMatchObject({ commitSha: null });
    await expect(client.files.list({ projectId, ref: commitId })).rejects.toMatchObject({ code: "not_found" });
  });

  test("may have a delta before its base", async () => {
    const { url, push } = await remote;
    const longer = treeOf(["100644", "a", objectId("blob", Buffer.from("content!"))]);
    expect(await push(...pushing(longer, deltaOn(file.id, Uint8Array.of(7, 8, 0x90, 7, 1, 33)), file))).toContain(
      "ok refs/heads/main",
    );
    expect(await (await user.clone(url))("show", "HEAD:a")).toBe("content!");
  });

  test("a fetch's request that inflates past the limit is refused", async () => {
    const response = await (await remote).send("git-upload-pack", gzipSync(Buffer.alloc(100 * MIB)), {
      "content-encoding": "gzip",
    });
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("inflates past 8 MiB")]);
  });
});

test("isomorphic-git clones, pushes and fetches", async () => {
  const { project, gitUrl, url } = await newRemote(stack);
  const git = await user.clone(url);
  await git.run(["fast-import"], { stdin: historyOf(20) });
  await git("push", "origin", "main");
  const author = { name: "Test", email: "test@example.com" };
  const repository = {
    fs,
    http,
    dir: join(user.home, "isomorphic"),
    onAuth: () => ({ username: "anyone", password: stack.token }),
  };
  await isomorphic.clone({ ...repository, url: gitUrl });
  fs.writeFileSync(join(repository.dir, "new"), "pushed");
  await isomorphic.add({ ...repository, filepath: "new" });
  await isomorphic.commit({ ...repository, author, message: "Add a file" });
  expect(await isomorphic.push(repository)).toMatchObject({ ok: true });
  const sha = await project.commit({ newer: "by the API" });
  await isomorphic.fastForward(repository);
  expect(await user.at(repository.dir)("rev-parse", "HEAD")).toBe(sha);
  await user.at(repository.dir).fsck();
  expect(await (await user.clone(url))("show", "HEAD:new")).toBe("pushed");
});

test("`foldwork clone` leaves a folder that pushes, with no token in it", async () => {
  const { project } = await newRemote(stack);
  await project.commit(workflow("return 1;"));
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  expect(await user.foldwork(["clone", project.projectId], { env })).toMatchObject({ code: 0 });
  const git = user.at(join(user.home, "test"));
  const sha = await git.commit({ notes: "hello" });
  await git.run(["push"], { env });
  expect(await git("show", "--name-only", "--format=")).toBe("notes");
  expect(await project.client.files.list({ projectId: project.projectId })).toMatchObject({ commitSha: sha });
  expect(readFileSync(join(git.cwd, ".git/config"), "utf8")).not.toContain(stack.token);
  expect(await user.foldwork(["roles"], { env, cwd: git.cwd })).toMatchObject({ code: 0 });
  const stdin = "protocol=https\nhost=elsewhere.example\n";
  expect(await user.foldwork(["credential", "get"], { env, stdin })).toMatchObject({ code: 0, stdout: "" });
});

test("kill -9 during a push leaves the old state or the new, a large clone is kept, and all is rebuilt from R2", async () => {
  const own = await startStack();
  onTestFinished(own.stop);
  const { url } = await newRemote(own);
  const git = await user.clone(url);
  await git.run(["fast-import"], { stdin: historyOf(3000) });
  await git("reset", "--hard");
  await git.commit({ large: randomBytes(MIB) });
  await git("tag", "-a", "v1", "-m", "One", "main~2990");
  await git("push", "origin", "main~2980:refs/heads/main", "main~2985:refs/heads/gone", "v1");
  await git("push", "origin", ":gone");
  const [before, after] = (await git("rev-parse", "main~2980", "main")).split("\n");
  const files = () => readdirSync(join(own.dataDir, "workerd"), { recursive: true, encoding: "utf8" });
  const blobCount = () => files().filter((path) => /blobs\/./.test(path)).length;

  // Its pack reaches R2 before its objects are staged.
  const blobsBefore = blobCount();
  const pushing = git.attempt("push", "origin", "main");
  await expect.poll(blobCount, { interval: 5 }).toBeGreaterThan(blobsBefore);
  await new Promise((resolve) => setTimeout(resolve, 200));
  await own.kill();
  const { code } = await pushing;
  await own.restart();
  expect(code === 0 ? [after] : [before, after]).toContain(await (await user.clone(url))("rev-parse", "HEAD"));

  await git("push", "origin", "main");
  await user.clone(url);
  const blobsWithClone = blobCount();
  expect(await (await user.clone(url))("rev-parse", "HEAD")).toBe(after);
  expect(blobCount()).toBe(blobsWithClone);

  const refs = await git("ls-remote", "origin");
  await own.kill();
  const storage = files().filter((path) => path.endsWith("-Repository"));
  expect(storage).toHaveLength(1);
  rmSync(join(own.dataDir, "workerd", String(storage[0])), { recursive: true });
  await own.restart();
  expect(await git("ls-remote", "origin")).toBe(refs);
  expect(await (await user.clone(url))("rev-list", "--count", "HEAD")).toBe("3001");
});
