// /gateway/mcp: Foldwork's own tools and the agent's connectors, for every harness.
import {
  type CallToolRequest,
  type CallToolResult,
  Server,
  type ServerContext,
  type Tool,
} from "@modelcontextprotocol/server";
import { CALL_ID_META, IS_REPEAT_META } from "../../../core/agents/tools.ts";
import { cut } from "../../../core/json.ts";
import type { RequestBody } from "../../http/body.ts";
import { VERSION } from "../../http/openapi.ts";
import type { RequestContext } from "../../http/route.ts";
import { LONG_WAIT_MS } from "../../operations/invoke.ts";
import { failure } from "../../tools/answers.ts";
import { answering, exchange, progressOf, refuseUnknownTool, toolErrorOf } from "../../tools/protocol.ts";
import { type Admitted, admitGrant } from "../admit.ts";
import { askFor, digestOf } from "./ask.ts";
import { contextOf } from "./context.ts";
import { SOURCES } from "./sources.ts";
import type { AgentContext, AgentTool, ToolCall, ToolSource } from "./tool.ts";

/** Clients that time a call start again at each. */
const HEARTBEAT_MS = 5000;

async function toolsOf(source: ToolSource, context: AgentContext): Promise<AgentTool[]> {
  return (await source(context)).filter(({ isReadOnly }) => isReadOnly || !context.admission.agent.isReadOnly);
}

async function listTools(context: AgentContext): Promise<{ tools: Tool[] }> {
  const all = await Promise.all(SOURCES.map((source) => toolsOf(source, context)));
  const tools = new Map<string, Tool>();
  for (const { name, description, inputSchema, isReadOnly: readOnlyHint } of all.flat()) {
    const tool = { name, description, inputSchema: inputSchema as Tool["inputSchema"], annotations: { readOnlyHint } };
    if (!tools.has(name)) tools.set(name, tool);
  }
  return { tools: [...tools.values()] };
}

async function findTool(context: AgentContext, name: string): Promise<AgentTool> {
  for (const source of SOURCES) {
    const tool = (await toolsOf(source, context)).find((one) => one.name === name);
    if (tool) return tool;
  }
  refuseUnknownTool(`This agent has no tool "${cut(name, 100)}" in this turn.`);
}

async function callTool(
  context: AgentContext,
  { name, arguments: given = {}, _meta = {} }: CallToolRequest["params"],
  request: ServerContext,
): Promise<CallToolResult> {
  const tool = await findTool(context, name);
  const callDigest = digestOf([name, given]);
  if (_meta[IS_REPEAT_META] && !tool.isReadOnly && !tool.isIdempotent && !(await context.session.isHeld(callDigest)))
    return failure("The server restarted during this call, which may have taken effect. Check before you repeat it.");
  const { sessionId, attemptId } = context.admission;
  const call: ToolCall = {
    ...context,
    tool: name,
    request,
    signal: request.mcpReq.signal,
    idempotencyKey: digestOf([sessionId, attemptId, callDigest, _meta[CALL_ID_META] ?? crypto.randomUUID()]),
    ask: (ask, needs = [], options = {}) => askFor(call, callDigest, ask, needs, options),
  };
  return tool.call(given, call);
}

function serverOf(context: AgentContext): Server {
  const server = new Server({ name: "foldwork", title: "Foldwork", version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler(
    "tools/list",
    answering(() => listTools(context)),
  );
  server.setRequestHandler("tools/call", ({ params }, request) => {
    const notify = progressOf(request);
    const heartbeat = setInterval(() => notify?.(`${params.name} is under way`), HEARTBEAT_MS);
    return callTool(context, params, request)
      .catch(toolErrorOf)
      .finally(() => clearInterval(heartbeat));
  });
  return server;
}

export async function serveTools({ req, env }: RequestContext, body: RequestBody): Promise<Response> {
  const [beganAtMs, admitted] = [Date.now(), await admitGrant(env, req.raw)];
  // A body can be sent as slowly as its sender likes.
  const admit = async (): Promise<Admitted> =>
    Date.now() - beganAtMs > LONG_WAIT_MS ? admitGrant(env, req.raw) : admitted;
  // A stream carries comments while it is quiet, which keep proxies from closing it.
  return exchange(req.raw, body, async () => serverOf(contextOf(env, await admit())), { responseMode: "sse" });
}
