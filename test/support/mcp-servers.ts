// The official MCP servers of both protocols, on loopback.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import type { McpServer as Server2025 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, type McpServer } from "@modelcontextprotocol/server";
import { listenOnLoopback } from "../../cli/stack/port.ts";
import { startService } from "./service.ts";

export const say = (text: string) => ({ content: [{ type: "text" as const, text }] });

export function startCurrentServer(key: string | undefined, newServer: () => McpServer) {
  const handler = createMcpHandler(newServer);
  return startService(async ({ method, path, headers, body }, response) => {
    if (key && headers.authorization !== `Bearer ${key}`) return void response.writeHead(401).end("Who are you?");
    const init = { method, headers: headers as Record<string, string>, body: body || undefined };
    const answer = await handler.fetch(new Request(`http://${headers.host}${path}`, init));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
}

export async function startOlderServer(key: string, newServer: () => Server2025) {
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${key}`) return void response.writeHead(401).end("Who are you?");
    const known = sessions.get(String(request.headers["mcp-session-id"]));
    if (known) return known.handleRequest(request, response);
    const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await newServer().connect(transport);
    await transport.handleRequest(request, response);
  });
  return {
    url: `http://127.0.0.1:${await listenOnLoopback(server, 0)}`,
    sessions,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
