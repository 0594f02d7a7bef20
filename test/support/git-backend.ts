// `git http-backend` behind the least server that can run it. It serves each repository under `root`, and takes pushes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

export interface GitBackendOptions {
  /** Demands Basic authentication that this accepts. */
  accepts?(user: string, password: string, request: IncomingMessage): boolean;
  /** Sees each request first, and gives true for one that it has answered itself. */
  intercept?(request: IncomingMessage, response: ServerResponse): unknown;
}

async function serve(root: string, env: NodeJS.ProcessEnv, request: IncomingMessage, response: ServerResponse) {
  const { pathname, search } = new URL(String(request.url), "http://backend");
  const { headers } = request;
  const backend = spawn("git", ["http-backend"], {
    stdio: ["pipe", "pipe", "ignore"],
    env: {
      ...env,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "anyone",
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: headers["content-type"],
      HTTP_CONTENT_ENCODING: headers["content-encoding"],
      HTTP_GIT_PROTOCOL: headers["git-protocol"]?.toString(),
    },
  });
  // Git may end before it has read all, and a client may leave before git has written all.
  request.pipe(backend.stdin).on("error", () => {});
  response.on("close", () => {
    backend.stdin.destroy();
    backend.stdout.resume();
  });
  let head = Buffer.alloc(0);
  for await (const chunk of backend.stdout.iterator({ destroyOnReturn: false })) {
    head = Buffer.concat([head, chunk]);
    if (head.includes("\r\n\r\n")) break;
  }
  const end = head.indexOf("\r\n\r\n");
  const fields = head.toString("latin1", 0, end).split("\r\n");
  const { Status = "200", ...rest } = Object.fromEntries(fields.map((line) => line.split(": ")));
  response.writeHead(Number.parseInt(Status, 10), end < 0 ? {} : rest).write(head.subarray(end + 4));
  backend.stdout.pipe(response);
}

/** `env` is all that git gets. */
export async function startGitBackend(root: string, env: NodeJS.ProcessEnv, options: GitBackendOptions = {}) {
  const server = createServer(async (request, response) => {
    if ((await options.intercept?.(request, response)) === true) return;
    const given = Buffer.from(request.headers.authorization?.replace(/^Basic /, "") ?? "", "base64").toString();
    const [, user = "", password = ""] = /^([^:]*):(.*)$/.exec(given) ?? [];
    if (options.accepts?.(user, password, request) ?? true) await serve(root, env, request, response);
    else response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.asyncDispose]() {
      server.closeAllConnections();
      return server[Symbol.asyncDispose]();
    },
  };
}
