// Histories that are less plain, beside what git itself gives, and pushes among other work.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, inject, test } from "vitest";
import { MIB } from "../../core/limits.ts";
import { FLUSH, packetLine } from "../../durable-objects/repository/format/packet-line.ts";
import { type Git, historyOf, newGitUser, withPassword } from "../support/git.ts";
import { commitOf, packOf, treeOf, whole } from "../support/packs.ts";
import { newRemote } from "../support/remote.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";

const stack = inject("stack");

describe.each([0, 2])("protocol %i", (protocol) => {
  const user = newGitUser(protocol);
  afterAll(() => user.leave());

  test("an octopus merge and unrelated branches are fetched and deepened as from git itself", async () => {
    const { url } = await newRemote(stack);
    const git = await user.clone(url);
    await git.run(["fast-import"], { stdin: historyOf(10) + historyOf(8, "apart") + historyOf(6, "joined") });
    const parents = ["main", "joined", "apart~6"];
    for (let arm = 0; arm < 6; arm++) {
      await git.run(["fast-import"], { stdin: historyOf(2, `arm${arm}`, await git("rev-parse", `main~${arm}`)) });
      parents.push(`arm${arm}`);
    }
    const merge = await git("commit-tree", "arm5^{tree}", "-m", "Merge", ...parents.flatMap((id) => ["-p", id]));
    await git("reset", "--hard", merge);
    await git("push", "--all");
    const stateOf = async (clone: Git) => {
      await clone.fsck();
      return (await clone("rev-list", "--all", "--objects", "--no-object-names")).split("\n").sort();
    };
    const clones = [await user.clone(url, "--depth=1"), await user.clone(`file://${git.cwd}`, "--depth=1")];
    for (const step of [
      ["--depth=1", "origin", "apart:apart"],
      ["--deepen=2"],
      ["--shallow-exclude=joined"],
      ["--depth=4"],
      ["--unshallow"],
    ]) {
      for (const clone of clones) await clone("fetch", ...step);
      const [ours, native] = await Promise.all(clones.map(stateOf));
      expect(ours, step.join(" ")).toEqual(native);
    }
    expect(await clones[0]?.("rev-parse", "--is-shallow-repository")).toBe("false");
  });
});

const user = newGitUser();
afterAll(() => user.leave());

test("a push of a name that is not UTF-8, or of too many refs, is told why", async () => {
  const { url, send } = await newRemote(stack);
  const git = await user.clone(url);
  const id = await git.commit({ large: randomBytes(8 * MIB) });
  writeFileSync(join(git.cwd, ".git/packed-refs"), `${id} refs/tags/caf\xe9\n`, "latin1");
  expect(await git.attempt("push", "--tags")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is not UTF-8"),
  });
  const commands = Array.from({ length: 4001 }, (_, index) =>
    packetLine(`${"0".repeat(40)} ${id} refs/tags/v${index}`),
  );
  const response = await send("git-receive-pack", Buffer.from(commands.join("") + FLUSH));
  expect(await response.text()).toContain("at most 4000 refs");
  expect(await git("ls-remote", "origin")).toBe("");
});

test("a repository takes refs up to its limit, and then only moves and deletes", async () => {
  const { project, send } = await newRemote(stack);
  const id = await project.commit({ a: "1" });
  const push = async (...commands: string[]) => {
    const lines = commands.map((command, index) => packetLine(index ? command : `${command}\0report-status`));
    return (await send("git-receive-pack", Buffer.concat([Buffer.from(lines.join("") + FLUSH), packOf([])]))).text();
  };
  const none = "0".repeat(40);
  let report = "";
  for (const round of [1, 2, 3, 4, 5])
    report = await push(...Array.from({ length: 4000 }, (_, index) => `${none} ${id} refs/tags/v${round}.${index}`));
  expect(report.match(/ng .*/g)).toEqual([expect.stringMatching(/v5.3999 .*at most 20000 branches and tags/)]);
  const { client, projectId } = project;
  await expect(client.branches.create({ projectId, name: "more" })).rejects.toMatchObject({ code: "too_large" });
  await client.drafts.save({ projectId, files: { a: "2" } });
  await client.drafts.publish({ projectId, message: "Drafts do not count" });
  expect(await push(`${id} ${none} refs/tags/v1.0`, `${none} ${id} refs/tags/last`)).not.toContain("ng ");
});

test("a developer pushes many branches, and only those that lead to a change of roles are refused", async () => {
  const { project, gitUrl } = await newRemote(stack);
  await project.commit(roleFiles({ developer: { permissions: ["program:write"] } }));
  const git = await user.clone(withPassword(gitUrl, (await tokenWith(stack, project, ["developer"])).token));
  await git.run(["fast-import"], { stdin: historyOf(300, "work", await git("rev-parse", "main")) });
  await git("checkout", "work");
  const good = await git("rev-parse", "work");
  await git.commit(roleFiles({ helper: {} }));
  await git.commit({ later: "work" });
  const stdin = Array.from({ length: 1000 }, (_, index) => `create refs/heads/b${index} ${good}\n`).join("");
  await git.run(["update-ref", "--stdin"], { stdin });
  expect((await git.attempt("push", "--all")).stderr.match(/rejected.*/g)).toEqual([
    expect.stringMatching(/work -> work.*roles:write/),
  ]);
  expect((await git("ls-remote", "--heads")).split("\n")).toHaveLength(1001);
});

test("a commit through the API lands on top of a push that overtakes it", async () => {
  const { project, push } = await newRemote(stack);
  const { client, projectId } = project;
  const file = whole("blob", "pushed");
  const tree = treeOf(["100644", "pushed", file.id]);
  const commit = commitOf(tree.id);
  await push(commit.id, packOf([commit, tree, file]), "first");
  for (let round = 0; round < 12; round++) {
    const branch = `race-${round}`;
    const files = { committed: randomBytes(MIB / 2).toString("hex") };
    const [, report] = await Promise.all([
      client.commits.create({ projectId, branch, message: "Race", files }),
      new Promise((resolve) => setTimeout(resolve, 4 * round)).then(() => push(commit.id, packOf([]), branch)),
    ]);
    const { items } = await client.files.list({ projectId, ref: branch });
    expect(items.map(({ path }) => path)).toEqual(
      report.includes("ok refs/") ? ["committed", "pushed"] : ["committed"],
    );
  }
});

test("clients that leave in mid-push and mid-clone harm nobody, and a kept clone serves only its like", async () => {
  const { url, gitUrl, send } = await newRemote(stack);
  const git = await user.clone(url);
  await git.run(["fast-import"], { stdin: historyOf(3) });
  await git("reset", "--hard");
  const many = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`many/${index}`, `${index}`]));
  const head = await git.commit({ ...many, large: randomBytes(12 * MIB) });

  const large = whole("blob", randomBytes(12 * MIB));
  const command = Buffer.from(packetLine(`${"0".repeat(40)} ${large.id} refs/tags/left\0report-status`) + FLUSH);
  async function* brokenOff() {
    yield Buffer.concat([command, packOf([large]).subarray(0, 11 * MIB)]);
    await new Promise((resolve) => setTimeout(resolve, 300));
    throw new Error("The client left.");
  }
  const headers = { authorization: `Bearer ${stack.token}` };
  const request = { method: "POST", headers, body: ReadableStream.from(brokenOff()), duplex: "half" } as const;
  await expect(fetch(`${gitUrl}/git-receive-pack`, request)).rejects.toThrow();
  expect(await git("ls-remote", "origin")).toBe("");

  await git("push", "origin", "main");
  // The second is kept, and the third is served from that.
  for (const _ of [1, 2, 3]) expect(await (await user.clone(url, "--depth=1"))("rev-list", "HEAD")).toBe(head);
  const deepened = user.at(join(user.home, "deepened"));
  await user.at(user.home)("init", deepened.cwd);
  await deepened("fetch", "--deepen=1", url, "main:copy");
  await deepened.fsck();

  const wanting = Buffer.from(packetLine(`want ${head} side-band-64k`) + FLUSH + packetLine("done"));
  const reader = (await send("git-upload-pack", wanting)).body?.getReader();
  await reader?.read();
  await reader?.cancel();
  for (const clone of await Promise.all([1, 2, 3].map(() => user.clone(url))))
    expect(await clone("rev-parse", "HEAD")).toBe(head);
  expect(await (await user.clone(url, "--config", "protocol.version=0"))("rev-list", "--count", "HEAD")).toBe("4");
});
