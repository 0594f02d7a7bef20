// fetchOutside on workerd, with the local stack's own binding, against a server of the test's.
import { createServer } from "node:http";
import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { afterAll, beforeEach, expect, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { listenOnLoopback } from "../../cli/stack/port.ts";
import { publicNetwork } from "../../cli/stack/public-network.ts";

const WORKER = `
  import { answer } from "./errors.ts";
  import { fetchOutside } from "./outbound.ts";
  export default {
    async fetch(request) {
      const { url, mayReachPrivate } = await request.json();
      return Response.json(await answer(async () => (await fetchOutside(url, {}, { mayReachPrivate })).status));
    },
  };`;

let paths: (string | undefined)[] = [];
const server = createServer((request, response) => {
  paths.push(request.url);
  response.writeHead(request.url === "/moved" ? 302 : 200, { location: "/elsewhere" }).end();
});
const port = await listenOnLoopback(server, 0);
const { outputFiles } = await build({
  stdin: { contents: WORKER, resolveDir: packagePath("core") },
  bundle: true,
  write: false,
  format: "esm",
  external: ["cloudflare:workers"],
});
const miniflare = new Miniflare(
  convertV4MiniflareOptions({
    cf: false,
    modules: true,
    script: outputFiles[0]?.text ?? "",
    compatibilityDate: "2026-12-01",
    serviceBindings: { PUBLIC_NETWORK: publicNetwork() },
  }),
);

async function fetchOutside(url: string, mayReachPrivate: boolean): Promise<unknown> {
  const body = JSON.stringify({ url, mayReachPrivate });
  return (await miniflare.dispatchFetch("http://worker/", { method: "POST", body })).json();
}

beforeEach(() => {
  paths = [];
});

afterAll(async () => {
  await miniflare.dispose();
  server.close();
});

test.each([
  ["127.0.0.1", "forbidden"],
  ["2130706433", "forbidden"],
  ["[::ffff:127.0.0.1]", "forbidden"],
  ["localhost", "upstream_failed"],
])("only the operator's organization reaches %s", async (host, code) => {
  const url = `http://${host}:${port}/`;
  expect(await fetchOutside(url, false)).toEqual({
    refusal: { code, message: expect.stringContaining("only the public internet") },
  });
  expect(paths).toEqual([]);
  if (!host.startsWith("[")) expect(await fetchOutside(url, true)).toEqual({ value: 200 });
});

test("a redirect is given back, and not followed", async () => {
  expect(await fetchOutside(`http://127.0.0.1:${port}/moved`, true)).toEqual({ value: 302 });
  expect(paths).toEqual(["/moved"]);
});

test("what is no plain HTTP address is refused", async () => {
  for (const url of ["data:,x", "/path", `http://user:password@127.0.0.1:${port}/`])
    expect(await fetchOutside(url, true)).toMatchObject({ refusal: { code: "invalid_request" } });
});
