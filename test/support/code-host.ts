// A code host on loopback: bare repositories behind `git http-backend`, and a person who works with them.
import type { IncomingMessage } from "node:http";
import { join } from "node:path";
import { newGitUser } from "./git.ts";
import { type GitBackendOptions, startGitBackend } from "./git-backend.ts";

export const HOST_PASSWORD = "host-password-4f1c9a";

/** Repositories under `/private/` demand the password. Those under `/old/` are served in protocol version 0. */
export async function startCodeHost() {
  const user = newGitUser();
  const requests: Pick<IncomingMessage, "method" | "url" | "headers">[] = [];
  const intercepts = new Map<string, GitBackendOptions["intercept"]>();
  const server = await startGitBackend(
    user.home,
    { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" },
    {
      accepts: (_user, password, { url }) => !url?.startsWith("/private/") || password === HOST_PASSWORD,
      intercept(request, response) {
        const { method, url = "", headers } = request;
        requests.push({ method, url, headers });
        if (url.startsWith("/old/")) delete headers["git-protocol"];
        return [...intercepts].find(([path]) => url.startsWith(path))?.[1]?.(request, response);
      },
    },
  );
  let count = 0;

  async function newRepository({ folder = "public", branch = "main", init = [] as string[] } = {}) {
    const path = `/${folder}/r${count++}.git`;
    const bare = user.at(join(user.home, path));
    const work = user.at(`${bare.cwd}.work`);
    await user.at(user.home)("init", "--bare", "-b", branch, ...init, bare.cwd);
    await user.at(user.home)("init", "-b", branch, ...init, work.cwd);
    return {
      url: server.url + path,
      bare,
      work,
      requests: () => requests.filter(({ url }) => url?.startsWith(path)),
      intercept: (intercept?: GitBackendOptions["intercept"]) => void intercepts.set(`${path}/`, intercept),
      /** On top of what the host has on its default branch. */
      async commit(files: Record<string, string | Uint8Array>, to = branch) {
        if ((await work.attempt("fetch", bare.cwd, branch)).code === 0) await work("reset", "--hard", "FETCH_HEAD");
        const sha = await work.commit(files);
        await work("push", bare.cwd, `HEAD:refs/heads/${to}`);
        return sha;
      },
      /** By name, once `git fsck --strict` has passed. */
      async branches(): Promise<Record<string, string>> {
        await bare.fsck();
        const lines = await bare("for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads");
        return Object.fromEntries(lines.split("\n").flatMap((line) => (line ? [line.split(" ")] : [])));
      },
    };
  }

  return {
    url: server.url,
    user,
    newRepository,
    /** Settings of a connection for the private repositories. */
    connection: (key = HOST_PASSWORD) =>
      ({
        baseUrl: `${server.url}/api`,
        gitUrl: `${server.url}/private`,
        auth: { type: "bearer" },
        credential: { key },
      }) as const,
    async stop() {
      await server[Symbol.asyncDispose]();
      await user.leave();
    },
  };
}
export type CodeHost = Awaited<ReturnType<typeof startCodeHost>>;
export type HostedRepository = Awaited<ReturnType<CodeHost["newRepository"]>>;
