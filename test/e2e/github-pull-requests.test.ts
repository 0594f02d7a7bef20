// Reading and reviewing pull requests, against the stand-in for GitHub.
import { afterAll, describe, expect, inject, test, vi } from "vitest";
import { paginate } from "../../sdk/client/index.ts";
import { connectionsOf } from "../support/connections.ts";
import { addPull } from "../support/github/pulls.ts";
import { startGitHub } from "../support/github/server.ts";
import { commitTo, Failure } from "../support/github/world.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
const github = await startGitHub();
const { world } = github;
const project = await newProject(stack, { shards: 1 });
const { client, projectId } = project;
const { pullRequests } = client;
const connections = connectionsOf(project);
const user = newUser();
afterAll(() => user.leave().finally(github.stop));

const app = github.app("acme", { contents: "write", pull_requests: "write" });
const person = github.person("reviewer", "acme");
await connections.set("github", app);
await connections.set("person", person);
const shop = world.addRepository("acme/shop");
for (const name of ["acme/docs", "acme/site", "reviewer/notes", "other/secret"]) world.addRepository(name);
commitTo(shop, "main", { "a.txt": "one\ntwo\nthree\n", "old.txt": "It only moves.\n" });
const commitSha = commitTo(shop, "change", {
  "a.txt": "one\n2\nthree\nfour\n",
  "old.txt": null,
  "new.txt": "It only moves.\n",
  "logo.bin": "\0\0",
});
const inShop = { projectId, repository: "acme/shop" };

function newPull(head = "change", login = "author") {
  const pull = addPull(shop, login, { title: "Count", head, base: "main" });
  const at = { ...inShop, number: pull.number };
  const review = (more = {}) => pullRequests.review({ ...at, commitSha, body: "Hm.", idempotencyKey: "key", ...more });
  return { pull, at, review, states: () => pull.reviews.map(({ state }) => state) };
}

test("an installation and a person each list what they reach, whatever the size of a page", async () => {
  const names = async (connection: string) =>
    (await Array.fromAsync(paginate(client.codeHost.repositories, { projectId, connection, limit: 2 }))).map(
      ({ repository }) => repository,
    );
  expect(await names("github")).toEqual(["acme/docs", "acme/shop", "acme/site"]);
  expect(github.minted.at(-1)).toEqual({ permissions: { metadata: "read" } });
  expect(await names("person")).toEqual(["acme/docs", "acme/shop", "acme/site", "reviewer/notes"]);
  const { nextCursor } = await client.codeHost.repositories({ projectId, limit: 1 });
  expect(await client.codeHost.repositories({ projectId, limit: 200, cursor: String(nextCursor) })).toMatchObject({
    items: [{ repository: "acme/shop", isPrivate: true, gitUrl: `${world.url}/acme/shop.git` }, {}],
    nextCursor: null,
  });
  await expect(client.codeHost.repositories({ projectId, cursor: "/user" })).rejects.toThrow("cursor");
});

test("each call gets a token of its own, for one repository and its one need", async () => {
  const { at } = newPull();
  github.minted.length = 0;
  await pullRequests.get(at);
  await pullRequests.get(at);
  await pullRequests.comment({ ...at, body: "Seen." });
  expect(github.minted).toEqual(
    ["read", "read", "write"].map((level) => ({ repositories: ["shop"], permissions: { pull_requests: level } })),
  );
});

test("pull requests are listed by state, and their files come with git's patches", async () => {
  const { pull, at } = newPull();
  Object.assign(pull, { state: "closed", fields: { ...pull.fields, merged_at: "2027-01-02T00:00:00Z" } });
  expect((await pullRequests.list({ ...inShop, state: "closed" })).items).toMatchObject([
    { number: pull.number, state: "merged", author: "author", body: "", head: { branch: "change", commitSha } },
  ]);
  expect((await pullRequests.list(inShop)).items.map(({ number }) => number)).not.toContain(pull.number);
  const patch = "@@ -1,3 +1,4 @@\n one\n-two\n+2\n three\n+four";
  expect(await Array.fromAsync(paginate(pullRequests.files, { ...at, limit: 2 }))).toEqual([
    { path: "a.txt", status: "modified", additions: 2, deletions: 1, patch },
    { path: "logo.bin", status: "added", additions: 0, deletions: 0, patch: null },
    { path: "new.txt", previousPath: "old.txt", status: "renamed", additions: 0, deletions: 0, patch: null },
  ]);
});

test("a page of patches that is over the size limit comes in smaller ones", async () => {
  const paths = ["1", "2", "3", "4", "5"];
  commitTo(shop, "large", Object.fromEntries(paths.map((path) => [path, `${path.repeat(900_000)}\n`])));
  const files = await Array.fromAsync(paginate(pullRequests.files, { ...newPull("large").at, limit: 8 }));
  expect(files.map(({ path }) => path)).toEqual(paths);
});

test("a comment whose reply was lost is not made twice", async () => {
  const { at } = newPull();
  const comment = (body: string) => pullRequests.comment({ ...at, body, idempotencyKey: "key" });
  github.loseReplyTo(/^POST .*comments$/);
  await expect(comment("Seen.")).rejects.toMatchObject({ code: "upstream_failed" });
  expect(await comment("Seen.")).toMatchObject({ body: "Seen.", author: "foldwork[bot]" });
  await expect(comment("Unseen.")).rejects.toMatchObject({ code: "key_reused" });
  expect((await pullRequests.comments(at)).items).toMatchObject([{ body: "Seen." }]);
});

describe("a review", () => {
  const [CREATE, SUBMIT] = [/^POST .*reviews$/, /^POST .*events$/];

  test("stays on the commit that was reviewed, with its line comments", async () => {
    const reviewed = commitTo(shop, "moving", { "a.txt": "one\n2\nthree\n" });
    const { at, review, states } = newPull("moving");
    const head = commitTo(shop, "moving", { "b.txt": "later\n" });
    const comments = [
      { path: "a.txt", startLine: 1, line: 2, body: "Why?" },
      { path: "a.txt", startLine: 2, line: 2, side: "old", body: "This was fine." },
    ];
    await expect(review({ commitSha: reviewed, verdict: "approve" })).rejects.toMatchObject({
      code: "ref_moved",
      details: { head },
    });
    expect(states()).toEqual([]);
    await review({ commitSha: reviewed, verdict: "request_changes", comments });
    await review({ commitSha: head, verdict: "approve", body: "", connection: "person" });
    expect(await Array.fromAsync(paginate(pullRequests.reviews, { ...at, limit: 1 }))).toMatchObject([
      {
        state: "changes_requested",
        commitSha: reviewed,
        body: "Hm.",
        comments: [
          { ...comments[0], side: "new", commitSha: reviewed },
          { line: 2, side: "old" },
        ],
      },
      { state: "approved", commitSha: head, author: "reviewer", body: "", comments: [] },
    ]);
  });

  test.each([CREATE, SUBMIT])("is published once after the reply to %s was lost", async (request) => {
    const { pull, review } = newPull();
    // The repeat has to look past the first page.
    const other = { state: "COMMENTED", user: null, body: "", html_url: "", commit_id: commitSha };
    pull.reviews.push(...Array.from({ length: 100 }, () => ({ ...other, id: world.newId() })));
    github.loseReplyTo(request);
    await expect(review()).rejects.toMatchObject({ code: "upstream_failed" });
    const published = await review();
    expect(await review()).toEqual(published);
    expect(pull.reviews.slice(100)).toMatchObject([{ id: published.id, state: "COMMENTED" }]);
    await expect(review({ body: "Else." })).rejects.toMatchObject({ code: "key_reused" });
  });

  test.each([CREATE, SUBMIT])("is published once when %s takes effect only after the repeat", async (request) => {
    const { review, states } = newPull();
    let published: unknown;
    github.once(request, async () => {
      published = await review();
      return undefined;
    });
    expect(await review()).toEqual(published);
    expect(states()).toEqual(["COMMENTED"]);
  });

  test("is published once for each key when calls race", async () => {
    const { review, states } = newPull();
    const reviews = await Promise.all([..."aaabbb"].map((idempotencyKey) => review({ idempotencyKey })));
    expect(new Set(reviews.map(({ id }) => id)).size).toBe(2);
    expect(states()).toEqual(["COMMENTED", "COMMENTED"]);
  });

  test("clears away an abandoned draft of Foldwork's, and never a person's own", async () => {
    const { pull, at, review, states } = newPull();
    github.loseReplyTo(CREATE);
    await expect(review({ idempotencyKey: "abandoned" })).rejects.toMatchObject({ code: "upstream_failed" });
    await review();
    pull.reviews.push({ ...pull.reviews[0], id: 1, state: "PENDING", body: "Mine.", user: { login: "reviewer" } });
    await expect(review({ connection: "person" })).rejects.toThrow("reviewer has a pending review");
    expect(states()).toEqual(["COMMENTED", "PENDING"]);
    expect((await pullRequests.reviews({ ...at, connection: "person" })).items).toHaveLength(1);
  });

  test("that GitHub refuses says why, and leaves nothing behind", async () => {
    const { review, states } = newPull("change", "foldwork[bot]");
    await expect(review({ verdict: "approve" })).rejects.toThrow("Can not approve your own pull request");
    await expect(review({ comments: [{ path: "a.txt", line: 50, body: "?" }] })).rejects.toMatchObject({
      code: "upstream_refused",
      message: expect.stringContaining("Line could not be resolved"),
      details: { status: 422, body: { errors: ["Line could not be resolved"] } },
    });
    await expect(review({ body: " " })).rejects.toMatchObject({ code: "invalid_request" });
    expect(states()).toEqual([]);
  });
});

describe("an error of GitHub's", () => {
  const list = (more = {}) => pullRequests.list({ ...inShop, ...more });
  const secondary = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";
  const spent = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Math.floor(Date.now() / 1000) + 7200) };

  test.each([
    [403, "API rate limit exceeded", spent, expect.closeTo(7_000_000, -6)],
    [429, "API rate limit exceeded", spent, expect.closeTo(7_000_000, -6)],
    [403, secondary, { "retry-after": "7" }, 7000],
    [403, secondary, {}, 60_000],
    [429, secondary, {}, 60_000],
  ])("tells how long to wait after %i %s %j", async (status, message, headers, retryAfterMs) => {
    for (const request of [/^GET .*pulls$/, /access_tokens$/]) {
      github.once(request, () => new Failure(status, message, undefined, headers));
      await expect(list()).rejects.toMatchObject({
        code: "upstream_failed",
        message: expect.stringMatching(/Try again in \d+ seconds/),
        details: { status, retryAfterMs },
      });
    }
  });

  test("says what to do", async () => {
    const failure = (more: object) => list(more).then(expect.unreachable, ({ code, message }) => `${code}: ${message}`);
    expect(await failure({ connection: "person", repository: "other/secret" })).toMatch(/^not_found.*has no access/);
    expect(await failure({ repository: "acme/absent" })).toMatch(/^upstream_refused.*access to acme\/absent/);
    world.addRepository("acme/now", { formerNames: ["acme/before"] });
    expect(await failure({ connection: "person", repository: "acme/before" })).toContain("moved to acme/now");
    github.once(/pulls$/, () => new Failure(502, "Server Error"));
    expect(await failure({})).toMatch(/^upstream_failed.*Try again/);
    github.once(/pulls$/, () => new Failure(200, "Welcome"));
    expect(await failure({})).toContain("does not answer as GitHub's API does");
    for (const [settings, advice] of [
      [{ ...person, credential: { key: "ghp_revoked" } }, "Authorize that connection again"],
      [{ ...app, credential: { ...app.credential, appId: 7 } }, "appId"],
      [{ ...app, credential: { ...app.credential, installationId: 7 } }, "installationId"],
      [github.app("acme", { contents: "read" }), "needs permission for pull_requests (read)"],
    ] as const) {
      await connections.set("faulty", settings);
      expect(await failure({ connection: "faulty" })).toContain(advice);
    }
    for (const repository of ["acme/..", "acme/shop/pulls", "acme/shop?x", "acme"])
      expect(await failure({ repository })).toMatch(/^invalid_request/);
  });

  test("holds no token, and nor does an answer", async () => {
    const { pull, at } = newPull();
    pull.fields.body = `It was ${person.credential.key}.`;
    expect((await pullRequests.get({ ...at, connection: "person" })).body).toBe("It was [secret credential].");
    github.once(/pulls$/, () => new Failure(400, `Bad ${[...world.tokens.keys()].at(-1)}`));
    const error = JSON.stringify(await list().catch((error) => error));
    expect(error).toContain("Bad [secret credential]");
    expect(error).not.toContain("ghs_");
  });
});

test("nothing is sent for a connection that is no code host, or that a policy or a role closes", async () => {
  const { at, pull } = newPull();
  await project.commit(roleFiles({ limited: { connections: ["github"] } }));
  const limited = (await tokenWith(stack, project, ["limited"])).client.pullRequests;
  await connections.set("plain", { ...app, kind: "http" });
  const tools = { "pullRequests.comment": "ask", "pullRequests.files": "deny" } as const;
  await connections.set("guarded", { ...app, toolPolicy: { tools } });
  github.requests.length = 0;
  await expect(pullRequests.get({ ...at, connection: "plain" })).rejects.toThrow("is no code host");
  await expect(limited.get({ ...at, connection: "person" })).rejects.toMatchObject({ code: "not_found" });
  await expect(pullRequests.files({ ...at, connection: "guarded" })).rejects.toThrow("policy denies");
  const asked = pullRequests.comment({ ...at, connection: "guarded", body: "May I?" });
  const ask = await vi.waitUntil(async () => (await connections.asks())[0], 30_000);
  expect(ask).toMatchObject({ action: "pullRequests.comment", args: { repository: "acme/shop", body: "May I?" } });
  expect(github.requests).toEqual([]);
  await connections.answer(ask.id, true);
  await asked;
  expect(pull.comments).toHaveLength(1);
});

test("a workflow reviews through host calls, and its step's retry publishes no second review", async () => {
  const { pull, states } = newPull();
  await project.deploy(`export const reviews = defineWorkflow(({ defineBoundary }) => ({
  connections: ["github"],
  steps: [defineBoundary({ retry: { maxAttempts: 2, backoff: { initial: "1ms" } }, run: async ({ input, now, runId }: BoundaryContext<any>): Promise<any> => {
    const { head } = await now.host.pullRequests.get(input);
    return now.host.pullRequests.review({ ...input, commitSha: head.commitSha, verdict: "approve", idempotencyKey: runId });
  } })],
}));`);
  github.loseReplyTo(/events$/);
  const input = { repository: "acme/shop", number: pull.number };
  expect(await project.run("reviews", input)).toMatchObject({ result: { state: "approved" } });
  expect(states()).toEqual(["APPROVED"]);
  const undeclared = await project.run("reviews", { ...input, connection: "person" });
  expect(undeclared.error?.message).toContain("There is no connection");
});

test("the commands read and review", async () => {
  const number = String(newPull().pull.number);
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  async function pr(...args: string[]) {
    const ended = await user.foldwork(["pr", ...args, "--repo", "acme/shop", "--project", projectId], { env });
    expect(ended).toMatchObject({ code: 0 });
    return ended.stdout;
  }
  const review = [
    "review",
    number,
    "Fine.",
    "--commit",
    commitSha,
    "--comments",
    '[{"path":"a.txt","line":2,"body":"Here."}]',
  ];
  expect(await pr(...review)).toBe(await pr(...review));
  expect(await pr("reviews", number)).toMatch(/commented at \w+\n {2}Fine\.\n.* on a\.txt:2\n {4}Here\.\n$/);
  await pr("comment", number, "@author Thanks.");
  expect(await pr("show", number)).toContain("  @author Thanks.");
  expect(await pr("diff", number)).toContain("renamed old.txt -> new.txt");
  expect(await pr("list", "--limit", "1")).toMatch(new RegExp(`TITLE\\n${number} +open +change +Count\\n$`));
});
