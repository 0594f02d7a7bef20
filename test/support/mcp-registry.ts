// A stand-in for the MCP registry, with the reading part of its API. A test posts the entries that it needs.
import { sendJson, startService } from "./service.ts";

export function startRegistry() {
  const entries: { server: { name: string } }[] = [];
  return startService(({ method, path, body }, response) => {
    if (method === "POST") return sendJson(response, 200, entries.push(...JSON.parse(body)));
    const { pathname, searchParams } = new URL(path, "http://registry");
    const name = /^\/v0\.1\/servers\/([^/]+)\/versions\/latest$/.exec(pathname)?.[1];
    const entry = name && entries.find(({ server }) => server.name === decodeURIComponent(name));
    if (entry) return sendJson(response, 200, entry);
    if (pathname !== "/v0.1/servers") return sendJson(response, 404, { error: "Server not found" });
    const found = entries.filter(({ server }) => server.name.includes(searchParams.get("search") ?? ""));
    const start = Number(searchParams.get("cursor"));
    const end = start + Number(searchParams.get("limit") ?? 30);
    const metadata = { nextCursor: end < found.length ? String(end) : undefined };
    sendJson(response, 200, { servers: found.slice(start, end), metadata });
  });
}
