import { expect, test, vi } from "vitest";
import { fetchOutside } from "../../core/outbound.ts";
import { clientOfDocument } from "./client-metadata.ts";

vi.mock("cloudflare:workers", () => ({ env: {} }));
vi.mock("../../core/outbound.ts", async (original) => ({ ...(await original<object>()), fetchOutside: vi.fn() }));

let count = 0;

function publish(fields: object = {}, init: ResponseInit = {}) {
  const client_id = `https://client.example/${count++}.json`;
  const document = { client_id, client_name: "Editor", redirect_uris: ["http://localhost/callback"], ...fields };
  vi.mocked(fetchOutside)
    .mockReset()
    .mockImplementation(async () => Response.json(document, init));
  return client_id;
}

const read = (clientId: string) => clientOfDocument(clientId, async () => {});

test("a document describes its client, and is fetched once unless it asks otherwise", async () => {
  for (const [header, fetches] of [
    ["max-age=3600", 1],
    ["no-store", 2],
  ] as const) {
    const clientId = publish({}, { headers: { "cache-control": header } });
    await read(clientId);
    expect(await read(clientId)).toEqual({
      name: "Editor",
      redirectUris: ["http://localhost/callback"],
      publisher: "client.example",
    });
    expect(fetchOutside).toHaveBeenCalledTimes(fetches);
  }
});

test("a client that prefers a signed assertion is taken if it can do without", async () => {
  const prefers = { token_endpoint_auth_method: "private_key_jwt" };
  await expect(read(publish(prefers))).rejects.toThrow('"none"');
  const either = { ...prefers, token_endpoint_auth_methods_supported: ["none", "private_key_jwt"] };
  expect(await read(publish(either))).toMatchObject({ name: "Editor" });
});

test.each([
  ["another's id", { client_id: "https://other.example/client.json" }, {}, "not its own address"],
  ["no redirect URIs", { redirect_uris: undefined }, {}, "redirect_uris"],
  ["too much in it", { logo_uri: "x".repeat(20_000) }, {}, "too large"],
  ["a redirect in its place", {}, { status: 302 }, "answered 302"],
])("a document with %s is refused", async (_, fields, init, reason) => {
  await expect(read(publish(fields, init))).rejects.toThrow(reason);
});

test.each(["https://client.example/", "https://client.example/a/../b", "https://client.example/a#b"])(
  "%s is no client's id",
  async (clientId) => {
    publish();
    await expect(read(clientId)).rejects.toThrow("must have a path");
    expect(fetchOutside).not.toHaveBeenCalled();
  },
);
