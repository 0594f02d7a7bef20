import { beforeAll, expect, inject, test, vi } from "vitest";
import { VALUE_MAX_DEPTH } from "../../core/limits.ts";
import { newMember } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, oneStep, post, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
let project: TestProject;

const fails = (name: string) => oneStep(name, 'throw new TypeError("broken " + "!".repeat(10_000));');
const onFailure = (name: string, config: string, body = "return input.id;", permissions = "[]") =>
  oneStep(name, body, { input: "FailedRun", triggers: `trigger("run.failed", ${config})` }).replace(
    "triggers:",
    `permissions: ${permissions}, triggers:`,
  );
const TYPE = 'import type { FailedRun } from "foldwork/workflow";\n';

beforeAll(async () => {
  // In one shard failures are handed over in order, so a later one shows that an earlier one started nothing.
  project = await newProject(stack, { shards: 1 });
  const source = [
    ...["fails", "marks", "stubborn", "shared"].map(fails),
    oneStep("parent", "return context.callWorkflow(fails, { input });"),
    onFailure("any", "{}"),
    onFailure("ofFails", '{ workflow: "fails", where: { error: { name: "TypeError" } } }'),
    onFailure("ping", '{ where: { workflowName: ["ping", "pong"] } }', 'throw new Error("too");'),
    onFailure("pong", '{ where: { workflowName: ["ping", "pong"] } }', 'throw new Error("too");'),
    onFailure(
      "retries",
      '{ workflow: "stubborn" }',
      "await context.now.host.runs.retry({ runId: input.id });",
      "['runs:write']",
    ),
    oneStep("pushed", 'throw new Error("refused");', { triggers: 'trigger("push", { branch: "notes/*" })' }),
    onFailure(
      "notes",
      '{ workflow: "pushed" }',
      'await context.now.host.commits.create({ message: "Note", branch: "notes/own", files: { id: input.id } });',
      "['program:write']",
    ),
    oneStep("hooked", 'throw new Error("again");', { triggers: 'trigger("webhook", { name: "in" })' }),
    onFailure(
      "replays",
      '{ workflow: "hooked" }',
      `const { items } = await context.now.host.deliveries.list({ limit: 1 });
      await context.now.host.deliveries.replay({ deliveryId: items[0]!.id });`,
      "['webhooks:write']",
    ),
    onFailure("mine", '{ workflow: "shared" }'),
  ];
  const files = roleFiles({
    reader: { workflows: ["mine"], permissions: ["runs:read"] },
    runner: { workflows: ["mine", "shared"] },
    enabler: { permissions: ["automations:write"] },
  });
  await project.deploy(TYPE + source.join("\n"), { files });
});

const inputsOf = async (workflow: string) =>
  (await project.list({ workflow })).map(({ input }) => input as Record<string, unknown>);

async function settle() {
  const { id } = await project.run("marks");
  await expect.poll(() => inputsOf("any")).toContainEqual(expect.objectContaining({ id }));
}

test("the input is the failed run, within bounds, and a child's failure counts only as its parent's", async () => {
  const small = await project.start("fails", { order: 1 }, { correlationKey: "key", waitMs: 60_000 });
  const large = await project.run("fails", "x".repeat(20_000));
  const deep = await project.run("fails", JSON.parse("[".repeat(VALUE_MAX_DEPTH) + "]".repeat(VALUE_MAX_DEPTH)));
  const parent = await project.run("parent", 1);
  await settle();
  const [ofDeep, ofLarge, ofSmall, ...others] = await inputsOf("ofFails");
  const { id, commitSha, createdAt, endedAt } = small;
  expect(ofSmall).toMatchObject({ id, commitSha, createdAt, endedAt, correlationKey: "key", input: { order: 1 } });
  expect(ofSmall).toMatchObject({ error: { name: "TypeError", message: expect.stringMatching(/^broken !{4089}…/) } });
  expect([ofLarge?.id, ofLarge?.input, ofDeep?.id, ofDeep?.input, others]).toEqual([
    large.id,
    undefined,
    deep.id,
    undefined,
    [],
  ]);
  expect(await project.list({ workflow: "any" })).toContainEqual(
    expect.objectContaining({ source: "run.failed", input: expect.objectContaining({ id: parent.id }) }),
  );
});

test("it never starts itself, and two do not start each other for ever", async () => {
  await project.run("ping", (await inputsOf("ofFails")).at(-1));
  await expect.poll(() => project.list({ workflow: "pong" })).toMatchObject([{ status: "failed" }]);
  await settle();
  expect(await project.list({ workflow: "ping" })).toMatchObject([{ source: "api" }]);
  expect(await project.list({ workflow: "pong" })).toHaveLength(1);
});

test("a workflow that retries what failed comes to an end", async () => {
  await project.run("stubborn");
  await expect.poll(() => project.list({ workflow: "stubborn", status: "failed" })).toHaveLength(11);
  await settle();
  expect((await inputsOf("retries")).map(({ retryCount }) => retryCount)).toEqual([9, 8, 7, 6, 5, 4, 3, 2, 1, 0]);
});

test("it cannot replay the delivery whose run failed, which would fail again", async () => {
  await post(await project.webhookUrl("in"), "{}");
  const { id } = await vi.waitUntil(async () => (await project.list({ workflow: "replays" })).at(-1), 60_000);
  expect((await project.ended(id)).error?.message).toContain("cannot replay");
  expect(await project.list({ workflow: "hooked" })).toHaveLength(1);
});

test("what it commits does not start the push trigger whose run failed", async () => {
  const { client, projectId } = project;
  const commitTo = (branch: string) => client.commits.create({ projectId, branch, message: "Add", files: { a: "1" } });
  await commitTo("notes/first");
  await expect.poll(() => project.list({ workflow: "notes" })).toMatchObject([{ status: "completed" }]);
  await commitTo("notes/last");
  const refs = async () => (await inputsOf("pushed")).map(({ ref }) => ref);
  await expect.poll(refs).toEqual(["refs/heads/notes/last", "refs/heads/notes/first"]);
});

test("enabling it for the project takes runs:read, and a member hears only of runs that the member may read", async () => {
  const { client, projectId } = project;
  const named = { projectId, workflowName: "mine" };
  await client.enablements.disable(named);
  const { digest } = await client.enablements.preview(named);
  const enabler = await tokenWith(stack, project, ["enabler"]);
  await expect(enabler.client.enablements.enable({ ...named, digest })).rejects.toThrow("the permission runs:read");

  async function enabledBy(role: string) {
    const member = await newMember(stack);
    await client.memberships.set({ projectId, memberId: member.id, roles: [role] });
    const { digest } = await member.client.ownEnablements.preview(named);
    await member.client.ownEnablements.enable({ ...named, digest });
    return member;
  }
  const [reader, runner] = await Promise.all([enabledBy("reader"), enabledBy("runner")]);
  await project.run("shared", "the owner's");
  await runner.client.runs.start({ projectId, workflowName: "shared", input: "the runner's", waitMs: 60_000 });
  await settle();
  const runs = await project.list({ workflow: "mine" });
  const heardBy = ({ id }: { id: string }) =>
    runs.filter(({ caller }) => caller.id === id).map(({ input }) => Object(input).input);
  expect(heardBy(reader)).toEqual(["the runner's", "the owner's"]);
  expect(heardBy(runner)).toEqual(["the runner's"]);
});

test("a deploy refuses a workflow's name that could never match", async () => {
  const source = TYPE + onFailure("typo", '{ workflow: "absent" }') + onFailure("own", '{ workflow: "own" }');
  await expect(project.deploy(source)).rejects.toThrow(/(?=.*no such workflow)(?=.*its own failure)/s);
});
