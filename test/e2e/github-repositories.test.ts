// Importing, publishing and opening pull requests, against the stand-in for GitHub and its real git server.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, inject, test } from "vitest";
import { connectionsOf } from "../support/connections.ts";
import { startGitHub } from "../support/github/server.ts";
import { branchesOf, commitTo, git, type Permissions } from "../support/github/world.ts";
import { newProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
const github = await startGitHub();
const { world } = github;
const user = newUser();
afterAll(() => user.leave().finally(github.stop));

const app = github.app("acme", { administration: "write", contents: "write", pull_requests: "write" });
const person = github.person("author", "acme");
const found = (name: string) => world.find(name) ?? expect.unreachable();

async function connected(settings: typeof app | typeof person = app) {
  const project = await newProject(stack, { shards: 1 });
  const { client, projectId } = project;
  await client.settings.set({ projectId, deployOnPush: false });
  await connectionsOf(project).set("github", settings);
  return {
    ...project,
    publish: (repository: string, more = {}) => client.codeHost.publish({ projectId, repository, ...more }),
    change: async (branch: string, text: string) =>
      (await client.commits.create({ projectId, branch, message: "Change", files: { "a.txt": text } })).sha,
    open: (ref: string, more = {}) => client.pullRequests.open({ projectId, ref, title: "Change", ...more }),
  };
}

test("changes to an imported repository go back as one pull request, and its default branch stays", async () => {
  const shop = world.addRepository("acme/shop", { defaultBranch: "trunk" });
  const trunk = commitTo(shop, "trunk", { "a.txt": "one\n" });
  const project = await connected();
  const { client, projectId, change, open } = project;
  github.minted.length = 0;
  expect(await client.codeHost.import({ projectId, repository: "acme/shop", waitMs: 60_000 })).toMatchObject({
    status: "completed",
    result: { sha: trunk },
  });
  expect(await client.remote.get({ projectId })).toMatchObject({ origin: "imported", defaultBranch: "trunk" });

  await change("fix", "two\n");
  github.loseReplyTo(/^POST .*pulls$/);
  await expect(open("fix")).rejects.toMatchObject({ code: "upstream_failed" });
  const fixed = await change("fix", "three\n");
  expect(await open("fix")).toMatchObject({
    number: 1,
    head: { branch: "work/fix", commitSha: fixed },
    base: { branch: "trunk" },
  });
  expect(github.minted.slice(0, 4)).toEqual(
    [
      { metadata: "read" },
      { contents: "read" },
      { pull_requests: "write", contents: "read" },
      { contents: "write" },
    ].map((permissions) => ({ repositories: ["shop"], permissions })),
  );
  expect((await client.pullRequests.files({ projectId, number: 1 })).items[0]?.patch).toContain("-one\n+three");

  const main = await change("main", "four\n");
  github.once(/^POST .*pulls$/, (serve) => void serve());
  expect(await open("main", { name: "raced", isDraft: true })).toMatchObject({ number: 2, isDraft: true });
  await expect(open("fix", { name: "lost", base: "absent" })).rejects.toThrow("base is invalid");
  await expect(project.publish("acme/shop")).rejects.toThrow("is linked to");

  await connectionsOf(project).set("github", { toolPolicy: { tools: { "pullRequests.open": "deny" } } });
  await expect(open("fix", { name: "denied" })).rejects.toThrow("policy denies");
  expect(branchesOf(shop)).toEqual({ trunk, "work/fix": fixed, "work/raced": main, "work/lost": fixed });
  expect(shop.pulls).toHaveLength(2);

  // A repository of the same name on another host is another one.
  await connectionsOf(project).set("elsewhere", { ...person, gitUrl: `${world.url}/elsewhere` });
  await expect(client.pullRequests.list({ projectId, connection: "elsewhere" })).rejects.toThrow("is not under");
});

test("a publish that was cut off at any point is finished by asking again", async () => {
  const permissions: Permissions = { administration: "write", contents: "read", workflows: "write" };
  const { client, projectId, change, publish } = await connected(github.app("acme", permissions));
  const sha = await change("main", "one\n");
  github.loseReplyTo(/^POST .*repos$/);
  await expect(publish("acme/new")).rejects.toMatchObject({ code: "upstream_failed" });
  await expect(publish("acme/new", { isPrivate: false })).rejects.toThrow("is private");
  await expect(publish("acme/new")).rejects.toThrow("needs permission for contents (write)");
  permissions.contents = "write";
  expect(await client.remote.get({ projectId })).toMatchObject({ origin: "created" });
  expect(await publish("acme/new")).toMatchObject({ isPrivate: true, synced: { remoteSha: sha } });
  expect(await publish("acme/new")).toMatchObject({ synced: { outcome: "up_to_date" } });
  expect(branchesOf(found("acme/new"))).toEqual({ main: sha });
  git(found("acme/new"), ["fsck", "--strict"]);
  expect(github.minted).toContainEqual({
    repositories: ["new"],
    permissions: { contents: "write", workflows: "write" },
  });
});

test("a publish takes no repository that it did not create, nor its own once that has history", async () => {
  const [ours, theirs] = await Promise.all([connected(), connected()]);
  await ours.change("main", "ours\n");
  commitTo(world.addRepository("acme/used"), "main", { "a.txt": "theirs\n" });
  world.addRepository("acme/empty");
  for (const [project, name] of [
    [theirs, "acme/begun"],
    [ours, "acme/overtaken"],
  ] as const) {
    github.loseReplyTo(/^POST .*repos$/);
    await expect(project.publish(name)).rejects.toMatchObject({ code: "upstream_failed" });
  }
  commitTo(found("acme/overtaken"), "other", { "a.txt": "theirs\n" });
  for (const name of ["acme/used", "acme/empty", "acme/begun", "acme/overtaken"]) {
    const before = branchesOf(found(name));
    await expect(ours.publish(name)).rejects.toThrow(`${name} exists already`);
    expect(branchesOf(found(name))).toEqual(before);
  }
  await expect(ours.publish("author/personal")).rejects.toThrow("author is no organization");
  await expect(ours.client.remote.get({ projectId: ours.projectId })).rejects.toMatchObject({ code: "not_found" });
});

test("the commands connect, publish, import and open", async () => {
  const [first, second] = await Promise.all([connected(), connected(person)]);
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  async function foldwork({ projectId }: typeof first, line: string, stdin?: string) {
    const ended = await user.foldwork([...line.split(" "), "--project", projectId], { env, stdin });
    expect(ended).toMatchObject({ code: 0 });
    return ended.stdout;
  }
  const sha = await first.change("main", "one\n");
  await foldwork(first, `github connect --host ${world.url}`, person.credential.key);
  expect(await foldwork(first, "github publish author/notes --public")).toContain("/author/notes, which is public");
  expect(branchesOf(found("author/notes"))).toEqual({ main: sha });

  commitTo(world.addRepository("acme/site"), "main", { "a.txt": "one\n" });
  const { appId, installationId, privateKey } = app.credential;
  writeFileSync(join(user.home, "app.pem"), privateKey);
  const flags = `--app-id ${appId} --installation-id ${installationId} --private-key app.pem`;
  await foldwork(second, `github connect --host ${world.url} ${flags}`);
  expect(await foldwork(second, "github repos")).toMatch(/acme\/site +private/);
  await foldwork(second, "github import acme/site");
  await second.change("fix", "two\n");
  expect(await foldwork(second, "pr open fix --title Fix --body -", "Why.")).toBe(`${world.url}/acme/site/pull/1\n`);
  expect(found("acme/site").pulls).toMatchObject([{ login: "foldwork[bot]", fields: { body: "Why." } }]);
});
