// A remote MCP server as a connection, with the official servers of both protocols.
import { McpServer as Server2025 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpServer } from "@modelcontextprotocol/server";
import { afterAll, describe, expect, inject, test } from "vitest";
import { z } from "zod";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import { connectionsOf } from "../support/connections.ts";
import { say, startCurrentServer, startOlderServer } from "../support/mcp-servers.ts";
import { newProject } from "../support/stack.ts";

const KEY = "mcp-server-key";
const project = await newProject(inject("stack"));
const owner = connectionsOf(project);

const TOOLS = {
  add: ({ n = 0 }) => ({ ...say("done"), structuredContent: { sum: n + 1 } }),
  echo: () => say(`Your key is ${KEY}`),
  fail: () => ({ ...say(`${KEY} is no good`), isError: true }),
  huge: () => say("x".repeat(VALUE_MAX_BYTES)),
  slow: () => new Promise<never>(() => {}),
};
const described = { description: "A tool", inputSchema: z.object({ n: z.number().optional() }) };

const current = await startCurrentServer(KEY, () => {
  const server = new McpServer({ name: "current", version: "1" });
  for (const [name, run] of Object.entries(TOOLS)) server.registerTool(name, described, run);
  return server;
});
const older = await startOlderServer(KEY, () => {
  const server = new Server2025({ name: "older", version: "1" });
  for (const [name, run] of Object.entries(TOOLS)) server.registerTool(name, described, run);
  return server;
});

afterAll(() => {
  current.stop();
  older.stop();
});

describe.each([
  ["current", current.url],
  ["older", older.url],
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
    expect(older.sessions.size).toBe(0);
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
