import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import type { InputOf, Operations } from "../../core/operations/index.ts";
import { type Client, paginate } from "../../sdk/client/index.ts";

type Input<Action extends keyof Operations["documents"]> = Partial<InputOf<Operations["documents"][Action]>>;

const pathsOf = async (items: AsyncIterable<{ path: string }>) => Array.fromAsync(items, ({ path }) => path);

/** A project's documents, as one caller has them. */
export function documentsOf({ documents }: Client, projectId: string) {
  return {
    put: (path: string, body: Input<"upload">["body"] = path, more: Input<"upload"> = {}) =>
      documents.upload({ projectId, path, body, ...more }),
    get: async (path: string, version?: number) => buffer(await documents.download({ projectId, path, version })),
    delete: (path: string, ifVersion?: number) => documents.delete({ projectId, path, ifVersion }),
    history: (path: string) => Array.fromAsync(paginate(documents.history, { projectId, path, limit: 2 })),
    list: (prefix?: string) => pathsOf(paginate(documents.list, { projectId, prefix, limit: 2 })),
    search: (query: string, more: Input<"search"> = {}) =>
      pathsOf(paginate(documents.search, { projectId, query, limit: 2, ...more })),
  };
}

interface Sent {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
}

export interface Received {
  status: number;
  headers: Record<string, unknown>;
  text: string;
}

/** Sends the path exactly as it is written, to loopback, as a browser does for `*.localhost`. It follows no redirect. */
export function visit(url: string, { method, headers, body }: Sent = {}) {
  const { host, port, origin } = new URL(url);
  const options = { host: "127.0.0.1", port, path: url.slice(origin.length), method, headers: { host, ...headers } };
  return new Promise<Received>((resolve, reject) => {
    request(options, async (response) => {
      const { date: _, ...headers } = response.headers;
      resolve({ status: Number(response.statusCode), headers, text: String(await buffer(response)) });
    })
      .on("error", reject)
      .end(body);
  });
}
