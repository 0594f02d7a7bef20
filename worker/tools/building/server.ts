// /mcp: the operations themselves, so that a member's own coding agent can build a project.
import { ResourceNotFoundError, Server } from "@modelcontextprotocol/server";
import { cut } from "../../../core/json.ts";
import type { RequestBody } from "../../http/body.ts";
import { VERSION } from "../../http/openapi.ts";
import type { RequestContext } from "../../http/route.ts";
import { authenticateMcp } from "../../oauth/resource.ts";
import type { Call } from "../../operations/invoke.ts";
import { listBuiltIn, runBuiltIn } from "../built-in.ts";
import { answering, exchange, refuseUnknownTool, toolErrorOf } from "../protocol.ts";
import { GUIDE, INSTRUCTIONS } from "./guide.ts";
import { builderOf } from "./reach.ts";
import { BUILDING_TOOLS } from "./tools.ts";

const GUIDE_RESOURCE = { uri: "foldwork://guide/workflows.md", mimeType: "text/markdown" };

function createServer(call: Call): Server {
  const server = new Server(
    { name: "foldwork", title: "Foldwork", version: VERSION },
    { capabilities: { tools: {}, resources: {} }, instructions: INSTRUCTIONS },
  );
  server.setRequestHandler(
    "tools/list",
    answering(async () => ({ tools: listBuiltIn(BUILDING_TOOLS, (await builderOf(call)).holds) })),
  );
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: given } }, context) => {
    const tool = Object.hasOwn(BUILDING_TOOLS, name) ? BUILDING_TOOLS[name] : undefined;
    if (!tool) refuseUnknownTool(`There is no tool "${cut(name, 100)}". find_operations searches the operations.`);
    try {
      return await runBuiltIn(tool, given, call, context);
    } catch (error) {
      return toolErrorOf(error);
    }
  });
  server.setRequestHandler("resources/list", () => ({
    resources: [{ ...GUIDE_RESOURCE, name: "guide", description: "How to write workflows" }],
  }));
  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [] }));
  server.setRequestHandler("resources/read", ({ params: { uri } }) => {
    if (uri !== GUIDE_RESOURCE.uri) throw new ResourceNotFoundError(uri);
    return { contents: [{ ...GUIDE_RESOURCE, text: GUIDE }] };
  });
  return server;
}

export async function serveBuilding({ req, env }: RequestContext, body: RequestBody): Promise<Response> {
  const call = { env, credential: await authenticateMcp(env, req.raw, undefined) };
  return exchange(req.raw, body, () => createServer(call));
}
