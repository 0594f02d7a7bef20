// The socket that a daemon inherits, already listening, and the loopback port by which workerd reaches it.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { pipeline } from "node:stream";
import { LOOPBACK } from "../port.ts";

export interface DaemonListener {
  inherited: Server;
  port: number;
  close(): void;
}

async function listenOnAnyPort(server: Server): Promise<number> {
  await once(server.listen(0, LOOPBACK), "listening");
  return (server.address() as AddressInfo).port;
}

/** workerd talks straight to the daemon. */
export async function directListener(): Promise<DaemonListener> {
  const inherited = createServer();
  return { inherited, port: await listenOnAnyPort(inherited), close: () => inherited.close() };
}

/**
 * For a container with a network of its own. A TCP socket of the machine's could be turned round to connect to
 * loopback, by code that takes it from the daemon. A unix socket that listens cannot.
 */
export async function relayedListener(): Promise<DaemonListener> {
  const path = `\0foldwork-${randomUUID()}`;
  const inherited = createServer().listen(path);
  await once(inherited, "listening");
  // Either side's failure closes the other, which is how workerd learns of it.
  const relay = createServer({ noDelay: true }, (client) => pipeline(client, connect(path), client, () => {}));
  return { inherited, port: await listenOnAnyPort(relay), close: () => relay.close() };
}
