// The least that serves a tool with the same library: no caller, no check of the input, and nothing stored.
import { createMcpHandler, Server } from "@modelcontextprotocol/server";

function createServer(): Server {
  const server = new Server({ name: "bare", version: "1.0.0" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/call", ({ params }) => ({
    content: [{ type: "text", text: JSON.stringify(params.arguments) }],
    structuredContent: params.arguments,
  }));
  return server;
}

const handler = createMcpHandler(createServer);

// It parses the body as Foldwork does, which spares the library a copy of the request.
export default {
  fetch: async (request: Request): Promise<Response> => handler.fetch(request, { parsedBody: await request.json() }),
};
