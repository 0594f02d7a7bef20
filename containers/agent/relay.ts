// The sandbox's door to the gateway, on loopback. It swaps its own key for the live attempt's grant, so a harness
// that stays warm needs no new token, and no grant is ever in a file or in a command's environment.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";

export interface Relay {
  url: string;
  key: string;
  /** Undefined between attempts. */
  grant: string | undefined;
}

function keyOf({ headers }: IncomingMessage): string {
  const [scheme, value = ""] = headers.authorization?.split(" ") ?? [];
  if (scheme === "Basic") return Buffer.from(value, "base64").toString().replace(/^.*?:/, "");
  return value || String(headers["x-api-key"]);
}

function refuse(response: ServerResponse, status: number, code: string, message: string): void {
  const headers = { "content-type": "application/json", "www-authenticate": 'Basic realm="Foldwork"' };
  response.writeHead(status, headers).end(JSON.stringify({ error: { type: code, code, message } }));
}

/** Without NO_PROXY: the server may be on the machine's loopback, which is not the sandbox's. */
export function proxyAgent(): http.Agent {
  return new http.Agent({ proxyEnv: { HTTP_PROXY: process.env.HTTP_PROXY } });
}

export async function startRelay(gatewayUrl: string): Promise<Relay> {
  const key = randomBytes(32).toString("hex");
  const agent = proxyAgent();
  const server = http.createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    const given = Buffer.from(keyOf(request));
    if (given.length !== key.length || !timingSafeEqual(given, Buffer.from(key))) {
      return refuse(response, 401, "unauthenticated", "This is not the relay's key.");
    }
    if (!relay.grant) return refuse(response, 403, "forbidden", "The gateway can be reached only during a turn.");
    if (!request.url?.startsWith("/")) return refuse(response, 400, "invalid_request", "The relay is not a proxy.");
    const { host: _host, connection: _connection, "x-api-key": _key, ...headers } = request.headers;
    const upstream = http.request(gatewayUrl + request.url, {
      agent,
      method: request.method,
      headers: { ...headers, authorization: `Bearer ${relay.grant}` },
    });
    upstream.on("response", (answer) => {
      const { connection: _upstreams, ...answered } = answer.headers;
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, answered), () => {});
    });
    upstream.on("error", (error) => {
      if (!response.headersSent) refuse(response, 502, "unavailable", `The gateway did not answer: ${error.message}`);
    });
    response.on("close", () => upstream.destroy());
    request.pipe(upstream);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const relay: Relay = { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, key, grant: undefined };
  return relay;
}
