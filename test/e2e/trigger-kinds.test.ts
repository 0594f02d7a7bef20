import { spawnSync } from "node:child_process";
import { mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { EDITOR_TSCONFIG, refreshTriggerTypes, writeEditorTypes } from "../../cli/folder/editor-types.ts";
import { packagePath } from "../../cli/launcher/root.js";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { IMPORTS, newProject, oneStep, post, startStack, type TestProject, type TestStack } from "../support/stack.ts";
import { newUser } from "../support/user.ts";
import { folderWith } from "../support/user-folder.ts";

const OPERATOR_KINDS = `[
  defineTriggerKind({
    name: "form.submitted",
    description: "A form was sent */",
    payload: z.object({ user: z.string(), plan: z.enum(["free", "paid"]).default("free"), fields: hole("Fields") }),
    config: z.object({ title: z.string().min(2), color: z.string().default("red") }),
    output: z.object({ message: z.string().min(1) }),
  }),
  defineTriggerKind({ name: "user.joined", payload: z.object({ id: z.string() }), correlationKey: ({ id }) => id }),
]`;

const PROJECT_KINDS = `import { defineTrigger, trigger, type WebhookInput } from "foldwork/workflow";
export const shop = defineTrigger({ name: "shop", from: trigger("webhook", { name: "shop", where: { "payload.body.live": true } }) });
export const order = defineTrigger<WebhookInput<{ total: number }>>({
  name: "shop.order", from: trigger("shop"), where: { "payload.body.type": "order" },
});
export const paid = defineTrigger({ name: "paid", from: trigger("form.submitted", { title: "Paid" }), where: { plan: "paid" } });`;

const FORM = "{ user: string; fields: { age: number } }";
const MAIN =
  oneStep("age", 'return { message: "x".repeat(input.fields.age) };', {
    input: FORM,
    triggers: 'trigger("form.submitted", { title: "Age" })',
  }) +
  oneStep("vip", "return { message: input.fields.name };", {
    input: "{ fields: { name: string } }",
    triggers: 'trigger("paid")',
  }) +
  oneStep("welcome", 'return context.pause({ signal: "go" });', {
    input: "{ id: string }",
    triggers: 'trigger("user.joined")',
  }).replace("  steps:", 'cancelOn: [{ trigger: trigger("paid"), key: "user" }], steps:') +
  oneStep("large", "return input.payload.body.total;", {
    input: "WebhookInput<{ total: number }>",
    triggers: 'trigger("shop.order", { where: { "payload.body.total": [100, 200] } })',
  });

let stack: TestStack;
let project: TestProject;

beforeAll(async () => {
  const entry = readFileSync(packagePath("worker/index.ts"), "utf8")
    .replace(
      /^import .*/,
      'import { createFoldwork, defineTriggerKind, hole } from "foldwork/server"; import { z } from "zod";',
    )
    .replace("createFoldwork()", `createFoldwork({ triggerKinds: ${OPERATOR_KINDS} })`);
  using folder = mkdtempDisposableSync(join(tmpdir(), "foldwork-entry-"));
  writeFileSync(join(folder.path, "entry.ts"), entry);
  stack = await startStack({}, ["--worker", join(folder.path, "entry.ts")]);
  project = await newProject(stack);
  const roles = roleFiles({ firer: { permissions: ["automations:write"] } });
  await project.deploy(MAIN, { files: { ".work/triggers/kinds.ts": PROJECT_KINDS, ...roles } });
});
afterAll(() => stack.stop());

const fire = (name: string, payload: unknown, more = {}) =>
  project.client.triggerKinds.fire({ projectId: project.projectId, name, payload, ...more });
const WAIT = { waitMs: 60_000 };

test("a project's kind starts a run only where every filter on the way to its base matches", async () => {
  const url = await project.webhookUrl("shop");
  const runsOf = async (changes: object) =>
    (await post(url, JSON.stringify({ live: true, type: "order", total: 200, ...changes }))).body.runIds;
  expect((await project.ended((await runsOf({}))[0])).result).toBe(200);
  for (const changes of [{ live: false }, { type: "refund" }, { total: 5 }]) expect(await runsOf(changes)).toEqual([]);
});

test("firing waits for each run's output, applies where, and skips a workflow whose hole does not fit", async () => {
  expect(await fire("form.submitted", { user: "u", fields: { age: 2 } }, WAIT)).toMatchObject({
    runs: [{ workflowName: "age", status: "completed", output: { message: "xx" } }],
    skipped: [],
  });
  const paid = { user: "u", plan: "paid", fields: { name: "Ada" } };
  expect(await fire("form.submitted", paid, WAIT)).toMatchObject({
    runs: [{ workflowName: "vip", output: { message: "Ada" } }],
    skipped: [{ workflowName: "age", message: expect.stringContaining("input.fields.age") }],
  });
  expect(await fire("form.submitted", paid, { workflows: ["welcome"] })).toEqual({ runs: [], skipped: [] });
  expect((await fire("form.submitted", paid, { workflows: ["agee", "large"] })).skipped).toMatchObject([
    { workflowName: "agee", code: "not_found" },
    { workflowName: "large", code: "not_found" },
  ]);
  const [empty] = (await fire("form.submitted", { user: "u", fields: { age: 0 } }, WAIT)).runs;
  expect(empty).toEqual(
    expect.objectContaining({ error: { name: "InvalidOutput", message: expect.stringContaining("output.message") } }),
  );
  expect(await project.get(empty?.id ?? "")).toMatchObject({
    source: "operator",
    input: { plan: "free" },
    caller: { id: "form.submitted" },
  });
});

test("the wait ends at a run's first wait, and the kind gives the run a key by which another event cancels it", async () => {
  const { runs } = await fire("user.joined", { id: "u1" }, WAIT);
  expect(runs).toMatchObject([{ status: "waiting" }]);
  expect((await project.get(runs[0]?.id ?? "")).correlationKey).toBe("u1");
  expect((await fire("user.joined", { id: "u1" })).runs).toEqual([{ id: runs[0]?.id, workflowName: "welcome" }]);
  await fire("form.submitted", { user: "u1", plan: "paid", fields: {} });
  expect((await project.ended(runs[0]?.id ?? "")).status).toBe("canceled");
});

test("a repeat gives the same runs, and a bad event or caller starts none", async () => {
  const send = (age: number) =>
    fire("form.submitted", { user: "u", fields: { age } }, { ...WAIT, idempotencyKey: "k" });
  const first = await send(1);
  const before = (await project.list()).length;
  expect(await send(1)).toEqual(first);
  await expect(send(2)).rejects.toMatchObject({ code: "key_reused" });
  await expect(fire("form.submitted", { user: 1, fields: {} })).rejects.toThrow("payload.user");
  await expect(fire("shop", {})).rejects.toThrow("There are: form.submitted, user.joined");
  const { token } = await tokenWith(stack, project, ["firer"]);
  const events = `${stack.url}/api/projects/${project.projectId}/trigger-kinds/user.joined/events`;
  const body = JSON.stringify({ payload: { id: "u2" }, waitMs: 1 });
  expect((await post(events, body, { authorization: `Bearer ${token}` })).body.error.message).toContain("runs:read");
  expect(await project.list()).toHaveLength(before);
});

test("the operator reads each binding's config and holes, and an editor gets the types", async () => {
  const kinds = await project.client.triggerKinds.get({ projectId: project.projectId });
  expect(kinds.operator[0]?.bindings).toMatchObject([
    { workflowName: "age", config: { title: "Age", color: "red" }, holes: { Fields: { required: ["age"] } } },
    { workflowName: "vip", config: { title: "Paid" }, holes: { Fields: { required: ["name"] } } },
  ]);
  const wrong = oneStep("wrong", "return 1;", {
    input: "WebhookInput<{ total: string }>",
    triggers: 'trigger("shop.order")',
  });
  const root = folderWith({
    ".work/tsconfig.json": JSON.stringify(EDITOR_TSCONFIG),
    ".work/triggers/kinds.ts": PROJECT_KINDS,
    ".work/workflows/main.ts": IMPORTS + MAIN,
    ".work/workflows/wrong.ts": IMPORTS + wrong,
  });
  writeEditorTypes(root);
  refreshTriggerTypes(root, kinds);
  const { stdout } = spawnSync(packagePath("node_modules/.bin/tsc"), ["-p", ".work", "--skipLibCheck", "false"], {
    cwd: root,
    encoding: "utf8",
  });
  expect(stdout.match(/^\S+(?=\(\d+,\d+\): error)/gm), stdout).toEqual([".work/workflows/wrong.ts"]);
});

test("a deploy checks the result's type, and then the config and the holes", async () => {
  const other = await newProject(stack);
  const bound = (name: string, input: string, title: string, result = '{ message: "a" }') =>
    oneStep(name, `return ${result};`, { input, triggers: `trigger("form.submitted", { title: "${title}" })` });
  await expect(other.deploy(bound("a", FORM, "Age", "1") + bound("b", "{ user: number }", "Age"))).rejects.toThrow(
    /does not return what the form.submitted trigger asks for.*\n.*Step 1 cannot take what the form.submitted trigger gives/,
  );
  await expect(
    other.deploy(bound("a", FORM, "A") + bound("b", "{ fields: any }", "Age") + bound("c", "any", "Age")),
  ).rejects.toThrow(
    /main.ts:3: Workflow a: .*title.*\n.*Workflow b: .*Give input.fields a type.*\n.*Workflow c: .*leaves Fields/,
  );
});

test("the command line lists the kinds, and fires one", async () => {
  const user = newUser();
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const printed = async (...args: string[]) =>
    (await user.begin(["triggers", ...args, "--project", project.projectId], { env }).ended).stdout;
  expect(await printed()).toMatch(/user\.joined +the operator.*shop\.order +\.work\/triggers\/kinds\.ts/s);
  expect(await printed("fire", "form.submitted", '{"user":"u","fields":{"age":3}}', "--wait")).toMatch(
    /age +completed +\{"message":"xxx"\}/,
  );
  await user.leave();
});
