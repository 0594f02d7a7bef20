import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { createClient } from "../../sdk/client/index.ts";
import { chain } from "../support/chains.ts";
import { newGitUser } from "../support/git.ts";
import { newMember, newOrganization } from "../support/members.ts";
import { newRemote } from "../support/remote.ts";
import { roleFiles } from "../support/roles.ts";
import { newProject, oneStep } from "../support/stack.ts";

const stack = inject("stack");
const user = newGitUser();
let remote: Awaited<ReturnType<typeof newRemote>>;

const onPush = (name: string, config: string, body = "return input;") =>
  oneStep(name, body, { input: "PushInput", triggers: `trigger("push", ${config})` });

beforeAll(async () => {
  remote = await newRemote(stack);
  const commitBack = `return context.host.commits.create({ message: "Note", branch: "loop/a", files: { seen: String(input.after) } });`;
  const source = [
    'import type { PushInput } from "foldwork/workflow";',
    onPush("any", "{}"),
    onPush("onMain", '{ branch: "main" }'),
    onPush("onTeam", '{ branch: "team/*" }'),
    onPush("echo", '{ branch: "loop/*" }', commitBack).replace(
      "triggers:",
      "permissions: ['program:write'], triggers:",
    ),
  ];
  const files = roleFiles({
    reader: { workflows: ["onTeam"], permissions: ["program:read"] },
    runner: { workflows: ["onTeam"] },
  });
  await remote.project.deploy(source.join("\n"), { files });
});
afterAll(() => user.leave());

const inputsOf = async (workflow: string) =>
  (await remote.project.list({ workflow })).map(({ input }) => input as Record<string, unknown>);

const commitTo = async (branch: string) => {
  const { client, projectId } = remote.project;
  return (await client.commits.create({ projectId, branch, message: "Change", files: { [branch]: "1" } })).sha;
};

test("each branch or tag that moves starts the workflows that ask for it, and a refused push starts none", async () => {
  const git = await user.clone(remote.url);
  const before = await git("rev-parse", "HEAD");
  const after = await git.commit({ a: "1" });
  await git("push", "origin", "main", "main:refs/heads/mainly", "main:refs/tags/v1");
  expect((await git.attempt("push", "--force", "origin", `${before}:main`)).code).toBe(1);
  await git("push", "origin", ":mainly");
  const last = await commitTo("last");

  const { id: actor } = await remote.project.client.members.me({});
  const ofMain = { ref: "refs/heads/main", before, after, actor };
  await expect.poll(() => inputsOf("any")).toContainEqual({ ref: "refs/heads/last", before: null, after: last, actor });
  const inputs = await inputsOf("any");
  expect(inputs).toHaveLength(5);
  expect(inputs).toEqual(
    expect.arrayContaining([
      ofMain,
      { ref: "refs/heads/mainly", before: null, after, actor },
      { ref: "refs/heads/mainly", before: after, after: null, actor },
      { ref: "refs/tags/v1", before: null, after, actor },
    ]),
  );
  expect(await remote.project.list({ workflow: "onMain" })).toMatchObject([
    { source: "push", caller: { kind: "trigger", id: "push" }, input: ofMain },
  ]);
});

test("what a push's own run commits starts no further run", async () => {
  await commitTo("loop/a");
  await expect.poll(() => remote.project.list({ workflow: "echo" })).toMatchObject([{ status: "completed" }]);
  const after = await commitTo("after");
  await expect.poll(() => inputsOf("any")).toContainEqual(expect.objectContaining({ after }));
  const { client, projectId } = remote.project;
  expect((await client.history.log({ projectId, ref: "loop/a" })).items[0]?.message).toContain("Note");
  expect(await inputsOf("echo")).toHaveLength(1);
});

test("a member's own enablement hears of pushes only if the member may read the repository", async () => {
  const { client, projectId } = remote.project;
  const ids: string[] = [];
  for (const role of ["reader", "runner"]) {
    const member = await newMember(stack);
    await client.memberships.set({ projectId, memberId: member.id, roles: [role] });
    const { digest } = await member.client.ownEnablements.preview({ projectId, workflowName: "onTeam" });
    await member.client.ownEnablements.enable({ projectId, workflowName: "onTeam", digest });
    ids.push(member.id);
  }
  await commitTo("team/a");
  const after = await commitTo("end");
  await expect.poll(() => inputsOf("any")).toContainEqual(expect.objectContaining({ after }));
  const runs = await remote.project.list({ workflow: "onTeam" });
  expect(runs.map(({ caller }) => caller.id).sort()).toEqual([ids[0], "push"]);
});

test("starts that are over the limit wait in order, and a later push still ends the run that is in their way", async () => {
  const organization = await newOrganization(stack);
  const project = await newProject(organization, { shards: 1 });
  const { client, projectId } = project;
  await project.deploy(
    chain("build", ["return input.ref;"], 'triggers: [trigger("push", { branch: "work/*" })]') +
      chain("review", ["return pause();"], 'cancelOn: [{ trigger: trigger("push", {}), key: "ref" }]'),
  );
  const { id } = await project.start("review", null, { correlationKey: "refs/heads/last" });
  const { policies } = createClient(stack);
  await policies.set({ organizationId: organization.id, maxActiveRuns: 0 });
  // More than one call takes.
  const branches = Array.from({ length: 22 }, (_, index) => `work/${index}`);
  const commit = (branch: string) => client.commits.create({ projectId, branch, message: "Change", files: { a: "1" } });
  for (const branch of [...branches, "last"]) await commit(branch);
  await expect.poll(() => project.get(id)).toMatchObject({ status: "canceled" });
  expect(await project.list({ workflow: "build" })).toEqual([]);

  await policies.set({ organizationId: organization.id });
  await commit("work/after");
  const refs = async () => (await project.list({ workflow: "build" })).map(({ input }) => Object(input).ref).reverse();
  await expect.poll(refs).toEqual([...branches, "work/after"].map((branch) => `refs/heads/${branch}`));
});
