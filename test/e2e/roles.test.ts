// What a token or a member may do by its roles, and what it may hand on.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { createClient, paginate } from "../../sdk/client/index.ts";
import { chain, waitingOn } from "../support/chains.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { IMPORTS, newProject, oneStep, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
let project: TestProject;
let projectId: string;

const tool = (name: string) =>
  oneStep(name, "return context.caller;", { triggers: `trigger("tool", { description: "${name}" })` });
const holder = (roles: string[], grants = {}) => tokenWith(stack, project, roles, grants);
const FORBIDDEN = { code: "forbidden" };
const NOT_FOUND = { code: "not_found" };

beforeAll(async () => {
  project = await newProject(stack);
  projectId = project.projectId;
  const files = {
    ...roleFiles({
      customer: {
        workflows: ["who", "holds", "bursts", "asks", "calls"],
        documents: ["store/customers/{customer}/**"],
      },
      finance: {},
      seller: { connections: ["crm"] },
      watcher: { permissions: ["runs:read"] },
      developer: { permissions: ["program:write", "program:publish"] },
      admin: {
        permissions: ["program:write", "roles:write", "memberships:write"],
        workflows: "*",
        documents: ["store/customers/acme/**"],
      },
    }),
    ".work/roles/broken.json": '{"version": 1, "name": "Broken", "permissions": ["*"], }',
  };
  await project.deploy(
    tool("who") +
      tool("internal") +
      chain("holds", ["return pause({ signal: 'go' });"]) +
      chain("calls", ["return callWorkflow(holds, { input: null });"]) +
      chain("bursts", ["return input;"], "debounce: { period: '1h' }") +
      oneStep("asks", "return context.approval({ title: 'Pay?', approvers: input.approvers });"),
    { files },
  );
});

describe("a token", () => {
  test("runs the workflows of its roles, as itself, and knows of no others", async () => {
    const created = await project.client.tokens.create({
      projectId,
      name: "Acme",
      roles: ["customer"],
      grants: { customer: ["acme"] },
      externalUserId: "u-1",
    });
    const client = createClient({ ...stack, token: created.token });
    const { result } = await client.runs.start({
      projectId,
      workflowName: "who",
      input: { caller: "me" },
      waitMs: 60_000,
    });
    expect(result).toEqual({
      kind: "token",
      id: created.id,
      externalUserId: "u-1",
      roles: ["customer"],
      grants: { customer: ["acme"] },
    });
    expect((await client.tools.list({ projectId })).items.map(({ name }) => name)).toEqual(["who"]);
    for (const start of [
      (name: string) => client.runs.start({ projectId, workflowName: name }),
      (name: string) => client.tools.call({ projectId, name }),
    ]) {
      const [hidden, absent] = await Promise.all(
        ["internal", "absent"].map((name) => start(name).catch((error) => error.message.replace(name, ""))),
      );
      expect(hidden).toBe(absent);
    }
    expect((await client.projects.list()).items).toMatchObject([{ id: projectId }]);
    await expect(client.projects.get({ projectId: (await newProject(stack)).projectId })).rejects.toMatchObject(
      NOT_FOUND,
    );
    const listed = (await Array.fromAsync(paginate(project.client.tokens.list, { projectId }))).find(
      ({ id }) => id === created.id,
    );
    expect(listed).toMatchObject({ name: "Acme", lastUsedAt: expect.any(String) });
    expect(JSON.stringify(listed)).not.toContain(created.token);
  });

  test("expires, and so does one that it made", async () => {
    const expiresAt = new Date(Date.now() + 3000).toISOString();
    const { token } = await project.client.tokens.create({ projectId, name: "Brief", roles: ["admin"], expiresAt });
    const client = createClient({ ...stack, token });
    expect(await client.tokens.create({ projectId, name: "Heir", roles: [] })).toMatchObject({ expiresAt });
    await expect.poll(() => client.access.get({ projectId }).catch(({ code }) => code)).toBe("unauthenticated");
    expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(expiresAt));
  });

  test("follows its role's file on main, and a broken one grants nothing and breaks no other", async () => {
    const { items } = await project.client.roles.list({ projectId });
    expect(items).toContainEqual({ slug: "broken", problem: expect.stringContaining("not valid JSON") });
    await project.commit(roleFiles({ changing: {} }));
    const { client } = await holder(["broken", "watcher", "changing"]);
    const permissions = async () => (await client.access.get({ projectId })).permissions;
    const files = roleFiles({ changing: { permissions: ["secrets:read"] } });
    await project.client.commits.create({ projectId, branch: "draft", message: "Widen", files });
    expect(await permissions()).toEqual(["runs:read"]);
    await project.commit(files);
    expect(await permissions()).toEqual(["runs:read", "secrets:read"]);
    await project.commit({ ".work/roles/changing.json": null });
    expect(await permissions()).toEqual(["runs:read"]);
  });

  test("reaches no connection while one of its roles, which may limit tools, is broken", async () => {
    const reached = async (roles: string[]) =>
      (await (await holder(roles)).client.access.get({ projectId })).connections;
    expect([await reached(["seller"]), await reached(["seller", "broken"])]).toEqual([["crm"], []]);
  });

  test.each([
    [{ roles: ["costumer"] }, 'no role "costumer"'],
    [{ roles: ["customer"], grants: { customer: ["../acme"] } }, "grants.customer[0]: must be one part of a path"],
    [{ roles: [], expiresAt: "2020-01-01T00:00:00Z" }, "in the past"],
    [{ roles: [], externalUserId: "role:finance" }, "externalUserId"],
  ])("with %j is refused", async (fields, words) => {
    await expect(project.client.tokens.create({ projectId, name: "Bad", ...fields })).rejects.toThrow(words);
  });
});

describe("without runs:read", () => {
  test("a caller sees and cancels only its own runs, and signals none", async () => {
    const [one, other, watcher] = await Promise.all([holder(["customer"]), holder(["customer"]), holder(["watcher"])]);
    const { id: runId } = await one.client.runs.start({ projectId, workflowName: "holds" });
    expect((await one.client.runs.list({ projectId })).items).toMatchObject([{ id: runId }]);
    expect((await other.client.runs.list({ projectId })).items).toEqual([]);
    await expect(other.client.runs.get({ projectId, runId })).rejects.toMatchObject(NOT_FOUND);
    await expect(watcher.client.runs.cancel({ projectId, runId })).rejects.toMatchObject(FORBIDDEN);
    await expect(
      one.client.runs.signal({ projectId, workflowName: "holds", runId, signal: "go" }),
    ).rejects.toMatchObject(FORBIDDEN);
    expect(await one.client.runs.cancel({ projectId, runId })).toMatchObject({ status: "canceled" });
  });

  test("no key reaches another caller's run", async () => {
    const [one, other] = await Promise.all([holder(["customer"]), holder(["customer"])]);
    const both = async (start: { workflowName: string; idempotencyKey?: string }) =>
      [
        await one.client.runs.start({ projectId, ...start, input: 1 }),
        await other.client.runs.start({ projectId, ...start, input: 2 }),
      ] as const;
    for (const start of [{ workflowName: "holds", idempotencyKey: "same" }, { workflowName: "bursts" }]) {
      const [first, second] = await both(start);
      expect(second).toMatchObject({ input: 2, caller: { id: other.id } });
      expect(await project.get(first.id)).toMatchObject({ input: 1 });
    }
    const keyed = { projectId, workflowName: "holds", correlationKey: "order-1" };
    const { id } = await one.client.runs.start(keyed);
    for (const onConflict of ["ignore", "restart", "error"] as const) {
      const refusal = await other.client.runs.start({ ...keyed, onConflict }).catch((error) => error.toJSON());
      expect(refusal).toEqual({ code: "run_conflict", message: expect.not.stringContaining(id) });
    }
    expect(await one.client.runs.start(keyed)).toMatchObject({ id });
  });

  test("a caller cancels its run's child only by canceling the run", async () => {
    const { client } = await holder(["customer"]);
    const { id } = await client.runs.start({ projectId, workflowName: "calls" });
    await waitingOn(project, id);
    const runId = String((await project.get(id)).waits?.[0]?.childRunId);
    await expect(client.runs.cancel({ projectId, runId })).rejects.toMatchObject({
      ...FORBIDDEN,
      message: expect.stringContaining(id),
    });
    await client.runs.cancel({ projectId, runId: id });
    expect(await client.runs.get({ projectId, runId })).toMatchObject({ status: "canceled" });
  });

  test("each customer's burst is its own, however many there are and whoever else starts one", async () => {
    const own = await newProject(stack);
    await own.deploy(chain("bursts", ["return input;"], "debounce: { period: '1h' }"), {
      files: roleFiles({ customer: { workflows: "*" } }),
    });
    const customers = await Promise.all(Array.from({ length: 120 }, () => tokenWith(stack, own, ["customer"])));
    const startAll = () =>
      Promise.all(
        customers.map(
          async ({ client }) => (await client.runs.start({ projectId: own.projectId, workflowName: "bursts" })).id,
        ),
      );
    const runIds = await startAll();
    expect(await startAll()).toEqual(runIds);
    expect(new Set([...runIds, (await own.start("bursts")).id]).size).toBe(customers.length + 1);
  });

  test("an approver finds and answers its approval, sees nothing else of the run, and is audited", async () => {
    const [asker, approver] = await Promise.all([holder(["customer"]), holder(["finance"])]);
    const ask = async (input: object) => {
      const { id: runId } = await asker.client.runs.start({ projectId, workflowName: "asks", input });
      return { projectId, runId, pauseId: (await waitingOn(project, runId, 0)).pauseId, approved: true };
    };
    const [named, unnamed] = [await ask({ approvers: ["role:finance"], note: "private" }), await ask({})];
    for (const answer of [named, unnamed])
      await expect(asker.client.runs.approve(answer)).rejects.toMatchObject(FORBIDDEN);
    await expect(approver.client.runs.approve(unnamed)).rejects.toMatchObject(NOT_FOUND);
    expect((await approver.client.runs.approvals({ projectId })).items).toMatchObject([
      { runId: named.runId, title: "Pay?" },
    ]);
    expect(JSON.stringify(await approver.client.runs.approve(named))).not.toContain("private");
    expect((await project.ended(named.runId)).result).toMatchObject({ approved: true, by: approver.id });
    expect((await project.client.audit.ofProject({ projectId, action: "approval" })).items).toMatchObject([
      { action: "approval.approved", actor: { id: approver.id }, target: named.runId },
    ]);
  });
});

describe("nobody hands out more than they hold", () => {
  test("by a token", async () => {
    const { client } = await holder(["admin"]);
    const create = (roles: string[], grants = {}) => client.tokens.create({ projectId, name: "New", roles, grants });
    await create(["customer"], { customer: ["acme"] });
    await expect(create(["customer"], { customer: ["acme", "globex"] })).rejects.toThrow("store/customers/globex/**");
    await expect(create(["watcher"])).rejects.toThrow("runs:read");
    await expect(create(["broken"])).rejects.toThrow("is invalid");
  });

  test("by a role's file, which needs roles:write on any branch", async () => {
    const [developer, admin] = await Promise.all([holder(["developer"]), holder(["admin"])]);
    const commit = (
      { client }: typeof admin,
      files: Record<string, string | null | { base64: string }>,
      branch = "main",
    ) => client.commits.create({ projectId, message: "Change", files, branch });
    await commit(developer, { "notes.md": "hello" });
    for (const files of [
      roleFiles({ mine: {} }),
      { ".work/roles/watcher.json": null },
      { ".work/roles": null },
      { ".work": null },
    ] as Record<string, string | null>[]) {
      for (const branch of ["main", "side"])
        await expect(commit(developer, files, branch)).rejects.toThrow("roles:write");
    }
    await commit(admin, roleFiles({ narrow: { workflows: ["who"] } }));
    const [[path = "", wide = ""] = []] = Object.entries(roleFiles({ admin: { permissions: ["*"] } }));
    await expect(commit(admin, { [path]: wide })).rejects.toMatchObject(FORBIDDEN);
    await expect(commit(admin, { [path]: { base64: btoa(wide) } })).rejects.toMatchObject(FORBIDDEN);
    await expect(commit(admin, { "store/a": "x" })).rejects.toThrow("document store");
  });
});

test("the audit log has each change, by whom, and no secret's value", async () => {
  const own = await newProject(stack);
  const ids = { projectId: own.projectId };
  await own.deploy(tool("who"), { files: roleFiles({ keeper: { permissions: ["secrets:write"] } }) });
  const keeper = await tokenWith(stack, own, ["keeper"]);
  await keeper.client.secrets.set({ ...ids, name: "KEY", value: "hidden value" });
  await keeper.client.secrets.delete({ ...ids, name: "KEY" });
  await expect(keeper.client.secrets.delete({ ...ids, name: "KEY" })).rejects.toMatchObject(NOT_FOUND);
  await own.client.tokens.delete({ ...ids, tokenId: keeper.id });
  await own.client.enablements.disable({ ...ids, workflowName: "who" });
  const entries = (await Array.fromAsync(paginate(own.client.audit.ofProject, { ...ids, limit: 3 }))).reverse();
  expect(entries.map(({ action, actor }) => `${action}${actor.id === keeper.id ? " by keeper" : ""}`)).toEqual([
    "roles.changed",
    "deployment.created",
    "enablement.given",
    "token.created",
    "secret.set by keeper",
    "secret.deleted by keeper",
    "token.revoked",
    "enablement.ended",
  ]);
  expect(JSON.stringify(entries)).not.toMatch(new RegExp(`hidden value|${keeper.token}`));
});

test("the command line makes a token, works with it, and revokes it", async () => {
  const user = newUser();
  const as = (token: string, ...args: string[]) =>
    user.foldwork(args, { env: { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: token } });
  const owner = (...args: string[]) => as(stack.token, ...args, "--project", projectId);
  try {
    const token = (
      await owner(
        "tokens",
        "create",
        "Globex",
        "--role",
        "customer",
        "--grant",
        "customer=globex",
        "--expires-in",
        "1d",
      )
    ).stdout.trim();
    expect((await as(token, "access")).stdout).toContain("store/customers/globex/** (read)");
    const { id } = JSON.parse((await as(token, "run", "who")).stdout);
    expect((await owner("tokens")).stdout).toMatch(new RegExp(`${id} +Globex +customer +customer=globex`));
    expect((await owner("roles")).stdout).toMatch(/broken +invalid: It is not valid JSON/);
    await owner("tokens", "revoke", id);
    expect(await as(token, "access")).toMatchObject({ code: 1, stderr: expect.stringContaining("revoked") });
    expect((await owner("audit", "--limit", "1")).stdout).toMatch(new RegExp(`token.revoked +${id}`));
  } finally {
    await user.leave();
  }
});

test("a token that may only commit and publish deploys from the command line, and is shown no webhook's URL", async () => {
  const own = await newProject(stack);
  const hooked = (edition: number) =>
    oneStep("hooked", `return ${edition};`, { triggers: 'trigger("webhook", { name: "in" })' });
  const roles = roleFiles({ ci: { permissions: ["program:write", "program:publish"] } });
  await own.deploy(hooked(1), { files: roles });
  const { token } = await tokenWith(stack, own, ["ci"]);
  const user = newUser();
  onTestFinished(user.leave);
  for (const [path, text] of Object.entries({ ...roles, ".work/workflows/main.ts": IMPORTS + hooked(2) })) {
    mkdirSync(dirname(join(user.home, "app", path)), { recursive: true });
    writeFileSync(join(user.home, "app", path), text);
  }
  const deployed = await user.foldwork(["deploy", "app", "--force", "--project", own.projectId], {
    env: { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: token },
  });
  expect(deployed).toMatchObject({ code: 0, stderr: "", stdout: expect.not.stringContaining("/hooks/") });
  expect((await own.run("hooked")).result).toBe(2);
});

test("every start of a burst of large inputs is answered, though the next one deletes its input", async () => {
  const inputs = Array.from({ length: 30 }, (_, index) => String(index).padEnd(300_000, "x"));
  const runs = await Promise.all(inputs.map((input) => project.start("bursts", input)));
  expect(new Set(runs.map(({ id }) => id)).size).toBe(1);
  expect(runs.every(({ input }) => inputs.includes(input as string))).toBe(true);
});
