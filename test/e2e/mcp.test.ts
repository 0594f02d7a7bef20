import { beforeAll, describe, expect, inject, test, vi } from "vitest";
import { connectMcp, expectPortable, PNG, PROTOCOLS, toolError } from "../support/mcp.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, oneStep, post, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
const SECRET = "hunter2-hunter2";

let project: TestProject;

const tool = (name: string, input: string, body: string, more = "") =>
  oneStep(name, body, { input, triggers: `trigger("tool", { description: "About ${name}", ${more} })` });

const ROLES = { customer: { workflows: ["ship", "gate"] }, leaving: { workflows: ["gate", "double"] }, idle: {} };

beforeAll(async () => {
  project = await newProject(stack);
  await project.setSecret("KEY", SECRET);
  await project.deploy(
    `import { toolContent } from "foldwork/workflow";
    const secrets = defineSecrets({ KEY: {} });
    interface Order {
      /** The number on the receipt. */
      id: string;
      speed?: "slow" | "fast";
    }
    interface Tree { children: Tree[] }
    ${tool("findOrder", "Order", "return { id: input.id, caller: context.caller.kind };", 'name: "find_order", title: "Find an order", readOnly: true')}
    ${tool("double", "number", "return input * 2;", "destructive: false, idempotent: true, openWorld: false")}
    ${tool("branches", "Tree", "return input;")}
    ${tool("either", "string | { a: number }", "return input;")}
    ${tool("shape", "{ side: number } | { radius: number }", "return input;")}
    ${tool("maybe", "{ a: number; toString?: string } | undefined", "return input?.a ?? 0;")}
    ${tool("odd", '{ "ids[]": [string, ...number[]]; more?: object }', 'return input["ids[]"];')}
    ${tool("untyped", "any", "return input.value;")}
    ${tool("ping", "void", 'return "pong";')}
    ${tool("refuse", "{}", 'throw new FatalError("The order has shipped.");')}
    ${tool("leak", "{}", 'throw new TypeError("Refused " + secrets.KEY + ": " + new Error("inner").stack);')}
    ${tool("lie", "{}", "return JSON.parse('{\"total\": null}') as { total: number };")}
    ${tool("chart", "{ data: string }", 'return { total: 2, ...toolContent("Sales", { type: "image", data: Buffer.from(input.data, "base64"), mimeType: "image/png" }) };')}
    ${oneStep("internal", "")}
    export const ship = defineWorkflow(({ defineBoundary }) => ({
      triggers: [trigger("tool", { description: "Ship" })],
      steps: [
        defineBoundary({ run: ({ approval }) => approval({ title: "Ship it?" }) }),
        defineBoundary({ run: ({ input }: BoundaryContext<{ approved: boolean }>) => ({ shipped: input.approved }) }),
      ],
    }));
    export const gate = defineWorkflow(({ defineBoundary }) => ({
      triggers: [trigger("tool", { description: "Gate" })],
      concurrency: { key: "key" },
      steps: [
        /** @displayname Hold on */
        defineBoundary({ run: ({ pause }: BoundaryContext<{ key: string }>) => pause({ signal: "go" }) }),
        defineBoundary({ run: () => "through" }),
      ],
    }));`,
    { files: roleFiles(ROLES) },
  );
  await project.run("double", 1);
});

const open = (correlationKey: string) =>
  project.client.runs.signal({ projectId: project.projectId, workflowName: "gate", correlationKey, signal: "go" });

describe.each(PROTOCOLS)("a client of protocol %s", (protocol) => {
  const connect = (token = stack.token) => connectMcp(project.mcpUrl, token, protocol);
  const connectAs = async (role: string) => connect((await tokenWith(stack, project, [role])).token);

  test("sees the tools, with annotations, and with schemas that strict clients take", async () => {
    const { tools } = await connect();
    expect(tools.find_order).toMatchObject({
      title: "Find an order",
      description: "About findOrder",
      annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: true },
      inputSchema: {
        required: ["id"],
        properties: {
          id: { type: "string", description: "The number on the receipt." },
          speed: { enum: expect.arrayContaining(["slow", "fast"]) },
        },
      },
      outputSchema: { type: "object", properties: { id: { type: "string" } } },
    });
    expect(tools.double).toMatchObject({
      annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false },
      inputSchema: { properties: { input: { type: "number" } }, required: ["input"] },
      outputSchema: { properties: { result: { type: "number" } } },
    });
    expect(tools.ping.annotations).toMatchObject({ destructiveHint: true, idempotentHint: false });
    expect(tools.internal).toBeUndefined();
    for (const listed of Object.values(tools)) expectPortable(listed);
  });

  test("sees only what its roles allow, built-in tools too", async () => {
    const customer = await connectAs("customer");
    expect(customer.names).toEqual(["gate", "ship", "wait_for_run", "cancel_run"]);
    for (const name of ["double", "search_documents", "constructor"])
      await expect(customer.call(name)).rejects.toThrow(`no enabled tool "${name}"`);
    expect((await connectAs("idle")).names).toEqual([]);
  });

  test("calls a tool, which is a durable run, and what is no object is wrapped", async () => {
    const { call } = await connect();
    const result = await call("find_order", { id: "A-1" });
    expect(result.structuredContent).toEqual({ id: "A-1", caller: "member" });
    const run = await project.get(result._meta["foldwork/runId"]);
    expect(run).toMatchObject({ status: "completed", source: "tool", input: { id: "A-1" } });
    for (const [name, args, text, structuredContent] of [
      ["double", { input: 21 }, "42", { result: 42 }],
      ["branches", { children: [{ children: [] }] }, '{"children":[{"children":[]}]}', { children: [{}] }],
      ["either", { input: "a" }, "a", { result: "a" }],
      ["either", { input: { a: 1 } }, '{"a":1}', { result: { a: 1 } }],
      ["shape", { input: { side: 1 } }, '{"side":1}', { result: { side: 1 } }],
      ["maybe", {}, "0", { result: 0 }],
      ["maybe", { a: 1 }, "1", { result: 1 }],
      ["odd", { input: { "ids[]": ["a", 1] } }, '["a",1]', { result: ["a", 1] }],
      ["untyped", { value: [1] }, "[1]", { result: [1] }],
      ["untyped", { value: { a: 1 } }, '{"a":1}', { a: 1 }],
      ["ping", undefined, "pong", { result: "pong" }],
    ] as const)
      expect(await call(name, args)).toMatchObject({ content: [{ text }], structuredContent });
  });

  test("gets content in place of JSON", async () => {
    const { call, tools } = await connect();
    expect(tools.chart.outputSchema).toBeUndefined();
    expect((await call("chart", { data: PNG })).content).toEqual([
      { type: "text", text: "Sales" },
      { type: "image", data: PNG, mimeType: "image/png" },
      { type: "text", text: '{"total":2}' },
    ]);
    for (const block of [
      { type: "image" },
      { type: "resource", resource: { uri: "notes.txt", text: "" } },
      { type: "resource_link", uri: "/report", name: "Report" },
    ])
      expect(await call("untyped", { value: { toolContent: [block] } })).toMatchObject(
        toolError("block 1 is not valid"),
      );
  });

  test("is told what went wrong in words that a model can act on, with no stack or secret", async () => {
    const { call } = await connect();
    expect(await call("find_order", { id: 1 })).toMatchObject(toolError("input.id"));
    expect(await call("wait_for_run", {})).toMatchObject(toolError("arguments.runId"));
    expect(await call("refuse", {})).toMatchObject(toolError("The order has shipped."));
    expect(await call("lie", {})).toMatchObject(toolError("completed and its effects stand, but its result"));
    const leak = await call("leak", {});
    expect(leak).toMatchObject(toolError("TypeError: Refused"));
    expect(JSON.stringify(leak)).not.toMatch(new RegExp(`${SECRET}|main\\.ts`));
  });

  test("is sent progress until the result", async () => {
    const key = `progress ${protocol}`;
    const seen: { progress: number; message: string }[] = [];
    const result = (await connect()).call("gate", { key }, (progress) => seen.push(progress));
    const waits = () => seen.filter(({ message }) => message === "Step 1 of 2 (Hold on), waiting for an outside event");
    await expect.poll(() => waits().length).toBeGreaterThan(1);
    await open(key);
    expect((await result).structuredContent).toEqual({ result: "through" });
    expect(seen.map(({ progress }) => progress)).toEqual(seen.map((_, index) => index + 1));
  });

  test("gets a handle that fits the output schema, which only it can wait on or cancel", async () => {
    const [own, other] = await Promise.all([connectAs("customer"), connectAs("customer")]);
    const pending = await own.call("ship");
    expect(pending.isError).toBeFalsy();
    expect(pending.content[0].text).toMatch(/approve "Ship it\?".*wait_for_run/);
    const { runId } = pending.structuredContent.pendingRun;
    for (const name of ["wait_for_run", "cancel_run"])
      expect(await other.call(name, { runId })).toMatchObject(toolError("has no run"));
    expect((await own.call("wait_for_run", { runId, seconds: 0.2 })).structuredContent).toMatchObject({
      pendingRun: { runId, status: "waiting" },
    });
    const waiting = own.call("wait_for_run", { runId });
    const pauseId = String((await project.get(runId)).waits?.[0]?.id);
    await project.client.runs.approve({ projectId: project.projectId, runId, pauseId, approved: true });
    expect((await waiting).structuredContent).toEqual({ shipped: true });

    const second = { runId: (await own.call("ship")).structuredContent.pendingRun.runId };
    expect((await own.call("cancel_run", second)).structuredContent).toEqual({ ...second, status: "canceled" });
    expect(await own.call("wait_for_run", second)).toMatchObject(toolError("was canceled"));
  });

  test("cannot connect with a wrong token, or with another organization's", async () => {
    const { token } = await project.client.organizations.create({ name: "Other" });
    await expect(connect("fw_wrong")).rejects.toThrow();
    await expect(connect(token)).rejects.toThrow();
  });
});

test.each([
  [
    "its token",
    "revoked",
    (tokenId: string) => project.client.tokens.delete({ projectId: project.projectId, tokenId }),
  ],
  ["the workflow", "has no run", () => project.commit(roleFiles({ leaving: { workflows: ["double"] } }))],
])("a caller who loses %s while it waits gets no result", async (key, words, lose) => {
  const { id, token } = await tokenWith(stack, project, ["leaving"]);
  const onProgress = vi.fn();
  const result = (await connectMcp(project.mcpUrl, token)).call("gate", { key }, onProgress);
  await vi.waitUntil(() => onProgress.mock.calls.length > 0, 60_000);
  await lose(id);
  await open(key);
  expect(await result).toMatchObject(toolError(words));
});

test("both URLs work with a slash at the end", async () => {
  expect((await connectMcp(`${project.mcpUrl}/`, stack.token)).names).toContain("ping");
  expect((await connectMcp(`${stack.url}/mcp/`, stack.token)).names).toContain("deploy");
});

test("a body that is not JSON gets the protocol's own error", async () => {
  const headers = { authorization: `Bearer ${stack.token}`, "content-type": "application/json" };
  expect(await post(project.mcpUrl, "{", headers)).toMatchObject({ status: 400, body: { error: { code: -32700 } } });
});
