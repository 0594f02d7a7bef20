// A server that workflows report to, so that a test sees what really ran, whatever the platform recorded.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export async function startWitness() {
  const seen: string[] = [];
  const held = new Map<string, PromiseWithResolvers<void>>();
  const server = createServer(async (request, response) => {
    const note = decodeURIComponent(String(request.url).slice(1));
    seen.push(note);
    for (const [prefix, gate] of held) if (note.startsWith(prefix)) await gate.promise;
    response.end();
  }).listen({ port: 0, host: "127.0.0.1", backlog: 2048 });
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    seen,
    /** Source that defines `tell(note)` for a workflow. */
    source: `const tell = async (note: string) => void (await (await fetch("${url}/" + encodeURIComponent(note))).text());\n`,
    count: (prefix: string) => seen.filter((note) => note.startsWith(prefix)).length,
    /** Keeps `tell` from returning for notes with this start, until the function that it gives is called. */
    hold(prefix: string) {
      const gate = Promise.withResolvers<void>();
      held.set(prefix, gate);
      return () => gate.resolve();
    },
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
export type Witness = Awaited<ReturnType<typeof startWitness>>;
