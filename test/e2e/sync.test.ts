import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, inject, test, vi } from "vitest";
import { OWN_DRAFT } from "../../core/operations/files.ts";
import { type CodeHost, type HostedRepository, startCodeHost } from "../support/code-host.ts";
import { newRemote } from "../support/remote.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { IMPORTS, oneStep } from "../support/stack.ts";

const server = inject("stack");
const PATIENCE = { timeout: 60_000, interval: 100 };
let host: CodeHost;

beforeAll(async () => {
  host = await startCodeHost();
});
afterAll(() => host.stop());

async function newPair(origin: "created" | "imported", folder = "private") {
  const hosted = await host.newRepository({ folder, branch: "master" });
  const { project, url } = await newRemote(server);
  const { client, projectId } = project;
  const source = { projectId, url: hosted.url, connection: folder === "private" ? "host" : undefined };
  await client.connections.set({ projectId, name: "host", ...host.connection() });
  if (origin === "created") await client.remote.link(source);
  else {
    await hosted.commit({ "notes.md": "one\n" });
    await client.imports.fromUrl({ ...source, waitMs: 60_000 });
  }
  const state = () => client.remote.get({ projectId });
  return {
    ...project,
    hosted,
    source,
    state,
    clone: () => host.user.clone(url),
    sync: () => client.remote.sync({ projectId }),
    pushBranch: (ref: string, name?: string) => client.remote.pushBranch({ projectId, ref, name }),
    onBranch: async (branch: string, files: Record<string, string>) =>
      (await client.commits.create({ projectId, branch, files, message: "Change" })).sha,
    /** The last sync, once none is due. */
    settled: async () => (await vi.waitUntil(() => state().then((now) => !now.nextSyncAt && now), PATIENCE)).lastSync,
  };
}

/** The next push takes effect, and its answer never comes. */
function loseNextReply(hosted: HostedRepository) {
  hosted.intercept(({ url }, response) => {
    if (!url?.endsWith("/git-receive-pack")) return;
    hosted.intercept();
    Object.assign(response, { write: () => true, end: () => response.destroy() });
  });
}

describe.concurrent("a created remote", () => {
  test.for(["private", "old"])("is pushed to by itself, and fast-forwarded from (%s)", async (folder) => {
    const { hosted, client, projectId, source, ...pair } = await newPair("created", folder);
    // Version 0 does not name the branch of an empty repository.
    if (folder === "old") await client.remote.link({ ...source, defaultBranch: "master" });
    expect(await pair.state()).toMatchObject({ origin: "created", defaultBranch: "master", nextSyncAt: null });
    await pair.onBranch("unshared", { a: "1" });
    const sha = await pair.commit({ "notes.md": "one\n", large: { base64: randomBytes(2e6).toString("base64") } });
    // Asking for the state would itself see that a sync is due.
    await vi.waitUntil(async () => (await hosted.bare.attempt("rev-parse", "--verify", "master")).code === 0, PATIENCE);
    expect(await pair.settled()).toMatchObject({ result: { outcome: "pushed", sha } });
    expect(await hosted.branches()).toEqual({ master: sha });
    expect(await client.remote.link(source)).toMatchObject({ origin: "created", defaultBranch: "master" });
    await pair.settled();

    const theirs = await hosted.commit({ "notes.md": "one\ntwo\n" });
    expect(await pair.sync()).toMatchObject({ outcome: "fast_forwarded", sha: theirs });
    expect(await pair.sync()).toMatchObject({ outcome: "up_to_date" });
    expect(await (await pair.clone())("rev-parse", "HEAD")).toBe(theirs);
    expect(await pair.state()).toMatchObject({ nextSyncAt: null });

    await client.remote.unlink({ projectId });
    expect(await client.remote.link(source)).toMatchObject({ origin: "imported" });
    const actions = (await client.audit.ofProject({ projectId })).items.map(({ action }) => action);
    expect(actions.slice(0, 2)).toEqual(["remote.linked", "remote.unlinked"]);
  });

  test("is merged with where the two sides fit, also when it moves during the push", async () => {
    const { hosted, ...pair } = await newPair("created");
    await pair.commit({ "notes.md": "1\n2\n3\n4\n5\n" });
    await pair.sync();
    await hosted.commit({ "notes.md": "1\n2\n3\n4\ntheirs\n" });
    hosted.intercept(async ({ url }) => {
      if (!url?.endsWith("/git-receive-pack")) return;
      hosted.intercept();
      await hosted.commit({ later: "1" });
    });
    await pair.commit({ "notes.md": "ours\n2\n3\n4\n5\n" });
    const { result } = (await pair.settled()) ?? {};
    expect(result).toMatchObject({ outcome: "merged" });
    expect(await hosted.branches()).toEqual({ master: result?.sha });
    const copy = await pair.clone();
    expect(await copy("rev-parse", "HEAD")).toBe(result?.sha);
    expect(await copy("show", "HEAD:notes.md")).toBe("ours\n2\n3\n4\ntheirs");
    expect(await copy("ls-files")).toBe("later\nnotes.md");
  });

  test("keeps a history that has nothing in common with main", async () => {
    const { hosted, ...pair } = await newPair("created");
    const theirs = await hosted.commit({ a: "1" });
    const ours = await pair.commit({ b: "1" });
    const { rescueBranch = "" } = await pair.sync();
    expect(await hosted.branches()).toEqual({ master: theirs, [rescueBranch]: ours });
  });

  test("gets one rescue branch for as long as a conflict lasts", async () => {
    const { hosted, ...pair } = await newPair("created");
    await pair.commit({ "notes.md": "one\n" });
    await pair.sync();
    const theirs = await hosted.commit({ "notes.md": "theirs\n" });
    await pair.commit({ "notes.md": "ours\n" });
    loseNextReply(hosted);
    await pair.sync().catch(() => {});
    const { rescueBranch = "", ...first } = await pair.sync();
    expect(first).toMatchObject({ outcome: "rescued", remoteSha: theirs, conflicts: ["notes.md"] });
    expect(rescueBranch).toMatch(/^work\/diverged-\d{8}T/);
    const ours = await pair.commit({ more: "1" });
    expect(await pair.sync()).toMatchObject({ outcome: "rescued", sha: ours, rescueBranch });
    expect(await hosted.branches()).toEqual({ master: theirs, [rescueBranch]: ours });

    await hosted.work("fetch", hosted.bare.cwd, rescueBranch);
    await hosted.work("merge", "-X", "ours", "FETCH_HEAD");
    await hosted.work("push", hosted.bare.cwd, `HEAD:${rescueBranch}`);
    expect(await pair.sync()).toMatchObject({ outcome: "rescued", rescueBranch });
    await hosted.work("push", hosted.bare.cwd, "HEAD:master");
    expect(await pair.sync()).toMatchObject({ sha: await hosted.work("rev-parse", "HEAD") });
    expect(Object.keys(await hosted.branches())).toEqual(["master", rescueBranch]);
  });

  test("shows a failure, tries again after one that may pass, and stops at one that will not", async () => {
    const { hosted, client, projectId, ...pair } = await newPair("created");
    hosted.intercept((_, response) => Boolean(response.writeHead(503).end()));
    const sha = await pair.commit({ a: "1" });
    const failed = await vi.waitUntil(() => pair.state().then((now) => now.lastSync && now), PATIENCE);
    expect(failed).toMatchObject({ lastSync: { error: { code: "upstream_failed" } }, nextSyncAt: expect.any(String) });
    hosted.intercept();
    expect(await pair.settled()).toMatchObject({ result: { outcome: "pushed", sha } });

    const hook = "#!/bin/sh\necho Reviews are required\nexit 1\n";
    writeFileSync(join(hosted.bare.cwd, "hooks/pre-receive"), hook, { mode: 0o755 });
    await pair.commit({ a: "2" });
    expect((await pair.settled())?.error?.message).toMatch(/hook declined.*Reviews are required/);
    await client.connections.set({ projectId, name: "host", credential: { key: "a-wrong-password" } });
    await expect(pair.sync()).rejects.toThrow("did not accept the connection's credential");
    expect(await hosted.branches()).toEqual({ master: sha });
  });

  test("is not synced for a linker who has lost access", async () => {
    const { hosted, source, ...pair } = await newPair("created");
    await pair.commit(roleFiles({ admin: { permissions: ["*"], connections: ["host"] } }));
    const admin = await tokenWith(server, pair, ["admin"]);
    await admin.client.remote.link(source);
    const before = (await pair.settled())?.result?.sha;
    await pair.client.tokens.delete({ projectId: pair.projectId, tokenId: admin.id });
    await pair.commit({ a: "1" });
    expect((await pair.settled())?.error?.message).toContain("no longer has access");
    expect(await hosted.branches()).toEqual({ master: before });
  });
});

describe.concurrent("an imported remote", () => {
  test("is only fetched from", async () => {
    const { hosted, ...pair } = await newPair("imported");
    const first = await hosted.commit({ "store/a": "1" });
    expect(await pair.sync()).toMatchObject({ outcome: "fast_forwarded", sha: first });
    const ours = await pair.commit({ b: "1" });
    expect(await pair.sync()).toMatchObject({ outcome: "ahead", sha: ours, remoteSha: first });
    const theirs = await hosted.commit({ c: "1" });
    expect(await pair.sync()).toMatchObject({ outcome: "diverged", sha: ours, remoteSha: theirs });
    expect(await pair.state()).toMatchObject({ lastSync: { result: { outcome: "diverged" } }, nextSyncAt: null });
    expect(hosted.requests().filter(({ url }) => url?.includes("receive-pack"))).toEqual([]);
    await pair.clone();
  });

  test("takes work/ branches of our own, and never a force or a change of anyone else's", async () => {
    const { hosted, ...pair } = await newPair("imported");
    const base = (await hosted.branches()).master;
    await hosted.bare("branch", "work/theirs", "master");
    const master = await hosted.commit({ later: "1" });
    const first = await pair.onBranch("fix", { a: "1" });
    loseNextReply(hosted);
    await expect(pair.pushBranch("fix")).rejects.toMatchObject({ code: "upstream_failed" });
    expect(await hosted.branches()).toMatchObject({ "work/fix": first });
    const second = await pair.onBranch("fix", { a: "2" });
    for (const name of [undefined, "work/fix"])
      expect(await pair.pushBranch("fix", name)).toEqual({ branch: "work/fix", sha: second });
    await pair.pushBranch("main", "master");

    await expect(pair.pushBranch(first, "fix")).rejects.toThrow("never forces");
    await expect(pair.pushBranch("fix", "theirs")).rejects.toThrow("someone else");
    await expect(pair.pushBranch("fix", "../master")).rejects.toThrow("cannot name a branch");
    await expect(pair.pushBranch(master, "unreached")).rejects.toMatchObject({ code: "not_found" });
    const draft = await pair.client.drafts.save({ projectId: pair.projectId, files: { private: "1" } });
    await expect(pair.pushBranch(draft.sha, "draft")).rejects.toMatchObject({ code: "not_found" });
    await expect(pair.pushBranch(OWN_DRAFT, "draft")).rejects.toThrow("is private");

    // Someone moves the branch between the listing and the push.
    await pair.onBranch("fix", { a: "3" });
    hosted.intercept(async ({ url }) => {
      if (url?.endsWith("/git-receive-pack")) await hosted.bare("update-ref", "refs/heads/work/fix", first);
    });
    await expect(pair.pushBranch("fix")).rejects.toThrow("moved during the push");
    expect(await hosted.branches()).toEqual({ master, "work/fix": first, "work/master": base, "work/theirs": base });
  });

  test("keeps a work/ branch that someone has set back", async () => {
    const { hosted, ...pair } = await newPair("imported");
    const first = await pair.onBranch("fix", { a: "1" });
    await pair.pushBranch("fix");
    await pair.onBranch("fix", { a: "unwanted" });
    await pair.pushBranch("fix");
    await hosted.bare("update-ref", "refs/heads/work/fix", first);
    await expect(pair.pushBranch("fix")).rejects.toThrow("someone else");
    expect(await hosted.branches()).toMatchObject({ "work/fix": first });
  });

  test("stays on its chosen branch when it is linked again, and tells what became of the remote", async () => {
    const { hosted, client, source, ...pair } = await newPair("imported", "public");
    await hosted.bare("branch", "stable", "master");
    await client.remote.link({ ...source, defaultBranch: "stable" });
    const sha = await hosted.commit({ unreleased: "1" });
    expect(await client.remote.link(source)).toMatchObject({ defaultBranch: "stable" });
    expect(await pair.sync()).toMatchObject({ outcome: "up_to_date" });

    await hosted.bare("branch", "-D", "stable");
    await expect(pair.sync()).rejects.toThrow("Link it again");
    await client.remote.link(source);
    expect(await pair.sync()).toMatchObject({ outcome: "fast_forwarded", sha });

    hosted.intercept(
      ({ url }, response) => url?.endsWith("git-receive-pack") && Boolean(response.writeHead(401).end()),
    );
    await expect(pair.pushBranch("main")).rejects.toThrow("no push without a credential");
    hosted.intercept((_, response) => Boolean(response.writeHead(404).end()));
    await expect(pair.sync()).rejects.toThrow("deleted or moved");
  });

  test("is reached with the caller's connection, under its policies, and brings only what the caller may push", async () => {
    const { hosted, client, projectId, ...pair } = await newPair("imported");
    const writer = { permissions: ["program:write"], connections: ["host"] };
    const roles = {
      writer,
      unconnected: { permissions: ["program:write"] },
      fetcher: { ...writer, toolPolicies: { host: { tools: { "git.push": "deny" } } } },
    };
    await hosted.commit(roleFiles(roles));
    const { sha } = await pair.sync();
    const [asWriter, unconnected, fetcher] = await Promise.all(
      Object.keys(roles).map(
        async (role) => (await tokenWith(server, { ...pair, client, projectId }, [role])).client.remote,
      ),
    );
    await expect(unconnected.sync({ projectId })).rejects.toThrow("no connection");
    await expect(fetcher.pushBranch({ projectId })).rejects.toThrow("denies git.push");
    expect(await fetcher.sync({ projectId })).toMatchObject({ outcome: "up_to_date" });

    await client.connections.set({ projectId, name: "host", toolPolicy: { tools: { "git.push": "ask" } } });
    const pushing = asWriter.pushBranch({ projectId });
    const ask = await vi.waitUntil(async () => (await client.connections.asks({ projectId })).items[0], PATIENCE);
    expect(Object.keys(await hosted.branches())).toEqual(["master"]);
    await client.connections.answer({ projectId, askId: ask.id, allowed: true });
    expect(await pushing).toEqual({ branch: "work/main", sha });

    await hosted.commit(roleFiles({ writer: { permissions: ["*"] } }));
    await expect(asWriter.sync({ projectId })).rejects.toThrow(/remote's commits.*roles:write/);
    expect((await client.files.list({ projectId })).commitSha).toBe(sha);
    expect(await pair.sync()).toMatchObject({ outcome: "fast_forwarded" });
  });

  test("deploys what comes in, and a workflow can sync", async () => {
    const { hosted, client, projectId, ...pair } = await newPair("imported");
    await client.settings.set({ projectId, deployOnPush: true });
    const pull = oneStep("pull", "return context.now.host.remote.sync({});").replace(
      "triggers:",
      'permissions: ["program:write"], connections: ["host"], triggers:',
    );
    await hosted.commit({ ".work/workflows/main.ts": IMPORTS + pull });
    expect((await pair.sync()).deploy).toMatch(/^Deployed:\s+pull/);
    const sha = await hosted.commit({ a: "1" });
    expect(await pair.run("pull")).toMatchObject({ result: { outcome: "fast_forwarded", sha } });
    expect((await pair.state()).lastSync?.result?.deploy).toContain("program:publish");
  });
});
