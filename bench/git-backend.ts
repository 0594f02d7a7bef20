// `git http-backend` behind the least server that can run it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export async function startGitBackend(
  root: string,
  env: NodeJS.ProcessEnv,
): Promise<{ url: string } & AsyncDisposable> {
  const server = createServer(async (request, response) => {
    const { pathname, search } = new URL(String(request.url), "http://backend");
    const { headers } = request;
    const backend = spawn("git", ["http-backend"], {
      stdio: ["pipe", "pipe", "inherit"],
      env: {
        ...env,
        GIT_PROJECT_ROOT: root,
        GIT_HTTP_EXPORT_ALL: "1",
        REMOTE_USER: "bench",
        REQUEST_METHOD: request.method,
        PATH_INFO: pathname,
        QUERY_STRING: search.slice(1),
        CONTENT_TYPE: headers["content-type"],
        HTTP_CONTENT_ENCODING: headers["content-encoding"],
        HTTP_GIT_PROTOCOL: headers["git-protocol"]?.toString(),
      },
    });
    request.pipe(backend.stdin);
    let head = Buffer.alloc(0);
    for await (const chunk of backend.stdout.iterator({ destroyOnReturn: false })) {
      head = Buffer.concat([head, chunk]);
      if (head.includes("\r\n\r\n")) break;
    }
    const end = head.indexOf("\r\n\r\n");
    response.writeHead(
      200,
      head
        .toString("latin1", 0, end)
        .split("\r\n")
        .flatMap((line) => line.split(": ")),
    );
    response.write(head.subarray(end + 4));
    backend.stdout.pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.asyncDispose]: () => server[Symbol.asyncDispose](),
  };
}
