import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as Client2025 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as Transport2025 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { newProject, oneStep, post, type TestProject } from "../support/stack.ts";

let project: TestProject;

const tool = (name: string, input: string, body: string, more = "") =>
  oneStep(name, body, { input, triggers: `trigger("tool", { description: "About ${name}", ${more} })` });

beforeAll(async () => {
  project = await newProject(inject("stack"));
  await project.deploy(`
    interface Order {
      /** The number on the receipt. */
      id: string;
      speed?: "slow" | "fast";
    }
    interface Tree { children: Tree[] }
    ${tool("findOrder", "Order", "return { id: input.id, caller: context.caller.kind };", 'name: "find_order", readOnly: true')}
    ${tool("double", "number", "return input * 2;")}
    ${tool("branches", "Tree", "return input.children.length;")}
    ${tool("either", "string | { a: number }", "return typeof input;")}
    ${tool("maybe", "{ a: number; toString?: string } | undefined", "return input?.a ?? 0;")}
    ${tool("ping", "void", 'return "pong";')}
    ${tool("refuse", "{}", 'throw new FatalError("The order has shipped.");')}
    ${oneStep("internal", "")}`);
});

const clientInfo = { name: "test", version: "1.0.0" };
const withToken = (token: string) => ({ requestInit: { headers: { authorization: `Bearer ${token}` } } });

describe.each([
  {
    protocol: "2026-07-28",
    async open(url: URL, token: string) {
      const client = new Client(clientInfo, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
      await client.connect(new StreamableHTTPClientTransport(url, withToken(token)));
      return client;
    },
  },
  {
    protocol: "2025",
    async open(url: URL, token: string) {
      const client = new Client2025(clientInfo);
      await client.connect(new Transport2025(url, withToken(token)));
      return client;
    },
  },
])("a client of protocol $protocol", ({ open }) => {
  async function connect(token = inject("stack").token) {
    const client = await open(new URL(project.mcpUrl), token);
    onTestFinished(() => client.close());
    return client;
  }

  test("sees the tools, with schemas from their types", async () => {
    const { tools } = await (await connect()).listTools();
    expect(tools.map(({ name }) => name)).toEqual([
      "branches",
      "double",
      "either",
      "find_order",
      "maybe",
      "ping",
      "refuse",
    ]);
    expect(tools[3]).toMatchObject({
      description: "About findOrder",
      annotations: { readOnlyHint: true },
      inputSchema: {
        type: "object",
        required: ["id"],
        properties: {
          id: { type: "string", description: "The number on the receipt." },
          speed: { enum: expect.arrayContaining(["slow", "fast"]) },
        },
      },
    });
    expect(tools[1]?.inputSchema).toMatchObject({ properties: { input: { type: "number" } }, required: ["input"] });
  });

  test("calls a tool, which is a durable run", async () => {
    const client = await connect();
    const result = await client.callTool({ name: "find_order", arguments: { id: "A-1" } });
    expect(result.structuredContent).toEqual({ id: "A-1", caller: "member" });
    const runId = String(result._meta?.["foldwork/runId"]);
    expect(await project.get(runId)).toMatchObject({ status: "completed", source: "tool", input: { id: "A-1" } });
    expect((await client.callTool({ name: "double", arguments: { input: 21 } })).content).toEqual([
      { type: "text", text: "42" },
    ]);
    expect(await client.callTool({ name: "branches", arguments: { children: [{ children: [] }] } })).toMatchObject({
      content: [{ text: "1" }],
    });
    for (const [name, args, text] of [
      ["either", { input: "a" }, "string"],
      ["maybe", {}, "0"],
      ["maybe", { a: 1 }, "1"],
    ] as const) {
      expect(await client.callTool({ name, arguments: args })).toMatchObject({ content: [{ text }] });
    }
    expect(await client.callTool({ name: "ping" })).toMatchObject({ content: [{ text: "pong" }] });
  });

  test("is told what went wrong in words that a model can act on", async () => {
    const client = await connect();
    const failure = (words: string) => ({ isError: true, content: [{ text: expect.stringContaining(words) }] });
    expect(await client.callTool({ name: "find_order", arguments: { id: 1 } })).toMatchObject(failure("input.id"));
    expect(await client.callTool({ name: "refuse", arguments: {} })).toMatchObject(failure("The order has shipped."));
    await expect(client.callTool({ name: "internal" })).rejects.toThrow('no enabled tool "internal"');
  });

  test("cannot connect with a wrong token, or with another organization's", async () => {
    const { token } = await project.client.organizations.create({ name: "Other" });
    await expect(connect("fw_wrong")).rejects.toThrow();
    await expect(connect(token)).rejects.toThrow();
    const call = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" });
    expect((await post(project.mcpUrl, call)).status).toBe(401);
    expect((await post(project.mcpUrl, call, withToken(token).requestInit.headers)).status).toBe(404);
  });
});
