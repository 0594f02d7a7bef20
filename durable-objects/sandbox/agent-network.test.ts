import { expect, onTestFinished, test, vi } from "vitest";
import { answerEgress } from "./agent-network.ts";

test("on Cloudflare an agent's requests reach the gateway's paths, and read from the registry", async () => {
  const registry = vi.spyOn(globalThis, "fetch").mockImplementation(async (url) => new Response(String(url)));
  onTestFinished(() => registry.mockRestore());
  const answer = async (url: string, method = "GET") => {
    const response = await answerEgress(new Request(url, { method }), () => new Response("served"));
    return response.ok ? response.text() : response.status;
  };
  expect(await answer("http://gateway.foldwork.internal/gateway/files/a", "PUT")).toBe("served");
  expect(await answer("http://gateway.foldwork.internal/gateway/%2e%2e/api/projects")).toBe(403);
  expect(await answer("http://npm.foldwork.internal//other.test/zod")).toBe(
    "https://registry.npmjs.org//other.test/zod",
  );
  expect(await answer("http://npm.foldwork.internal/zod", "PUT")).toBe(403);
  expect(await answer("http://other.test/gateway/files/a")).toBe(403);
});
