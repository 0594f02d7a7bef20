// The socket that a daemon inherits, already listening, and the loopback port by which workerd reaches it.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, createServer, type Server } from "node:net";
import { pipeline } from "node:stream";
import { listenOnLoopback } from "../port.ts";

export interface DaemonListener {
  inherited: Server;
  port: number;
  close(): void;
}

/** workerd talks straight to the daemon. */
export async function directListener(): Promise<DaemonListener> {
  const inherited = createServer();
  return { inherited, port: await listenOnLoopback(inherited, 0), close: () => inherited.close() };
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
  return { inherited, port: await listenOnLoopback(relay, 0), close: () => relay.close() };
}
