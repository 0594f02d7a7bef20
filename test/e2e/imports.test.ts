import { randomBytes } from "node:crypto";
import { appendFileSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test, vi } from "vitest";
import { createClient } from "../../sdk/client/index.ts";
import { type CodeHost, HOST_PASSWORD, type HostedRepository, startCodeHost } from "../support/code-host.ts";
import { historyOf } from "../support/git.ts";
import { commitOf, type Entry, packOf, treeOf, whole } from "../support/packs.ts";
import { newRemote } from "../support/remote.ts";
import { roleFiles } from "../support/roles.ts";
import { type Server, startStack } from "../support/stack.ts";

const server = inject("stack");
const waitMs = 60_000;
let host: CodeHost;
let source: HostedRepository;

async function newSource(folder: string) {
  const repository = await host.newRepository({ folder, branch: "master" });
  const { bare } = repository;
  await bare.run(["fast-import", "--quiet"], { stdin: historyOf(20, "master") + historyOf(3, "topic") });
  await repository.commit({ "store/index.js": "", ...roleFiles({ reader: { permissions: ["program:read"] } }) });
  await bare("tag", "-a", "-m", "First", "v1", "master~5");
  await bare("tag", "light", "topic");
  await bare("update-ref", "refs/pull/1/head", "topic");
  return repository;
}

async function newTarget(to: Server = server) {
  const { project, url } = await newRemote(to);
  const { client, projectId } = project;
  return {
    ...project,
    url,
    fromUrl: (url: string, more = {}) => client.imports.fromUrl({ projectId, url, waitMs, ...more }),
    fromBundle: (body: Uint8Array) => client.imports.fromBundle({ projectId, body, waitMs }),
    refs: async () => (await client.history.refs({ projectId })).items,
  };
}

async function bundleOf({ bare }: HostedRepository, ...args: string[]) {
  const file = join(bare.cwd, "out.bundle");
  await bare("bundle", "create", ...args.map((arg) => (arg === "FILE" ? file : arg)));
  return readFileSync(file);
}

const handMade = (id: string, entries: Entry[], more = "") =>
  Buffer.concat([Buffer.from(`# v2 git bundle\n${id} refs/heads/main\n${more}\n`), packOf(entries)]);

async function expectSame(url: string, { bare }: HostedRepository) {
  const copy = await host.user.clone(url, "--mirror");
  const lines = (text: string) => text.split("\n").sort();
  const original = (await bare("show-ref", "--heads", "--tags")).replace("heads/master", "heads/main");
  expect(lines(await copy("show-ref"))).toEqual(lines(original));
}

beforeAll(async () => {
  host = await startCodeHost();
  source = await newSource("public");
});
afterAll(() => host.stop());

describe("from a URL", () => {
  test.each(["public", "old"])("a repository comes as it is from the %s server", async (folder) => {
    const repository = folder === "old" ? await newSource(folder) : source;
    const target = await newTarget();
    const { client, projectId } = target;
    const done = await target.fromUrl(`${repository.url}/`);
    expect(done).toMatchObject({
      status: "completed",
      checkedBytes: done.receivedBytes,
      result: { branches: 2, tags: 2, renamed: [{ from: "master", to: "main" }], leftOut: [] },
    });
    expect(done.objects).toBeGreaterThan(100);
    await expectSame(target.url, repository);
    expect(await client.remote.get({ projectId })).toMatchObject({
      url: repository.url,
      origin: "imported",
      defaultBranch: "master",
    });
    const actions = (await client.audit.ofProject({ projectId })).items.map(({ action }) => action);
    expect(actions).toEqual(expect.arrayContaining(["repository.imported", "remote.linked", "roles.changed"]));
    await expect(target.fromUrl(repository.url)).rejects.toThrow("overwrites nothing");
  });

  test("a project of this server is a source too", async () => {
    const [first, second] = [await newTarget(), await newTarget()];
    await first.fromUrl(source.url);
    const { gitUrl } = await first.client.projects.get({ projectId: first.projectId });
    await second.client.connections.set({
      projectId: second.projectId,
      name: "own",
      ...host.connection(server.token),
      gitUrl,
    });
    await second.fromUrl(gitUrl, { connection: "own", link: false });
    await expectSame(second.url, source);
    await expect(second.client.remote.get({ projectId: second.projectId })).rejects.toThrow("no remote");
  });

  test("odd names are left out and told of, and a main that is not the default makes way", async () => {
    const repository = await host.newRepository({ branch: "trunk" });
    const other = await repository.commit({ a: "1" }, "main");
    const sha = await repository.commit({ a: "2" });
    const odd = ["refs/heads/-dash", "refs/heads/caf\xe9", "refs/heads/refs/x"];
    appendFileSync(join(repository.bare.cwd, "packed-refs"), odd.map((ref) => `${sha} ${ref}\n`).join(""), "latin1");
    const target = await newTarget();
    const { result } = await target.fromUrl(repository.url);
    expect(result?.leftOut.map(({ ref }) => ref)).toEqual(odd.map((ref) => ref.replace("\xe9", "\ufffd")));
    expect(await target.refs()).toMatchObject([
      { name: "main", sha },
      { name: "main-imported", sha: other },
    ]);
  });

  test("what cannot be imported is told why, and the project stays empty", async () => {
    const target = await newTarget();
    const [empty, hidden, sha256, page] = await Promise.all(
      [{}, { folder: "private" }, { init: ["--object-format=sha256"] }, {}].map(host.newRepository),
    );
    await sha256.commit({ a: "1" });
    page.intercept((_, response) => Boolean(response.writeHead(200, { "content-type": "text/html" }).end("<html>")));
    for (const [url, words] of [
      ["not a URL", "no git URL"],
      ["git@example.com:acme/shop.git", "not ssh"],
      ["ssh://git@example.com/acme/shop.git", "not ssh"],
      [source.url.replace("://", "://me:hunter2@"), "Put a credential in a connection"],
      [`${source.url}?token=hunter2`, "Put a credential in a connection"],
      [`${host.url}/public/absent.git`, "is no git repository"],
      [page.url, "is no git repository"],
      [hidden.url, "asks for authentication"],
      [empty.url, "nothing to import"],
      [sha256.url, "SHA-256"],
    ]) {
      const { message } = await target.fromUrl(url).catch((error) => error);
      expect(message).toContain(words);
      expect(message).not.toContain("hunter2");
    }
    expect(await target.refs()).toEqual([]);
  });

  test("it goes on with no reader, shows progress, changes nothing when cut off, and can be asked again", async () => {
    const repository = await host.newRepository({ folder: "old" });
    await repository.commit({ a: "1" });
    const target = await newTarget();
    const { client, projectId } = target;
    const fetching = Promise.withResolvers<() => void>();
    repository.intercept(({ method }, response) => {
      if (method !== "POST") return false;
      const start = packOf([whole("blob", randomBytes(1000))]).subarray(0, 500);
      response.writeHead(200, { "content-type": "application/x-git-upload-pack-result" });
      response.write(Buffer.concat([Buffer.from("0008NAK\n01f9\x01"), start]));
      fetching.resolve(() => response.destroy());
      return true;
    });
    expect(await target.fromUrl(repository.url, { waitMs: 0 })).toMatchObject({ status: "receiving" });
    const cutOff = await fetching.promise;
    await vi.waitUntil(async () => (await client.imports.get({ projectId })).receivedBytes === 500, waitMs);
    await expect(target.fromUrl(repository.url)).rejects.toThrow("under way");
    cutOff();
    expect(await client.imports.get({ projectId, waitMs })).toMatchObject({
      status: "failed",
      error: { message: expect.stringContaining("cut off") },
    });
    expect(await target.refs()).toEqual([]);
    await expect(client.remote.get({ projectId })).rejects.toThrow("no remote");
    repository.intercept();
    expect(await target.fromUrl(repository.url)).toMatchObject({ status: "completed" });
  });

  test("a commit that lands during an import is not overwritten", async () => {
    const repository = await host.newRepository({ folder: "old" });
    await repository.commit({ a: "1" });
    const target = await newTarget();
    let sha = "";
    repository.intercept(async ({ method }) => {
      if (method === "POST") sha = await target.commit({ mine: "1" });
    });
    expect(await target.fromUrl(repository.url)).toMatchObject({ status: "failed", error: { code: "wrong_state" } });
    expect(await target.refs()).toMatchObject([{ sha }]);
  });

  test("a credential goes only under its connection's gitUrl, also after a redirect", async () => {
    const target = await newTarget();
    const { client, projectId } = target;
    const moved = await host.newRepository({ folder: "private" });
    const { gitUrl, ...plain } = host.connection();
    await client.connections.set({ projectId, name: "host", ...plain });
    const connection = "host";
    await expect(target.fromUrl(moved.url, { connection })).rejects.toThrow("is not for git");
    await expect(client.connections.set({ projectId, name: "host", gitUrl })).rejects.toThrow("credential again");
    await client.connections.set({ projectId, name: "host", ...host.connection() });
    await expect(target.fromUrl(source.url, { connection })).rejects.toThrow("only for the repositories under");
    expect(moved.requests()).toEqual([]);

    moved.intercept(({ headers }, response) =>
      Boolean(
        response.writeHead(403, { "content-type": "text/plain" }).end(`${headers.authorization} ${HOST_PASSWORD}`),
      ),
    );
    await expect(target.fromUrl(moved.url, { connection })).rejects.toThrow(
      /403: Basic \[secret \w+\] \[secret \w+\]$/,
    );

    const location = `${source.url}/info/refs?service=git-upload-pack`;
    moved.intercept((_, response) => Boolean(response.writeHead(301, { location }).end()));
    expect(await target.fromUrl(moved.url, { connection })).toMatchObject({ status: "completed" });
    const sent = Buffer.from(`x-access-token:${HOST_PASSWORD}`).toString("base64");
    expect(moved.requests().at(-1)?.headers.authorization).toBe(`Basic ${sent}`);
    expect(source.requests().filter(({ headers }) => headers.authorization)).toEqual([]);
  });

  test("a token that the host refuses is renewed", async () => {
    const { client, projectId, fromUrl } = await newTarget();
    const [repository, provider] = [await host.newRepository({ folder: "private" }), await host.newRepository()];
    await repository.commit({ a: "1" });
    const tokens = ["a-revoked-token", HOST_PASSWORD];
    provider.intercept((_, response) => {
      const body = JSON.stringify({ access_token: tokens.shift(), token_type: "Bearer", expires_in: 3600 });
      return Boolean(response.writeHead(200, { "content-type": "application/json" }).end(body));
    });
    await client.connections.set({
      projectId,
      name: "host",
      ...host.connection(),
      auth: { type: "oauth2", grant: "client_credentials", tokenUrl: `${provider.url}/token` },
      credential: { clientId: "id", clientSecret: "secret" },
    });
    expect(await fromUrl(repository.url, { connection: "host" })).toMatchObject({ status: "completed" });
    expect(tokens).toEqual([]);
  });

  test("another organization cannot reach this machine", async () => {
    const { token } = await (await newTarget()).client.organizations.create({ name: "Other" });
    const target = await newTarget({ ...server, token });
    const repository = await host.newRepository();
    await expect(target.fromUrl(repository.url)).rejects.toMatchObject({ code: "forbidden" });
    await expect(target.fromUrl(repository.url.replace("127.0.0.1", "localhost"))).rejects.toThrow("only over https");
    expect(repository.requests()).toEqual([]);
  });
});

describe("from a bundle", () => {
  test.each(["2", "3"])("version %s comes as it is", async (version) => {
    const target = await newTarget();
    const { result } = await target.fromBundle(await bundleOf(source, `--version=${version}`, "FILE", "--all"));
    expect(result).toMatchObject({ leftOut: [{ ref: "refs/pull/1/head" }], leftOutCount: 1 });
    await expectSame(target.url, source);
  });

  test("what is partial, damaged or unsafe is told why, and changes nothing", async () => {
    const target = await newTarget();
    const sha256 = await host.newRepository({ init: ["--object-format=sha256"] });
    await sha256.commit({ a: "1" });
    const complete = await bundleOf(source, "FILE", "HEAD");
    const file = whole("blob", "1");
    const withTree = (...entries: Parameters<typeof treeOf>) => {
      const tree = treeOf(...entries);
      return handMade(commitOf(tree.id).id, [file, tree, commitOf(tree.id)]);
    };
    for (const [bundle, words] of [
      [randomBytes(1_000_000), "does not start as a git bundle"],
      [Buffer.alloc(0), "does not start as a git bundle"],
      [await bundleOf(source, "FILE", "master~2..master"), "prerequisites"],
      [await bundleOf(sha256, "FILE", "--all"), "SHA-256"],
      [complete.subarray(0, 30), "cut off"],
      [complete.subarray(0, -100), "cut off"],
      [handMade("1".repeat(40), [file]), "is missing"],
      [withTree(["0100644", ".GIT", file.id]), '".git"'],
      [withTree(["0120000", ".gitmodules", file.id]), "must be a plain file"],
      [withTree(["100644", "a", file.id], ["100664", "a", file.id]), "twice"],
    ] as const) {
      const error = await target.fromBundle(bundle).then(
        ({ error }) => error,
        (error) => error,
      );
      expect(error?.message).toContain(words);
    }
    expect(await target.refs()).toEqual([]);
    expect(await target.fromBundle(complete)).toMatchObject({ result: { branches: 1, tags: 0 } });
  });

  test("a sender who is still uploading hears why the project takes none", async () => {
    const target = await newTarget();
    await target.commit({ a: "1" });
    const body = Buffer.alloc(30_000_000);
    for (let count = 0; count < 5; count++) await expect(target.fromBundle(body)).rejects.toThrow("overwrites nothing");
  });

  test("a detached HEAD that no ref is at is told of", async () => {
    const repository = await host.newRepository();
    const sha = await repository.commit({ a: "1" });
    await repository.work("checkout", "--detach");
    await repository.work.commit({ a: "2" });
    const bundle = await bundleOf({ ...repository, bare: repository.work }, "FILE", "HEAD", "--branches");
    expect((await (await newTarget()).fromBundle(bundle)).result).toMatchObject({ sha, leftOut: [{ ref: "HEAD" }] });
  });

  test("an old history keeps its quirks and its ids, and can be read and built on", async () => {
    const file = whole("blob", "old\n");
    const folder = treeOf(["100664", "a", file.id], ["0100755", "b", file.id]);
    const root = treeOf(["040000", "dir", folder.id]);
    const first = commitOf(root.id, "No Email 0123 +05");
    const second = whole(
      "commit",
      `tree ${root.id}\nparent ${first.id}\nauthor A<a> 1 +0\ncommitter <a> 01 +051800\n\n\0`,
    );
    const tag = whole("tag", `object ${first.id}\ntype commit\ntag v0\ntagger Nobody\n\nOld\n`);
    const target = await newTarget();
    const { client, projectId } = target;
    const bundle = handMade(second.id, [file, folder, root, first, second, tag], `${tag.id} refs/tags/v0\n`);
    expect(await target.fromBundle(bundle)).toMatchObject({ result: { sha: second.id, tags: 1 } });
    expect((await client.files.list({ projectId })).items).toMatchObject([
      { path: "dir/a", mode: "100644" },
      { path: "dir/b", mode: "100755" },
    ]);
    const sha = await target.commit({ "dir/c": "new\n" });
    expect((await client.history.log({ projectId })).items.map(({ sha }) => sha)).toEqual([sha, second.id, first.id]);
    const { at, home } = host.user;
    await at(home)("-c", "transfer.fsckObjects=false", "clone", target.url, "quirks");
    const copy = at(join(home, "quirks"));
    expect(await copy("rev-parse", "HEAD~", "v0")).toBe(`${second.id}\n${tag.id}`);
    expect(await copy("ls-files")).toBe("dir/a\ndir/b\ndir/c");
  });
});

test("the commands import, link, push and sync", async () => {
  const { token } = await (await newTarget()).client.organizations.create({ name: "Importer" });
  const foldwork = (as: string, ...args: string[]) =>
    host.user.foldwork(args, { env: { FOLDWORK_URL: server.url, FOLDWORK_TOKEN: as } });
  await bundleOf(source, "FILE", "--all");
  const fromFile = await foldwork(token, "import", join(source.bare.cwd, "out.bundle"));
  expect(fromFile).toMatchObject({ code: 0, stdout: expect.stringContaining("Branches: 2. Tags: 2.") });
  expect(fromFile.stderr).toMatch(/Created the project out.*master is main here.*Left out refs\/pull\/1\/head/s);

  expect((await foldwork(token, "projects", "create", "out")).stderr).toContain("There is a project out already");

  const repository = await host.newRepository({ folder: "private" });
  await repository.commit({ a: "1" });
  const { id: projectId } = JSON.parse(
    (await foldwork(server.token, "projects", "create", "private", "--json")).stdout,
  );
  const run = (...args: string[]) => foldwork(server.token, ...args, "--project", projectId);
  const client = createClient(server);
  await client.connections.set({ projectId, name: "host", ...host.connection() });
  expect(await run("import", repository.url, "--connection", "host")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Receiving"),
  });
  const { sha } = await client.commits.create({ projectId, message: "Change", files: { b: "1" } });
  await run("remote", "push", "main", "b");
  expect(await repository.branches()).toMatchObject({ "work/b": sha });
  await repository.commit({ c: "1" });
  expect(await run("sync")).toMatchObject({ code: 1, stdout: expect.stringContaining("Each side has commits") });
  expect((await run("remote")).stdout).toMatch(/imported.*Each side has commits/s);
  await run("remote", "unlink");
  expect((await run("remote", "link", (await host.newRepository()).url)).stdout).toContain("created");
});

test("kill -9 leaves an import undone and a sync due, and imports, links and work/ branches are rebuilt from R2", async () => {
  const stack = await startStack();
  onTestFinished(stack.stop);
  const [target, synced, unlinked] = [await newTarget(stack), await newTarget(stack), await newTarget(stack)];
  const { client, projectId } = target;
  const [repository, mirror] = [await host.newRepository({ folder: "old" }), await host.newRepository()];
  const first = await repository.commit({ large: randomBytes(6_000_000) });
  const header = `tree ${await repository.bare("rev-parse", "main:")}\nparent ${first}\n`;
  const odd = await repository.bare.run(["hash-object", "-w", "--literally", "-t", "commit", "--stdin"], {
    stdin: `${header}author Nobody\ncommitter Nobody\n\nOdd\n`,
  });
  await repository.bare("update-ref", "refs/heads/main", odd);
  // Neither is ever answered.
  repository.intercept(({ method }) => method === "POST");
  await target.fromUrl(repository.url, { waitMs: 0 });
  await client.remote.link({ projectId: synced.projectId, url: mirror.url });
  mirror.intercept(() => true);
  const sha = await synced.commit({ a: "1" });
  const asked = mirror.requests().length;
  await vi.waitUntil(() => mirror.requests().length > asked, waitMs);
  await stack.kill();
  repository.intercept();
  mirror.intercept();
  await stack.restart();
  expect((await client.imports.get({ projectId })).error?.message).toContain("restarted");
  expect(await target.refs()).toEqual([]);
  expect(await target.fromUrl(repository.url)).toMatchObject({ result: { sha: odd } });
  const later = await repository.bare("commit-tree", "-m", "Later", "-p", odd, "main:");
  await repository.bare("update-ref", "refs/heads/main", later);
  expect(await client.remote.sync({ projectId })).toMatchObject({ sha: later });
  await vi.waitUntil(async () => (await mirror.branches()).main === sha, waitMs);

  const sendBranch = async (text: string) => {
    await client.commits.create({ projectId, branch: "fix", message: "Fix", files: { a: text } });
    return client.remote.pushBranch({ projectId, ref: "fix" });
  };
  await sendBranch("1");
  await mirror.commit({ a: "theirs" });
  await synced.commit({ a: "ours" });
  const { rescueBranch = "" } = await client.remote.sync({ projectId: synced.projectId });
  await client.remote.link({ projectId: unlinked.projectId, url: mirror.url });
  await client.remote.unlink({ projectId: unlinked.projectId });

  await stack.kill();
  const storage = readdirSync(join(stack.dataDir, "workerd"), { recursive: true, encoding: "utf8" });
  rmSync(join(stack.dataDir, "workerd", String(storage.find((path) => path.endsWith("-Repository")))), {
    recursive: true,
  });
  await stack.restart();
  expect((await client.history.log({ projectId })).items.map(({ sha }) => sha)).toEqual([later, odd, first]);
  expect(await client.imports.get({ projectId })).toMatchObject({ status: "completed" });
  expect(await client.remote.get({ projectId })).toMatchObject({ url: repository.url, origin: "imported" });
  expect(await sendBranch("2")).toMatchObject({ branch: "work/fix" });
  await expect(client.remote.get({ projectId: unlinked.projectId })).rejects.toThrow("no remote");
  const last = await synced.commit({ b: "1" });
  await vi.waitUntil(async () => (await mirror.branches())[rescueBranch] === last, waitMs);
  expect(Object.keys(await mirror.branches())).toEqual(["main", rescueBranch]);
});
