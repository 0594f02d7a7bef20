// A project's MCP server: workflows as tools, documents as resources and skills as prompts, each within the caller's roles.

import { Server, type Tool } from "@modelcontextprotocol/server";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { BuiltInToolName } from "../../core/mcp.ts";
import { type ToolView, tools } from "../../core/operations/triggers.ts";
import type { Routing } from "../../core/routing.ts";
import { admit, holds } from "../access/authorize.ts";
import type { Principal } from "../access/principal.ts";
import type { RequestBody } from "../http/body.ts";
import { VERSION } from "../http/openapi.ts";
import type { RequestContext } from "../http/route.ts";
import { authenticateMcp } from "../oauth/resource.ts";
import { type Call, invoke } from "../operations/invoke.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { askAgent, stopAgent, waitForAgent, withAgentsNamed } from "./agents.ts";
import { annotationsOf, type BuiltInTool, listBuiltIn, runBuiltIn } from "./built-in.ts";
import {
  completePath,
  listDocuments,
  listResources,
  readDocument,
  readResource,
  searchDocuments,
  templateOfDocuments,
} from "./documents.ts";
import { answering, exchange, toolErrorOf } from "./protocol.ts";
import { callTool, cancelRun, waitForRun } from "./runs.ts";

const BUILT_IN: Record<BuiltInToolName, BuiltInTool> = {
  wait_for_run: waitForRun,
  cancel_run: cancelRun,
  ask_agent: askAgent,
  wait_for_agent: waitForAgent,
  stop_agent: stopAgent,
  search_documents: searchDocuments,
  list_documents: listDocuments,
  read_document: readDocument,
};

const CAPABILITIES = { tools: {}, resources: {}, prompts: {}, completions: {} };

const loadPrompts = (): Promise<typeof import("./prompts.ts")> => import("./prompts.ts");

function toolOf({ name, title, description, inputSchema, outputSchema, ...hints }: ToolView): Tool {
  const annotations = annotationsOf(title, hints);
  return { name, title, description, inputSchema: inputSchema as Tool["inputSchema"], outputSchema, annotations };
}

function serveTools(server: Server, call: Call, principal: Principal): void {
  server.setRequestHandler(
    "tools/list",
    answering(async ({ params: { cursor } = {} }) => {
      const page = await invoke(tools.list, call, () => ({ limit: PAGE_MAX_ITEMS, cursor }));
      const builtIn = listBuiltIn(
        BUILT_IN,
        (need) => !cursor && (need === "workflow" ? page.items.length > 0 : holds(need, principal)),
      );
      const own = await Promise.all(builtIn.map((tool) => withAgentsNamed(tool, call)));
      return { tools: [...page.items.map(toolOf), ...own], nextCursor: page.nextCursor ?? undefined };
    }),
  );
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: given } }, context) => {
    const tool = Object.hasOwn(BUILT_IN, name) ? BUILT_IN[name as BuiltInToolName] : undefined;
    try {
      return await (tool && holds(tool.need, principal)
        ? runBuiltIn(tool, given, call, context)
        : callTool(call, context, name, given));
    } catch (error) {
      return toolErrorOf(error);
    }
  });
}

function serveDocuments(server: Server, call: Call, principal: Principal): void {
  server.setRequestHandler(
    "resources/list",
    answering(({ params }) => listResources(call, params?.cursor)),
  );
  server.setRequestHandler(
    "resources/templates/list",
    answering(async () => ({
      resourceTemplates: holds("documents:read", principal) ? [await templateOfDocuments(call)] : [],
    })),
  );
  server.setRequestHandler(
    "resources/read",
    answering(({ params }) => readResource(call, params.uri)),
  );
  server.setRequestHandler(
    "completion/complete",
    answering(async ({ params: { ref, argument } }) => ({
      completion: ref.type === "ref/resource" ? await completePath(call, argument.value) : { values: [] },
    })),
  );
  server.setRequestHandler(
    "prompts/list",
    answering(async ({ params }) => (await loadPrompts()).listPrompts(call, params?.cursor)),
  );
  server.setRequestHandler(
    "prompts/get",
    answering(async ({ params }) => (await loadPrompts()).getPrompt(call, params.name, params.arguments)),
  );
}

function serverOf({ name, mcp }: Routing): Server {
  return new Server(
    { name: "foldwork", title: name, version: VERSION },
    { capabilities: CAPABILITIES, instructions: mcp?.instructions },
  );
}

export async function serveMcp({ req, env }: RequestContext, body: RequestBody): Promise<Response> {
  const projectId = req.param("projectId") ?? "";
  const call = { env, credential: await authenticateMcp(env, req.raw, projectId), projectId };
  const project = await ProjectHandle.open(env, projectId);
  const principal = admit("project", await call.credential(project), projectId);
  return exchange(req.raw, body, async (method) => {
    // A shard checks the routing of a tool's call, which so needs no trip to the project.
    const isToolCall = method === "tools/call";
    const server = serverOf(isToolCall ? project.routing : await project.freshRouting());
    serveTools(server, call, principal);
    if (!isToolCall) serveDocuments(server, call, principal);
    return server;
  });
}
