// A stand-in for GitHub on loopback. It checks an App's JWT and each token's reach as GitHub documents them.
import { generateKeyPairSync, verify } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { startGitBackend } from "../git-backend.ts";
import { sendJson } from "../service.ts";
import { PULL_ROUTES } from "./pulls.ts";
import { type Call, REPOSITORY_ROUTES, viewOf } from "./routes.ts";
import { allows, Failure, fail, gitEnvOf, type Json, type Level, type Token, World } from "./world.ts";

const API = "/api/v3";
const APP_ID = 42;

const ROUTES = Object.entries({ ...REPOSITORY_ROUTES, ...PULL_ROUTES }).map(([name, route]) => ({
  pattern: new RegExp(`^${name.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`),
  ...route,
}));

/** Takes the place of one request's handling. `serve` has the request take effect, and sends nothing. */
type Fault = (serve: () => void) => Failure | "hang up" | undefined | Promise<Failure | "hang up" | undefined>;

export async function startGitHub() {
  const world = new World(mkdtempSync(join(tmpdir(), "foldwork-github-")));
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const faults: { pattern: RegExp; fault: Fault }[] = [];
  /** Such as "GET /user". */
  const requests: string[] = [];
  /** What each installation token was asked for with. */
  const minted: Json[] = [];

  function mint(jwt: string, installationId: number, asked: Json) {
    const [head, claims = "", signature = ""] = jwt.split(".");
    if (!verify("sha256", Buffer.from(`${head}.${claims}`), publicKey, Buffer.from(signature, "base64url")))
      fail(401, "A JSON web token could not be decoded");
    const { iss, iat, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
    const now = Date.now() / 1000;
    if (Number(iss) !== APP_ID || iat > now || exp <= now || exp > now + 600) fail(401, "Bad credentials");
    const installation = world.installations.get(installationId) ?? fail(404, "Not Found");
    const { account } = installation;
    const { repositories, permissions = installation.permissions } = asked;
    const whole: Token = { login: "foldwork[bot]", accounts: [account], permissions: installation.permissions };
    if (repositories?.some((name: string) => !world.find(`${account}/${name}`)))
      fail(
        422,
        "There is at least one repository that does not exist or is not accessible to the parent installation.",
      );
    if (!Object.entries<Level>(permissions).every(([thing, level]) => allows(whole, thing, level)))
      fail(422, "The permissions requested are not granted to this installation.");
    minted.push(asked);
    const token = world.addToken({ ...whole, permissions, repositories });
    return { token, permissions, expires_at: new Date(Date.now() + 3_600_000).toISOString().replace(/\.\d+/, "") };
  }

  function repositoryOf(token: Token, { owner, repo }: Json, name: string) {
    const current = world.find(`${owner}/${repo}`);
    const found = current ?? world.repositories.find(({ formerNames }) => formerNames.includes(`${owner}/${repo}`));
    if (!found || (found.isPrivate && !world.reaches(token, found))) fail(404, "Not Found");
    if (current) return current;
    const location = `${world.url}${API}/repositories/${found.id}${name.replace(/^.*?\/repos\/[^/]+\/[^/]+/, "")}`;
    return fail(name.startsWith("GET") ? 301 : 307, "Moved Permanently", undefined, { location });
  }

  function answer({ headers: sent }: IncomingMessage, url: URL, name: string, body: Json) {
    if (!sent["user-agent"]) fail(403, "Please make sure your request has a User-Agent header.");
    if ((sent["x-github-api-version"] ?? "2022-11-28") !== "2022-11-28") fail(400, "Bad Request");
    const bearer = sent.authorization?.replace(/^(Bearer|token) /, "") ?? "";
    const installationId = /^POST \/app\/installations\/(\d+)\/access_tokens$/.exec(name)?.[1];
    if (installationId) return { status: 201, body: mint(bearer, Number(installationId), body) };

    const token = world.tokens.get(bearer) ?? fail(401, "Bad credentials");
    const byId = world.repositories.find(({ id }) => name === `GET /repositories/${id}`);
    if (byId && world.reaches(token, byId)) return { status: 200, body: viewOf(world, byId) };
    const route = ROUTES.find(({ pattern }) => pattern.test(name)) ?? fail(404, "Not Found");
    const given = { ...Object.fromEntries(url.searchParams), ...body, ...route.pattern.exec(name)?.groups };
    const repository = given.repo && repositoryOf(token, given, name);
    if (!allows(token, ...route.needs)) fail(403, "Resource not accessible by integration");

    const headers: Record<string, string> = {};
    const paged: Call["paged"] = (items) => {
      const [size, page] = [Math.min(Number(given.per_page ?? 30), 100), Number(given.page ?? 1)];
      const last = Math.ceil(items.length / size);
      const pages = { ...(page > 1 && { prev: page - 1, first: 1 }), ...(page < last && { next: page + 1, last }) };
      const links = Object.entries(pages).map(([relation, number]) => {
        url.searchParams.set("page", String(number));
        return `<${url}>; rel="${relation}"`;
      });
      if (links.length > 0) headers.link = links.join(", ");
      return items.slice((page - 1) * size, page * size);
    };
    return { status: route.status ?? 200, body: route.serve({ world, token, given, repository, paged }), headers };
  }

  function replyOf({ status, message, errors, headers }: Failure) {
    const body = { message, errors, documentation_url: "https://docs.github.com/rest", status: String(status) };
    return { status, body, headers };
  }

  async function serveApi(request: IncomingMessage, response: ServerResponse, url: URL) {
    const name = `${request.method} ${url.pathname.slice(API.length)}`;
    const body = JSON.parse((await text(request)) || "{}");
    requests.push(name);
    const serve = () => {
      try {
        return answer(request, url, name, body);
      } catch (error) {
        if (error instanceof Failure) return replyOf(error);
        throw error;
      }
    };
    const index = faults.findIndex(({ pattern }) => pattern.test(name));
    const outcome = index < 0 ? undefined : await faults.splice(index, 1)[0]?.fault(serve);
    if (outcome === "hang up") return response.destroy();
    const reply = outcome ? replyOf(outcome) : serve();
    const resetAt = String(Math.floor(Date.now() / 1000) + 3600);
    const limits = { "x-ratelimit-limit": "5000", "x-ratelimit-remaining": "4999", "x-ratelimit-reset": resetAt };
    sendJson(response, reply.status, reply.body, { ...limits, ...reply.headers });
  }

  function takesForGit(user: string, password: string, { url = "" }: IncomingMessage) {
    const token = world.tokens.get(password);
    const repository = world.find(url.slice(1).split(".git/")[0] ?? "");
    if (!token || !repository || (token.permissions && user !== "x-access-token")) return false;
    return (
      world.reaches(token, repository) && allows(token, "contents", url.includes("receive-pack") ? "write" : "read")
    );
  }

  const server = await startGitBackend(world.root, gitEnvOf(world.root), {
    accepts: takesForGit,
    async intercept(request, response) {
      const url = new URL(String(request.url), world.url);
      // An idle socket that the server closes could fail the request that reuses it.
      response.setHeader("connection", "close");
      if (!url.pathname.startsWith(`${API}/`)) return false;
      await serveApi(request, response, url);
      return true;
    },
  });
  world.url = server.url;
  const settings = { kind: "github", baseUrl: world.url + API, gitUrl: world.url } as const;

  return {
    world,
    requests,
    minted,
    /** For the next request that matches. */
    once: (pattern: RegExp, fault: Fault) => faults.push({ pattern, fault }),
    loseReplyTo(pattern: RegExp) {
      const fault: Fault = (serve) => {
        serve();
        return "hang up";
      };
      faults.push({ pattern, fault });
    },
    /** A connection's settings for a new token of a person's. */
    person(login: string, ...organizations: string[]) {
      const key = world.addToken({ login, accounts: [login, ...organizations] });
      return { ...settings, auth: { type: "bearer" }, credential: { key } } as const;
    },
    /** The same for a new installation of the App. */
    app(account: string, permissions: Record<string, Level>) {
      const installationId = world.newId();
      world.organizations.add(account);
      world.installations.set(installationId, { account, permissions });
      const pem = String(privateKey.export({ type: "pkcs1", format: "pem" }));
      const credential = { appId: APP_ID, privateKey: pem, installationId };
      return { ...settings, auth: { type: "github_app" }, credential } as const;
    },
    async stop() {
      await server[Symbol.asyncDispose]();
      rmSync(world.root, { recursive: true, force: true });
    },
  };
}
