// A project's tools over MCP's Streamable HTTP, statelessly, for clients of both the current protocol and the 2025 one.
import {
  type CallToolResult,
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type Tool,
} from "@modelcontextprotocol/server";
import { cut } from "../../core/json.ts";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import { projects } from "../../core/operations/projects.ts";
import { hasEnded, type RunView } from "../../core/operations/runs.ts";
import { type ToolView, tools } from "../../core/operations/triggers.ts";
import type { RequestBody } from "../http/body.ts";
import { VERSION } from "../http/openapi.ts";
import { errorBodyOf, type RequestContext } from "../http/route.ts";
import { authenticateMcp } from "../oauth/resource.ts";
import { type Call, invoke } from "../operations/invoke.ts";

/** Under the minute after which the official clients give up on a request. */
const CALL_WAIT_MS = 55_000;
const ERROR_MAX_CHARACTERS = 4000;

function toolOf({ name, title, description, readOnly, inputSchema }: ToolView): Tool {
  return {
    name,
    title,
    description,
    inputSchema: inputSchema as Tool["inputSchema"],
    annotations: { readOnlyHint: readOnly },
  };
}

function failure(text: string): CallToolResult {
  return { content: [{ type: "text", text }], isError: true };
}

function resultOf({ id, status, result, error }: RunView): CallToolResult {
  if (!hasEnded(status)) {
    return failure(`The run ${id} has not finished yet, and goes on. Calling the tool again would start another.`);
  }
  if (error) return failure(`${error.name}: ${cut(error.message, ERROR_MAX_CHARACTERS)} (run ${id} ${status})`);
  const isObject = typeof result === "object" && result !== null && !Array.isArray(result);
  return {
    content: [{ type: "text", text: typeof result === "string" ? result : JSON.stringify(result) }],
    ...(isObject && { structuredContent: result as Record<string, unknown> }),
    _meta: { "foldwork/runId": id },
  };
}

function createServer(context: Call, title: string): Server {
  const server = new Server({ name: "foldwork", title, version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", async ({ params }) => {
    const page = await invoke(tools.list, context, () => ({
      limit: PAGE_MAX_ITEMS,
      cursor: params?.cursor,
    }));
    return { tools: page.items.map(toolOf), nextCursor: page.nextCursor ?? undefined };
  });
  server.setRequestHandler("tools/call", async ({ params }) => {
    try {
      const call = { name: params.name, arguments: params.arguments, waitMs: CALL_WAIT_MS };
      return resultOf(await invoke(tools.call, context, () => call));
    } catch (error) {
      // The protocol wants an unknown tool as its own error, and the rest as a result that a model can read.
      const { code, message } = errorBodyOf(error);
      if (code === "not_found") throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
      return failure(message);
    }
  });
  return server;
}

export async function serveMcp({ req, env }: RequestContext, body: RequestBody): Promise<Response> {
  const projectId = req.param("projectId") ?? "";
  const context = { env, credential: await authenticateMcp(env, req.raw, projectId), projectId };
  const { name } = await invoke(projects.get, context, () => ({}));
  const parsedBody = req.method === "POST" ? ((await body.json()) ?? null) : undefined;
  return createMcpHandler(() => createServer(context, name)).fetch(req.raw, { parsedBody });
}
