// A remote MCP server as a connection, with the official servers of both protocols.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer as Server2025 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { afterAll, describe, expect, inject, test } from "vitest";
import { z } from "zod";
import { listenOnLoopback } from "../../cli/stack/port.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import { connectionsOf } from "../support/connections.ts";
import { startService } from "../support/service.ts";
import { newProject } from "../support/stack.ts";

const KEY = "mcp-server-key";
const project = await newProject(inject("stack"));
const owner = connectionsOf(project);
const say = (text: string) => ({ content: [{ type: "text" as const, text }] });

const TOOLS = {
  add: ({ n = 0 }) => ({ ...say("done"), structuredContent: { sum: n + 1 } }),
  echo: () => say(`Your key is ${KEY}`),
  fail: () => ({ ...say(`${KEY} is no good`), isError: true }),
  huge: () => say("x".repeat(VALUE_MAX_BYTES)),
  slow: () => new Promise<never>(() => {}),
};
const described = { description: "A tool", inputSchema: z.object({ n: z.number().optional() }) };

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "current", version: "1" });
  for (const [name, run] of Object.entries(TOOLS)) server.registerTool(name, described, run);
  return server;
});
const current = await startService(async ({ method, path, headers, body }, response) => {
  if (headers.authorization !== `Bearer ${KEY}`) return void response.writeHead(401).end("Who are you?");
  const init = { method, headers: headers as Record<string, string>, body: body || undefined };
  const answer = await handler.fetch(new Request(current.url + path, init));
  response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
});

const sessions = new Map<string, StreamableHTTPServerTransport>();
const older = createServer(async (request, response) => {
  if (request.headers.authorization !== `Bearer ${KEY}`) return void response.writeHead(401).end("Who are you?");
  const known = sessions.get(String(request.headers["mcp-session-id"]));
  if (known) return known.handleRequest(request, response);
  const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => void sessions.set(id, transport),
    onsessionclosed: (id) => void sessions.delete(id),
  });
  const server = new Server2025({ name: "older", version: "1" });
  for (const [name, run] of Object.entries(TOOLS)) server.registerTool(name, described, run);
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
const olderUrl = `http://127.0.0.1:${await listenOnLoopback(older, 0)}`;

afterAll(() => {
  current.stop();
  older.close();
  older.closeAllConnections();
});

describe.each([
  ["current", current.url],
  ["older", olderUrl],
])("a server of the %s protocol", (alias, url) => {
  test("has its tools as operations, under the tool policy", async () => {
    await owner.set(alias, {
      kind: "mcp",
      baseUrl: `${url}/mcp`,
      auth: { type: "bearer" },
      credential: { key: KEY },
      toolPolicy: { tools: { drop: "deny" } },
    });
    const { items } = await project.client.connections.actions({ projectId: project.projectId, alias });
    expect(items.map(({ name }) => name)).toEqual(Object.keys(TOOLS));
    expect(items[0]).toMatchObject({ verdict: "allow", inputSchema: { properties: { n: { type: "number" } } } });
    expect(await owner.call(alias, "add", { n: 2 })).toEqual({ sum: 3 });
    expect(await owner.call(alias, "echo")).toBe("Your key is [secret credential]");
    await expect(owner.call(alias, "drop")).rejects.toMatchObject({ code: "forbidden" });
    expect(sessions.size).toBe(0);
  });

  test("fails with the cause", async () => {
    await expect(owner.call(alias, "fail")).rejects.toThrow("[secret credential] is no good");
    await expect(owner.call(alias, "unknown")).rejects.toMatchObject({ code: "upstream_refused" });
    await expect(owner.call(alias, "huge")).rejects.toMatchObject({ code: "too_large" });
    await owner.set(`${alias}/quick`, { timeoutMs: 500, credential: { key: KEY } });
    await expect(owner.call(`${alias}/quick`, "slow")).rejects.toThrow("did not answer in time");
    await owner.set(`${alias}/wrong`, { credential: { key: "another-key" } });
    await expect(owner.call(`${alias}/wrong`, "add")).rejects.toMatchObject({
      code: "upstream_refused",
      details: { status: 401 },
    });
  });
});
