// What a customer's call of a one-step tool, a durable run, adds to a bare MCP server on workerd.

import assert from "node:assert/strict";
import { compare } from "./access.ts";
import { startBareWorker } from "./bare-worker.ts";
import { post, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";

const CURRENT = "2026-07-28";

function callerOf(url: string, protocol: string, authorization: string): (id: number) => Promise<void> {
  const isCurrent = protocol === CURRENT;
  const headers = {
    authorization,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": protocol,
    ...(isCurrent && { "mcp-method": "tools/call", "mcp-name": "echo" }),
  };
  const _meta = isCurrent
    ? { "io.modelcontextprotocol/protocolVersion": protocol, "io.modelcontextprotocol/clientCapabilities": {} }
    : undefined;
  return async (id) => {
    const params = { name: "echo", arguments: { rows: [{ id, name: "row" }] }, _meta };
    const answer = await post(url, JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params }), headers);
    assert(answer.includes(`"structuredContent":${JSON.stringify(params.arguments)}`), answer);
  };
}

export async function tools({ client, projectId, mcpUrl, run }: BenchProject): Promise<void> {
  const role = JSON.stringify({ version: 1, name: "Caller", workflows: ["echo"] });
  await client.commits.create({ projectId, message: "Add a role", files: { ".work/roles/caller.json": role } });
  // High enough never to refuse, so that the calls are still counted.
  const limits = { perMinute: 1_000_000 };
  const { token } = await client.tokens.create({ projectId, name: "Caller", roles: ["caller"], limits });
  await run("echo", { rows: [] });
  await using bare = await startBareWorker("bench/bare-mcp-server.ts");
  for (const protocol of [CURRENT, "2025-11-25"]) {
    const [bareMs = 0, ownMs = 0] = await compare(100, {
      [`Call of a bare MCP server, protocol ${protocol}`]: callerOf(bare.url, protocol, `Bearer ${token}`),
      "The same of a one-step tool, with a token": callerOf(mcpUrl, protocol, `Bearer ${token}`),
    });
    report("Added by Foldwork", ownMs - bareMs, "ms");
  }
}
