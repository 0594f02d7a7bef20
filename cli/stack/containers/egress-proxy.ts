// The way out of a container that has no network of its own. It resolves each name once, checks every address,
// and connects only to those, so a name cannot change its answer between the check and the connection.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { createServer, request as httpRequest, type IncomingMessage, type ServerResponse } from "node:http";
import { connect, type Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { urlToHttpOptions } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { whyNotPublic } from "../../../core/addresses.ts";
import { messageOf, Refusal, refuse } from "../../../core/errors.ts";
import { ownAddresses } from "../own-addresses.ts";

/** Further connections are closed at once, so that one container cannot use up the server's file descriptors. */
const CONNECTIONS_MAX_COUNT = 512;
const CONNECT_TIMEOUT_MS = 30_000;

export interface EgressPolicy {
  resolve(hostname: string): Promise<LookupAddress[]>;
  whyRefused(address: string): string | undefined;
}

export const PUBLIC_INTERNET: EgressPolicy = {
  resolve: (hostname) => lookup(hostname, { all: true }),
  whyRefused: (address) => whyNotPublic(address, ownAddresses()),
};

export interface EgressOptions {
  socketPath: string;
  policy: EgressPolicy;
  /** Its host and port are reachable whatever their address. */
  registry: URL | undefined;
  /** If given, all that is reachable besides the registry is what lies under this URL. */
  gateway: URL | undefined;
  /** What lies under it is reachable too. */
  installer?: URL;
  log(text: string): void;
}

interface Target {
  host: string;
  port: number;
}

function targetOf(url: URL): Target {
  return {
    host: urlToHttpOptions(url).hostname ?? "",
    port: Number(url.port || (url.protocol === "https:" ? 443 : 80)),
  };
}

function parseTarget(text: string): URL {
  const url = URL.parse(text);
  if (url?.protocol === "http:") return url;
  return refuse("invalid_request", "This is a proxy. Send CONNECT HOST:PORT, or a request for a whole http:// URL.");
}

/** A tunnel's URL has no path, so no tunnel leads to the gateway, where it would reach the whole server. */
async function dial(url: URL, options: EgressOptions, signal: AbortSignal): Promise<Socket> {
  const { policy, registry, gateway, installer } = options;
  const { host, port } = targetOf(url);
  const isRegistry = registry && isDeepStrictEqual(targetOf(registry), { host, port });
  const isExempt = isRegistry || [gateway, installer].some((open) => open && url.href.startsWith(open.href));
  // Before the name is resolved, since a look-up can carry data out too.
  if (gateway && !isExempt) {
    refuse("forbidden", `An agent's sandbox may reach only the gateway and the package registry, and not ${url.host}.`);
  }
  const addresses = await policy.resolve(host);
  if (!isExempt) {
    for (const { address } of addresses) {
      const reason = policy.whyRefused(address);
      if (reason) refuse("forbidden", `${host} is at ${reason}, and this sandbox may reach only the public internet.`);
    }
  }
  const socket = connect({
    host,
    port,
    signal,
    noDelay: true,
    allowHalfOpen: true,
    autoSelectFamily: true,
    lookup: (_hostname, _options, found) => process.nextTick(found, null, addresses),
  });
  const timer = setTimeout(() => socket.destroy(new Error(`${host} did not answer in time.`)), CONNECT_TIMEOUT_MS);
  await once(socket, "connect").finally(() => clearTimeout(timer));
  return socket;
}

function untilClosed(client: Duplex | ServerResponse): AbortSignal {
  const controller = new AbortController();
  client.once("close", () => controller.abort());
  return controller.signal;
}

/** The reason is also the status text, since that is all that most clients show of a failed CONNECT. */
function explain(error: unknown, { log }: EgressOptions): { status: number; reason: string } {
  const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/[^ -~]/g, " ");
  if (!(error instanceof Refusal)) return { status: 502, reason };
  log(`Refused a connection: ${reason}`);
  return { status: error.code === "forbidden" ? 403 : 400, reason };
}

async function tunnel(request: IncomingMessage, client: Duplex, head: Buffer, options: EgressOptions): Promise<void> {
  client.on("error", () => client.destroy());
  try {
    const upstream = await dial(new URL(parseTarget(`http://${request.url}`).origin), options, untilClosed(client));
    client.write("HTTP/1.1 200 Connection established\r\n\r\n");
    upstream.write(head);
    upstream.on("error", () => client.destroy());
    client.pipe(upstream).pipe(client);
  } catch (error) {
    const { status, reason } = explain(error, options);
    client.end(`HTTP/1.1 ${status} ${reason}\r\nconnection: close\r\n\r\n${reason}\n`, () => client.destroy());
  }
}

async function forward(request: IncomingMessage, response: ServerResponse, options: EgressOptions): Promise<void> {
  try {
    const url = parseTarget(request.url ?? "");
    const socket = await dial(url, options, untilClosed(response));
    const { "proxy-connection": _connection, "proxy-authorization": _authorization, ...headers } = request.headers;
    const upstream = httpRequest({
      createConnection: () => socket,
      method: request.method,
      path: url.pathname + url.search,
      headers: { ...headers, host: url.host, connection: "close" },
    });
    request.pipe(upstream);
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      upstream.on("response", resolve).on("error", reject);
      upstream.on("close", () => reject(new Error(`${url.host} closed the connection without an answer.`)));
    });
    response.writeHead(answer.statusCode ?? 502, answer.rawHeaders);
    pipeline(answer, response, () => socket.destroy());
  } catch (error) {
    const { status, reason } = explain(error, options);
    response.writeHead(status, reason, { connection: "close" }).end(`${reason}\n`);
  }
}

/** Serves HTTP and CONNECT on a unix socket, until the function that it gives is called. */
export async function startEgressProxy(options: EgressOptions): Promise<() => Promise<void>> {
  const clients = new Set<Socket>();
  const server = createServer({ requestTimeout: 0 }, (request, response) => forward(request, response, options));
  server.maxConnections = CONNECTIONS_MAX_COUNT;
  server.on("connect", (request, client, head) => tunnel(request, client, head, options));
  server.on("connection", (client) => {
    clients.add(client);
    client.once("close", () => clients.delete(client));
  });
  await once(server.listen(options.socketPath), "listening");
  server.on("error", (error) => options.log(`The egress proxy could not accept a connection: ${error.message}`));
  return async () => {
    // The server's own closeAllConnections() leaves out tunnels.
    for (const client of clients) client.destroy();
    await once(server.close(), "close");
  };
}
