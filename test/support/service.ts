// An outside API on loopback, which keeps what it was sent.
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { listenOnLoopback } from "../../cli/stack/port.ts";

export interface Received {
  method: string;
  /** As it came, with the query. */
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/** By default it answers with the request. */
export async function startService(
  serve: (request: Received, response: ServerResponse) => unknown = (request, response) =>
    sendJson(response, 200, request),
) {
  const received: Received[] = [];
  const server = createServer({ keepAliveTimeout: 0 }, async (incoming, response) => {
    const { method = "", url: path = "", headers } = incoming;
    const request = { method, path, headers, body: await text(incoming) };
    received.push(request);
    await serve(request, response);
  });
  let connectionCount = 0;
  server.on("connection", () => connectionCount++);
  const url = `http://127.0.0.1:${await listenOnLoopback(server, 0)}`;
  return {
    url,
    received,
    connectionCount: () => connectionCount,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
export type Service = Awaited<ReturnType<typeof startService>>;
