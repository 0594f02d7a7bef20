// The official clients of both eras. Once they have listed the tools, they check each result against its schema.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as Client2025 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as Transport2025 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished } from "vitest";

export const PROTOCOLS = ["2026-07-28", "2025"] as const;
export type Protocol = (typeof PROTOCOLS)[number];

export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const CLIENT_INFO = { name: "test", version: "1.0.0" };

// biome-ignore lint/suspicious/noExplicitAny: Tests assert its shape.
type Result = any;

export async function connectMcp(url: string, token: string, protocol: Protocol = "2026-07-28") {
  const options = { requestInit: { headers: { authorization: `Bearer ${token}` } } };
  const current = new Client(CLIENT_INFO, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  const earlier = new Client2025(CLIENT_INFO);
  const client = protocol === "2025" ? earlier : current;
  await (protocol === "2025"
    ? earlier.connect(new Transport2025(new URL(url), options))
    : current.connect(new StreamableHTTPClientTransport(new URL(url), options)));
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  return {
    client,
    tools: Object.fromEntries(tools.map((tool) => [tool.name, tool])) as Record<string, Result>,
    names: tools.map(({ name }) => name),
    call(name: string, args?: Record<string, unknown>, onprogress?: (progress: Result) => void): Promise<Result> {
      const params = { name, arguments: args };
      return protocol === "2025"
        ? earlier.callTool(params, undefined, { onprogress })
        : current.callTool(params, { onprogress });
    },
  };
}

export const toolError = (words: string) => ({ isError: true, content: [{ text: expect.stringContaining(words) }] });

/** What Anthropic's, OpenAI's or Gemini's API would refuse of a tool. */
export function expectPortable({ name, inputSchema }: Result) {
  expect(name).toMatch(/^[A-Za-z][\w-]{0,39}$/);
  expect(inputSchema, name).toMatchObject({ type: "object", properties: {} });
  for (const keyword of ["anyOf", "oneOf", "allOf", "enum", "not"]) expect(inputSchema[keyword], name).toBeUndefined();
  for (const key of Object.keys(inputSchema.properties)) expect(key).toMatch(/^[\w.-]{1,64}$/);
  JSON.stringify(inputSchema, (_, part) => {
    if ([part?.type].flat().includes("array")) expect(part.items, name).toBeDefined();
    return part;
  });
}
