// Finding a server in a stand-in for the MCP registry, and adding it as a connection.
import { McpServer } from "@modelcontextprotocol/server";
import { afterAll, expect, inject, onTestFinished, test } from "vitest";
import { connectionsOf, keyed } from "../support/connections.ts";
import { say, startCurrentServer } from "../support/mcp-servers.ts";
import { sendJson, startService } from "../support/service.ts";
import { newProject, post } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
const project = await newProject(stack);
const { client, projectId } = project;
const owner = connectionsOf(project);

const open = await startCurrentServer(undefined, () => {
  const server = new McpServer({ name: "open", version: "1" });
  server.registerTool("greet", {}, () => say("Hello"));
  return server;
});

/** The first segment of an endpoint's path names its provider's ways. */
const guarded = await startService(({ path, body }, response) => {
  const { url } = guarded;
  const [, first, second, kind] = path.split("/");
  if (second === "mcp")
    return response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${url}/${first}/about"` }).end();
  if (second === "about")
    return sendJson(response, 200, {
      resource: first === "other" ? `${open.url}/mcp` : `${url}/${first}/mcp`,
      authorization_servers: [`${url}/${first}`],
      scopes_supported: ["read"],
    });
  if (second === "oauth-authorization-server")
    return sendJson(response, 200, {
      issuer: `${url}/${kind}`,
      authorization_endpoint: `${url}/authorize`,
      token_endpoint: `${url}/token`,
      registration_endpoint: kind === "closed" ? undefined : `${url}/register`,
      response_types_supported: ["code"],
      token_endpoint_auth_methods_supported: ["none"],
    });
  if (first === "register") return sendJson(response, 201, { ...JSON.parse(body), client_id: "registered" });
  sendJson(response, first === "token" ? 200 : 404, { access_token: "granted" });
});

afterAll(() => {
  open.stop();
  guarded.stop();
});

const named = (name: string) => `com.${projectId}/${name}`;
const entry = (name: string, remote?: object, status = "active") => ({
  server: {
    name: named(name),
    version: "1.0.0",
    description: "Line one\n\u001b[2Jline two",
    remotes: remote && [
      { type: "sse", url: `${open.url}/sse` },
      { type: "streamable-http", ...remote },
    ],
  },
  _meta: { "io.modelcontextprotocol.registry/official": { status } },
});
const secret = { isSecret: true, isRequired: true };
const url = `${open.url}/mcp`;
await post(
  stack.registryUrl,
  JSON.stringify([
    entry("open", { url: `${open.url}/{tenant}/mcp`, variables: { tenant: { isRequired: true } } }),
    entry("local"),
    entry("removed", { url }, "deleted"),
    { server: { name: named("broken"), version: 7 } },
    entry("keyed", { url, headers: [{ name: "X-Key", value: "Key {key}", ...secret }] }),
    entry("twice", { url, headers: ["A", "B"].map((name) => ({ name, ...secret })) }),
    entry("leaky", { url: `${url}?key={key}`, variables: { key: secret } }),
    entry("oauth", { url: `${guarded.url}/{kind}/mcp` }),
  ]),
);

const add = (server: string, name: string, variables = {}) =>
  client.connectors.add({ projectId, server: named(server), name, variables });

test("a search pages, leaves out what is broken or deleted, and keeps text harmless", async () => {
  const first = await client.connectors.search({ projectId, query: `com.${projectId}`, limit: 4 });
  expect(first.items).toMatchObject([
    { server: named("open"), description: "Line one [2Jline two", variables: ["tenant"] },
    { server: named("local") },
  ]);
  const rest = await client.connectors.search({
    projectId,
    query: `com.${projectId}`,
    cursor: String(first.nextCursor),
  });
  expect([rest.items.length, rest.nextCursor]).toEqual([4, null]);
});

test("the commands find a server and add it, and it can then be called", async () => {
  const user = newUser();
  onTestFinished(user.leave);
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const run = async (...args: string[]) =>
    (await user.foldwork(["connections", ...args, "--project", projectId], { env })).stdout;
  expect(await run("search", named("open"))).toContain("which needs tenant");
  expect(await run("add", named("open"), "greeter", "tenant=acme")).toContain(`${open.url}/acme/mcp`);
  expect(await owner.call("greeter", "greet")).toBe("Hello");
  expect(await add("open", "greeter", { tenant: "acme" })).toMatchObject({ needs: "nothing" });
});

test("a server that takes a key says so", async () => {
  expect(await add("keyed", "keyed")).toMatchObject({ status: "incomplete", needs: "key" });
  expect((await owner.get("keyed")).settings.auth).toEqual({ type: "header", name: "X-Key", prefix: "Key " });
});

test("OAuth is discovered, and a client is registered where the provider lets one be", async () => {
  expect(await add("oauth", "closed", { kind: "closed" })).toMatchObject({ needs: "client" });
  expect(await add("oauth", "signed", { kind: "dynamic" })).toMatchObject({ needs: "authorization" });
  const begun = await client.connections.authorize({ projectId, name: "signed" });
  const { state, ...asked } = Object.fromEntries(new URL(begun.url).searchParams);
  const resource = `${guarded.url}/dynamic/mcp`;
  expect(asked).toMatchObject({ client_id: "registered", scope: "read", resource });
  const back = `${begun.redirectUrl}?code=abc&state=${state}`;
  expect(await client.connections.finishAuthorizing({ projectId, url: back })).toMatchObject({ status: "ready" });
  expect(new URLSearchParams(guarded.received.at(-1)?.body).get("resource")).toBe(resource);
});

test.each([
  ["local", {}, "no remote"],
  ["removed", {}, "has no server"],
  ["unknown", {}, "has no server"],
  ["open", {}, 'variable "tenant"'],
  ["open", { tenant: "a/b" }, "goes into a URL"],
  ["twice", {}, "several keys"],
  ["leaky", { key: "k" }, "secret in its URL"],
  ["oauth", { kind: "other" }, "another address"],
])("%s with %j is refused", async (server, variables, message) => {
  await expect(add(server, "refused", variables)).rejects.toThrow(message);
});

test("a connection is never replaced", async () => {
  await owner.set("taken", keyed(guarded.url, "its-key"));
  await expect(add("keyed", "taken")).rejects.toThrow("Choose another name");
  expect(await owner.get("taken")).toMatchObject({ kind: "http", status: "ready" });
});
