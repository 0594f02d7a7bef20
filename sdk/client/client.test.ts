import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { REQUEST_MAX_BYTES } from "../../core/limits.ts";
import { createClient, paginate, Refusal } from "./index.ts";

const json = (response: ServerResponse, body: unknown, status = 200) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));

async function serve(respond: (response: ServerResponse, url: string) => void = (response) => json(response, {})) {
  const requests: string[] = [];
  const server = createServer(async (request, response) => {
    requests.push(`${request.method} ${request.url} ${await text(request)}`.trim());
    respond(response, request.url ?? "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, requests, close, client: createClient({ url: `${url}/`, token: "fw_test" }) };
}

test("fields go to the path, the query or the body, as the contract says", async () => {
  const { client, requests } = await serve();
  await client.files.read({ projectId: "p", path: "a b/%2e%2e/c?#\\.md", ref: "x&y" });
  await client.runs.start({ projectId: "p", workflowName: "a/b", input: null, correlationKey: undefined });
  await client.projects.list();
  expect(requests).toEqual([
    "GET /api/projects/p/files/a%20b/%252e%252e/c%3F%23%5C.md?ref=x%26y",
    'POST /api/projects/p/workflows/a%2Fb/runs {"input":null}',
    "GET /api/projects",
  ]);
});

test("a request that would reach another route, or cannot fit, is never sent", async () => {
  const { client, requests } = await serve();
  for (const path of ["", ".", "..", "../secrets", "a//b", "a/./b", "\ud800"]) {
    await expect(client.files.read({ projectId: "p", path })).rejects.toMatchObject({ code: "invalid_request" });
  }
  await expect(client.runs.get({ projectId: "p", runId: ".." })).rejects.toThrow("runId must not");
  const value = "x".repeat(REQUEST_MAX_BYTES);
  await expect(client.secrets.set({ projectId: "p", name: "A", value })).rejects.toMatchObject({ code: "too_large" });
  expect(requests).toEqual([]);
});

test("bytes come as a stream, even when they are JSON", async () => {
  const { client } = await serve((response) => json(response, { a: 1 }));
  expect(await text(await client.files.read({ projectId: "p", path: "a.json" }))).toBe('{"a":1}');
});

test("a refusal keeps the server's code, message and details", async () => {
  const error = { code: "build_failed", message: "No.", details: { problems: [] } };
  const { client } = await serve((response) => json(response, { error }, 422));
  const thrown = await client.deployments.create({ projectId: "p" }).catch((refusal) => refusal);
  expect(thrown).toBeInstanceOf(Refusal);
  expect(thrown.toJSON()).toEqual(error);
});

test.each([200, 307, 502])("another server's page with status %i is named as such", async (status) => {
  const { client, requests, url } = await serve((response) =>
    response.writeHead(status, { location: "/a" }).end("<p>"),
  );
  await expect(client.projects.create({ name: "a" })).rejects.toThrow(`${url} answered HTTP ${status}`);
  expect(requests).toHaveLength(1);
});

test("a server that is gone is unavailable, with its URL and the cause", async () => {
  const { client, close, url } = await serve();
  close();
  const message = expect.stringMatching(`${url} .*ECONNREFUSED`);
  await expect(client.projects.list()).rejects.toMatchObject({ code: "unavailable", message });
});

test("an aborted call throws the caller's reason", async () => {
  const controller = new AbortController();
  const reason = new Error("Enough.");
  const { client } = await serve(() => controller.abort(reason));
  await expect(client.projects.list({}, controller)).rejects.toBe(reason);
});

test("a bad URL or token is refused without being quoted", () => {
  expect(() => createClient({ url: "localhost:8787", token: "fw_a" })).toThrow("must start with http");
  expect(() => createClient({ url: "http://localhost", token: "fw_a\nb" })).toThrow(/^(?!.*fw_a)The token/s);
});

test("paginate follows the cursors to the end", async () => {
  const { client } = await serve((response, url) =>
    json(
      response,
      url.endsWith("cursor=next") ? { items: [3], nextCursor: null } : { items: [1, 2], nextCursor: "next" },
    ),
  );
  expect(await Array.fromAsync(paginate(client.runs.list, { projectId: "p" }))).toEqual([1, 2, 3]);
});
