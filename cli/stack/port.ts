import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";

export const LOOPBACK = "127.0.0.1";

export async function listenOnLoopback(server: Server, port: number): Promise<number> {
  await once(server.listen(port, LOOPBACK), "listening");
  return (server.address() as AddressInfo).port;
}

export function portInUse(port: number): Error {
  return new Error(`Port ${port} is in use. Stop what is using it, or choose another with --port.`);
}

/** Holds a port until its server can take it, since the Worker must be told its own URL first. 0 picks a free one. */
export async function reservePort(wanted: number): Promise<{ port: number; release(): void }> {
  const server = createServer((socket) => socket.destroy());
  const port = await listenOnLoopback(server, wanted).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "EADDRINUSE") throw portInUse(wanted);
    throw new Error(`Port ${wanted} cannot be used (${error.message}). Choose another with --port.`);
  });
  return { port, release: () => void server.close() };
}
