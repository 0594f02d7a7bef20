import { afterAll, beforeAll, beforeEach, expect, inject, test } from "vitest";
import { objectId } from "../../core/git-objects.ts";
import { FLUSH, packetLine } from "../../durable-objects/repository/format/packet-line.ts";
import { type Client, paginate } from "../../sdk/client/index.ts";
import { newGitUser, withPassword } from "../support/git.ts";
import { newMember, newOrganization } from "../support/members.ts";
import { linesOf } from "../support/merges.ts";
import { commitOf, deltaOn, type Entry, packOf, treeOf, whole } from "../support/packs.ts";
import { roleFiles } from "../support/roles.ts";
import { newProject, type TestProject } from "../support/stack.ts";

const user = newGitUser();
let project: TestProject;
let projectId: string;
let gitUrl: string;
let owner: Awaited<ReturnType<typeof newOrganization>>;
let member: Awaited<ReturnType<typeof newMember>>;
let drafts: Client["drafts"];

const WRITER = { writer: { permissions: ["program:write"], workflows: ["*"] } };

beforeAll(async () => {
  owner = await newOrganization(inject("stack"));
  project = await newProject(owner, { shards: 1 });
  ({ projectId } = project);
  ({ gitUrl } = await owner.client.projects.get({ projectId }));
  await project.commit(roleFiles(WRITER));
  member = await newMember(owner);
  await owner.client.memberships.set({ projectId, memberId: member.id, roles: ["writer"] });
  drafts = member.client.drafts;
});
beforeEach(() => drafts.discard({ projectId }));
afterAll(() => user.leave());

const save = async (files: Record<string, string | null>, expectedHead?: string) =>
  (await drafts.save({ projectId, files, expectedHead })).sha;
const publish = (expectedHead?: string) => drafts.publish({ projectId, message: "Publish", expectedHead });
const read = async (path: string, ref = "main", { client }: { client: Client } = member) =>
  new Response(await client.files.read({ projectId, path, ref })).text();
const latest = async () => (await owner.client.history.log({ projectId, limit: 1 })).items[0];

test("saves are read back, and published as one commit on a main that has moved", async () => {
  const baseSha = await project.commit({ a: linesOf("a"), gone: "1" });
  expect(await read("gone", "@draft")).toBe("1");
  const first = await save({ a: linesOf("a", { 1: "mine" }) }, baseSha);
  const sha = await save({ "new/b": "needle", gone: null }, first);
  await expect(save({ c: "" }, first)).rejects.toMatchObject({ code: "ref_moved", details: { head: sha } });
  expect(await drafts.get({ projectId })).toMatchObject({ sha, baseSha, isBehind: false });
  const mainSha = await project.commit({ a: linesOf("a", { 10: "theirs" }) });
  const changes = [
    { path: "a", change: "modified" },
    { path: "gone", change: "deleted" },
    { path: "new/b", change: "added" },
  ];
  expect(await drafts.get({ projectId })).toMatchObject({ baseSha, mainSha, isBehind: true, changes });

  const { history, files } = member.client;
  const paged = { projectId, ref: "@draft", limit: 1 };
  const paths = async (items: AsyncIterable<{ path: string }>) => Array.fromAsync(items, ({ path }) => path);
  expect(await paths(paginate(files.list, paged))).toEqual([".work/roles/writer.json", "a", "new/b"]);
  expect(await paths(paginate(history.diff, { ...paged, from: baseSha }))).toEqual(["a", "gone", "new/b"]);
  expect(await paths(paginate(history.search, { ...paged, query: "needle" }))).toEqual(["new/b"]);
  expect(await Array.fromAsync(paginate(history.log, paged))).toHaveLength(4);

  const published = await publish(sha);
  expect(await latest()).toMatchObject({ sha: published.sha, parents: [mainSha], message: "Publish\n" });
  expect(await read("a")).toBe(linesOf("a", { 1: "mine", 10: "theirs" }));
  expect(await publish()).toEqual({ status: "unchanged", sha: published.sha });
  const next = await save({ later: "1" });
  expect(await publish(sha)).toEqual(published);
  expect(await drafts.get({ projectId })).toMatchObject({ sha: next, changes: [{ path: "later" }] });
  const clone = await user.clone(withPassword(gitUrl, owner.token));
  expect(await clone("show", "main:new/b")).toBe("needle");
});

test("a conflict publishes nothing, and is settled file by file with the other edits kept", async () => {
  const names = ["mine", "theirs", "both", "old", "deleted"];
  const all = (edits: Record<number, string>) => Object.fromEntries(names.map((name) => [name, linesOf(name, edits)]));
  const seen = await project.commit(all({}));
  const moved = { old: null, renamed: linesOf("old", { 1: "main" }), deleted: null, "clash/inside": "folder" };
  const mainSha = await project.commit({ ...all({ 1: "main" }), ...moved });
  // Main has moved between the read and the first save.
  const sha = await save({ ...all({ 1: "draft" }), both: linesOf("both", { 9: "draft" }), clash: "file" }, seen);
  const conflict = (...paths: string[]) => ({ code: "merge_conflict", details: { paths } });
  await expect(publish()).rejects.toMatchObject(conflict("clash", "deleted", "mine", "renamed", "theirs"));
  const keepDraft = ["mine", "renamed", "clash"];
  await expect(drafts.update({ projectId, keepDraft })).rejects.toMatchObject(conflict("deleted", "theirs"));
  const choices = { projectId, keepDraft, keepMain: ["deleted", "theirs"] };
  await expect(drafts.update({ ...choices, expectedMain: seen })).rejects.toMatchObject({ code: "ref_moved" });
  expect(await drafts.get({ projectId })).toMatchObject({ sha, mainSha });

  await drafts.update({ ...choices, expectedMain: mainSha });
  const { isBehind, changes } = await drafts.get({ projectId });
  expect([isBehind, ...changes.map(({ path }) => path)]).toEqual([
    false,
    "both",
    "clash",
    "clash/inside",
    "mine",
    "renamed",
  ]);
  await publish();
  expect(await Promise.all(["mine", "theirs", "both", "renamed", "clash"].map((path) => read(path)))).toEqual([
    linesOf("mine", { 1: "draft" }),
    linesOf("theirs", { 1: "main" }),
    linesOf("both", { 1: "main", 9: "draft" }),
    linesOf("old", { 1: "draft" }),
    "file",
  ]);
});

test("where renames collide, the side that is kept has no conflict markers", async () => {
  await project.commit({ one: linesOf("one"), two: linesOf("two") });
  const edited = (name: string, side: string) => linesOf(name, { 1: side });
  await save({ one: null, "one-draft": edited("one", "draft"), two: edited("two", "draft"), taken: "the draft's" });
  await project.commit({ one: null, "one-main": edited("one", "main"), two: null, taken: edited("two", "main") });
  await drafts.update({ projectId, keepDraft: ["one", "one-draft", "one-main"], keepMain: ["taken"] });
  await publish();
  expect([await read("one-draft"), await read("taken")]).toEqual([edited("one", "draft"), edited("two", "main")]);
  await expect(read("one-main")).rejects.toThrow("no file");
});

test("a publish that added nothing says so again when it is repeated", async () => {
  const sha = await save({ alike: "1" });
  const outcome = { status: "unchanged", sha: await project.commit({ alike: "1" }) };
  expect([await publish(sha), await publish(sha)]).toEqual([outcome, outcome]);
});

test("a draft that began before main is compared with nothing, and published beside what main has by then", async () => {
  const { client, projectId, commit } = await newProject(owner, { shards: 1 });
  await client.drafts.save({ projectId, files: { a: "1\n" } });
  await client.drafts.save({ projectId, files: { b: "2\n" } });
  const env = { FOLDWORK_URL: owner.url, FOLDWORK_TOKEN: owner.token };
  const { stdout } = await user.foldwork(["draft", "diff", "--project", projectId], { env });
  expect(stdout).toBe("a\n@@ -0,0 +1,1 @@\n+1\n\nb\n@@ -0,0 +1,1 @@\n+2\n");
  await commit({ c: "3" });
  await client.drafts.publish({ projectId, message: "Publish" });
  expect((await client.files.list({ projectId })).items.map(({ path }) => path)).toEqual(["a", "b", "c"]);
});

test("no save is lost to the publishes and commits that race with it", async () => {
  const numbers = Array.from({ length: 8 }, (_, number) => number);
  await Promise.all(
    numbers.flatMap((n) => [save({ [`race/s${n}`]: "" }), publish(), project.commit({ [`race/c${n}`]: "" })]),
  );
  await publish();
  expect((await owner.client.history.tree({ projectId, path: "race" })).items).toHaveLength(16);
});

test("a draft is held to the rules for roles and the store, and no branch has its name", async () => {
  await expect(save(roleFiles({ mine: {} }))).rejects.toThrow("roles:write");
  await expect(save({ "store/a": "" })).rejects.toThrow("document store");
  await expect(owner.client.branches.create({ projectId, name: "@draft" })).rejects.toThrow("stands for your draft");

  await project.commit(roleFiles({ keeper: { permissions: ["program:write", "roles:write"] } }));
  const hold = (role: string) => owner.client.memberships.set({ projectId, memberId: member.id, roles: [role] });
  await hold("keeper");
  await save(roleFiles({ mine: {} }));
  await hold("writer");
  await expect(publish()).rejects.toThrow("roles:write");
});

test("an owner finds another's draft neither through the API nor through git", async () => {
  const secret = "only in the draft";
  const sha = await save({ "private/note": secret });
  const blobId = objectId("blob", Buffer.from(secret));
  const folderId = treeOf(["100644", "note", blobId]).id;
  expect(await read("private/note", sha)).toBe(secret);
  const { nextCursor } = await member.client.history.log({ projectId, ref: await save({ more: "" }), limit: 1 });

  const { history, files, merges, branches, deployments } = owner.client;
  for (const attempt of [
    () => read("private/note", sha, owner),
    () => files.list({ projectId, ref: sha }),
    () => history.tree({ projectId, ref: sha }),
    () => history.log({ projectId, cursor: String(nextCursor) }),
    () => history.diff({ projectId, from: sha }),
    () => history.search({ projectId, ref: sha, query: "only" }),
    () => merges.create({ projectId, from: sha }),
    () => branches.create({ projectId, name: "taken", from: sha }),
    () => deployments.create({ projectId, ref: sha }),
  ])
    await expect(attempt()).rejects.toThrow(`There is no commit ${sha}`);
  await expect(read("private/note", `refs/drafts/${member.id}/head`, owner)).rejects.toThrow("no branch");
  await expect(read("private/note", "@draft", owner)).rejects.toThrow("no file");
  await expect(deployments.create({ projectId, ref: "@draft" })).rejects.toThrow("Publish it first");
  expect((await history.refs({ projectId })).items.map(({ name }) => name)).toEqual(["main"]);

  const ask = async (path: string, body?: Buffer | string, version = 0) => {
    const headers = { authorization: `Basic ${btoa(`anyone:${owner.token}`)}`, "git-protocol": `version=${version}` };
    return (await fetch(`${gitUrl}/${path}`, { method: body ? "POST" : "GET", headers, body })).text();
  };
  const lines = (...texts: string[]) => texts.map(packetLine).join("") + FLUSH;
  const main = (await latest())?.sha;
  for (const listing of [
    await ask("info/refs?service=git-upload-pack"),
    await ask("info/refs?service=git-receive-pack"),
    await ask("git-upload-pack", lines("command=ls-refs"), 2),
  ])
    expect(listing.match(/refs\/\w+/g)).toSatisfy((kinds: string[]) => kinds.every((kind) => kind === "refs/heads"));
  const fetching = (...texts: string[]) => ask("git-upload-pack", lines("command=fetch", ...texts), 2);
  for (const id of [sha, folderId, blobId]) expect(await fetching(`want ${id}`, "done")).toContain("No branch or tag");
  expect(await fetching(`want ${main}`, `have ${sha}`)).toContain("NAK");

  const push = (id: string, entries: Pick<Entry, "bytes">[], ref = "refs/tags/taken") =>
    ask(
      "git-receive-pack",
      Buffer.concat([Buffer.from(lines(`${"0".repeat(40)} ${id} ${ref}\0report-status`)), packOf(entries)]),
    );
  const tree = treeOf(["100644", "stolen", blobId]);
  const empty = treeOf();
  const identity = "Test <test@example.com> 1700000000 +0000";
  const child = whole("commit", `tree ${empty.id}\nparent ${sha}\nauthor ${identity}\ncommitter ${identity}\n\n`);
  const copy = deltaOn(blobId, Uint8Array.of(secret.length, 4, 0x90, 4));
  expect(await push(sha, [])).toContain(`${sha} is missing`);
  expect(await push(blobId, [])).toContain(`${blobId} is missing`);
  expect(await push(tree.id, [tree])).toContain(`${blobId} is missing`);
  expect(await push(commitOf(folderId).id, [commitOf(folderId)])).toContain(`${folderId} is missing`);
  expect(await push(child.id, [child, empty])).toContain(`${sha} is missing`);
  expect(await push(objectId("blob", Buffer.from("only")), [copy])).toContain(`${blobId}, is missing`);
  expect(await push(String(main), [], `refs/drafts/${member.id}/head`)).toContain("Only branches, tags and notes");

  // The same bytes from someone else are stored anew.
  await project.commit({ "private/note": secret });
  expect(await (await user.clone(withPassword(gitUrl, owner.token)))("show", "main:private/note")).toBe(secret);
});

test("a deleted branch cannot be read, but for what was deployed, and a workflow gets no draft", async () => {
  const { commits, branches, deployments, history } = owner.client;
  const commit = async (files: Record<string, string>) =>
    (await commits.create({ projectId, branch: "brief", message: "Change", files })).sha;
  const source = `import { defineWorkflow } from "foldwork/workflow";
export const peek = defineWorkflow(({ defineBoundary }) => ({ permissions: ["program:write"], steps: [defineBoundary({
  run: ({ now }) => Promise.all([now.host.drafts.get({}), now.host.files.list({ ref: "@draft" })].map((call) => call.catch(({ code }) => code))),
})] }));`;
  const earlier = await commit({ version: "1" });
  const deployed = await commit({ version: "2", ".work/workflows/main.ts": source });
  await deployments.create({ projectId, ref: "brief", enable: true });
  const dropped = await commit({ version: "3" });
  await commit({ version: "4" });
  expect(await read("version", dropped)).toBe("3");
  await branches.delete({ projectId, name: "brief" });

  await expect(read("version", dropped)).rejects.toThrow("no commit");
  await expect(history.diff({ projectId, from: dropped })).rejects.toThrow("no commit");
  await expect(deployments.create({ projectId, ref: dropped })).rejects.toThrow("no commit");
  expect([await read("version", earlier), await read("version", deployed)]).toEqual(["1", "2"]);
  expect(await deployments.create({ projectId, ref: deployed })).toMatchObject({ commitSha: deployed });

  await save({ note: "private" });
  const run = await member.client.runs.start({ projectId, workflowName: "peek", waitMs: 60_000 });
  expect(run).toMatchObject({ result: ["forbidden", "forbidden"] });
});

test("the command line edits, updates and publishes a draft, and merges branches", async () => {
  const env = { FOLDWORK_URL: member.url, FOLDWORK_TOKEN: member.token };
  const foldwork = async (words: string, stdin?: string) => {
    const { stdout, stderr } = await user.foldwork([...words.split(" "), "--project", projectId], { env, stdin });
    return stdout + stderr;
  };
  await foldwork("branches create old");
  await foldwork("draft put typed -", "mine\n");
  await project.commit({ typed: "theirs\n" });
  expect(await foldwork("draft")).toMatch(/main has moved since.\n {2}added {2}typed/);
  expect(await foldwork("draft diff")).toContain("+mine");
  expect(await foldwork("draft publish -m Typed")).toContain('conflict in "typed"');
  await foldwork("draft update --keep-draft typed");
  expect(await foldwork("draft get typed")).toBe("mine\n");
  expect(await foldwork("draft publish -m Typed")).toContain("Published");
  expect(await foldwork("merge main --into old")).toContain("Fast-forwarded");
  expect(await read("typed", "old")).toBe("mine\n");
});
