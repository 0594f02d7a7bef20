// The sandbox's door to the gateway, on loopback. It swaps its own key for the live attempt's grant, so a harness
// that stays warm needs no new token, and no grant is ever in a file or in a command's environment.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { CHECKPOINT_TOOLS } from "../../core/agents/tools.ts";
import { messageOf } from "../../core/errors.ts";

export interface Relay {
  url: string;
  key: string;
  /** Undefined between attempts. */
  grant: string | undefined;
  /** For the tools that work on the last checkpoint. */
  checkpoint?: () => Promise<void>;
}

function keyOf({ headers }: IncomingMessage): string {
  const [scheme, value = ""] = headers.authorization?.split(" ") ?? [];
  if (scheme === "Basic") return Buffer.from(value, "base64").toString().replace(/^.*?:/, "");
  return value || String(headers["x-api-key"]);
}

/** A mere mention of one costs no more than a needless checkpoint. */
const needsCheckpoint = (body: Buffer): boolean =>
  Object.values(CHECKPOINT_TOOLS).some((name) => body.includes(`"${name}"`));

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
  const server = http.createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, async (request, response) => {
    const given = Buffer.from(keyOf(request));
    if (given.length !== key.length || !timingSafeEqual(given, Buffer.from(key))) {
      return refuse(response, 401, "unauthenticated", "This is not the relay's key.");
    }
    if (!relay.grant) return refuse(response, 403, "forbidden", "The gateway can be reached only during a turn.");
    if (!request.url?.startsWith("/")) return refuse(response, 400, "invalid_request", "The relay is not a proxy.");
    const { grant } = relay;
    let body: Buffer | undefined;
    try {
      if (request.url === "/mcp") body = await buffer(request);
      if (body && needsCheckpoint(body)) await relay.checkpoint?.();
    } catch (error) {
      return refuse(response, 409, "wrong_state", `Your files could not be saved. ${messageOf(error)}`);
    }
    if (response.destroyed) return;
    const { host: _host, connection: _connection, "x-api-key": _key, ...headers } = request.headers;
    const upstream = http.request(gatewayUrl + request.url, {
      agent,
      method: request.method,
      headers: { ...headers, authorization: `Bearer ${grant}` },
    });
    upstream.on("response", (answer) => {
      const { connection: _upstreams, ...answered } = answer.headers;
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, answered), () => {});
    });
    upstream.on("error", (error) => {
      if (!response.headersSent) refuse(response, 502, "unavailable", `The gateway did not answer: ${error.message}`);
    });
    response.on("close", () => upstream.destroy());
    if (body) upstream.end(body);
    else request.pipe(upstream);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const relay: Relay = { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, key, grant: undefined };
  return relay;
}
