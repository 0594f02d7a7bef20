// Reading the MCP registry. Anyone can publish there, so every entry is parsed, bounded and kept as mere text.
import { z } from "zod";
import { urlUnder } from "../../core/connections/request.ts";
import { Mask, readBody, readFailure, USER_AGENT } from "../../core/connections/upstream.ts";
import { refuse } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import type { ConnectorView } from "../../core/operations/connectors.ts";
import type { Page } from "../../core/operations/contract.ts";
import { fetchOutside } from "../../core/outbound.ts";
import type { Env } from "../../durable-objects/env.ts";

const OFFICIAL_REGISTRY_URL = "https://registry.modelcontextprotocol.io";
const REGISTRY_MAX_MS = 15_000;
const REGISTRY_PAGE_MAX_ITEMS = 100;

export const VARIABLE = /\{([\w-]{1,100})\}/g;

const Word = z.string().regex(/^[!-~]{1,400}$/);

const Input = z.object({
  value: z.string().max(2000).optional(),
  default: z.string().max(2000).optional(),
  isRequired: z.boolean().optional(),
  isSecret: z.boolean().optional(),
});
const Variables = z.record(z.string(), Input).default({});

const Header = Input.extend({ name: z.string().regex(/^[\w-]{1,100}$/), variables: Variables });
export type Header = z.infer<typeof Header>;

const Remote = z.object({
  type: z.literal("streamable-http"),
  url: Word,
  variables: Variables,
  headers: z.array(Header).max(20).default([]),
});
export type Remote = z.infer<typeof Remote>;

const Entry = z.object({
  server: z.object({
    name: Word,
    version: Word,
    description: z.string().default(""),
    remotes: z.array(z.unknown()).nullish(),
  }),
  _meta: z
    .object({ "io.modelcontextprotocol.registry/official": z.object({ status: z.string() }).partial().optional() })
    .optional(),
});
type Entry = z.infer<typeof Entry>;

const Listing = z.object({
  servers: z.array(z.unknown()),
  metadata: z.object({ nextCursor: z.string().max(8192).nullish() }).optional(),
});

async function read(env: Env, path: string, query: Record<string, string> = {}): Promise<unknown> {
  const url = urlUnder(env.MCP_REGISTRY_URL || OFFICIAL_REGISTRY_URL, `/v0.1/servers${path}`);
  url.search = new URLSearchParams(query).toString();
  const init = { headers: { "user-agent": USER_AGENT }, signal: AbortSignal.timeout(REGISTRY_MAX_MS) };
  // The operator chose this address.
  const response = await fetchOutside(url, init, { mayReachPrivate: true });
  if (response.ok) return readBody(response, new Mask());
  const failure = await readFailure("The MCP registry", response, new Mask());
  if (path && response.status === 404) return undefined;
  throw failure;
}

/** The registry's moderators mark malware and spam as deleted. */
function entryOf(given: unknown): Entry | undefined {
  const { data } = Entry.safeParse(given);
  return data?._meta?.["io.modelcontextprotocol.registry/official"]?.status === "deleted" ? undefined : data;
}

const remoteOf = ({ server }: Entry): Remote | undefined =>
  server.remotes?.map((remote) => Remote.safeParse(remote).data).find((remote) => remote);

export const carriesKey = ({ name, isSecret, variables }: Header): boolean =>
  isSecret === true || /^authorization$/i.test(name) || Object.values(variables).some((one) => one.isSecret);

function lackingOf({ url, variables, headers }: Remote): string[] {
  const inUrl = Array.from(url.matchAll(VARIABLE), ([, name]) => String(name));
  const isLacking = (header: Header): boolean =>
    header.isRequired === true && !carriesKey(header) && fixedValueOf(header) === undefined;
  return [
    ...new Set(inUrl.filter((name) => variables[name]?.default === undefined)),
    ...headers.filter(isLacking).map(({ name }) => name),
  ];
}

export function fixedValueOf(header: Header): string | undefined {
  const value = header.value ?? header.default;
  return value?.includes("{") ? undefined : value;
}

function viewOf(entry: Entry): ConnectorView {
  const { name, version, description } = entry.server;
  const remote = remoteOf(entry);
  return {
    server: name,
    version,
    description: cut(description.replace(/[\s\p{C}]+/gu, " ").trim(), 300),
    url: remote?.url,
    variables: remote ? lackingOf(remote) : [],
  };
}

export async function searchRegistry(
  env: Env,
  { query, limit, cursor }: { query: string; limit: number; cursor?: string },
): Promise<Page<ConnectorView>> {
  const count = Math.min(limit, REGISTRY_PAGE_MAX_ITEMS);
  const parameters = { search: query, version: "latest", limit: String(count), ...(cursor && { cursor }) };
  const { data } = Listing.safeParse(await read(env, "", parameters));
  if (!data) refuse("upstream_failed", "The MCP registry did not answer with a list of servers.");
  const entries = data.servers.slice(0, count).flatMap((given) => entryOf(given) ?? []);
  return { items: entries.map(viewOf), nextCursor: data.metadata?.nextCursor || null };
}

export async function findRemote(env: Env, server: string): Promise<Remote> {
  const entry =
    entryOf(await read(env, `/${encodeURIComponent(server)}/versions/latest`)) ??
    refuse("not_found", `The MCP registry has no server "${server}".`);
  return (
    remoteOf(entry) ??
    refuse("invalid_request", `${server} has no remote Streamable HTTP endpoint, so it cannot be a connection.`)
  );
}
