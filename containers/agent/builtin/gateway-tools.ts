// Foldwork's own tools and the agent's connectors, over MCP. The gateway keeps no session, so each request stands alone
// and needs no handshake. A client library would add one, and its own loading, before the first call to the model.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { CallToolResult, ContentBlock, ListToolsResult } from "@modelcontextprotocol/server";
import { createParser } from "eventsource-parser";
import { z } from "zod";
import { CALL_ID_META, IS_REPEAT_META } from "../../../core/agents/tools.ts";
import { messageOf } from "../../../core/errors.ts";
import { cut } from "../../../core/json.ts";
import type { HarnessSetting } from "../harness.ts";
import type { Tool } from "./tools.ts";

/** Enough to outlast a restart of the Worker. */
const RETRY_DELAYS_MS = [250, 1000, 2000, 4000, 8000, 15_000];

const STOPPED = "The turn was stopped before this call's answer came.";

const listings = new WeakMap<AbortSignal, Promise<unknown>>();

interface Reply {
  result?: unknown;
  error?: { message: string };
}

async function post({ gatewayUrl, gatewayKey }: HarnessSetting, request: object, signal: AbortSignal): Promise<Reply> {
  const response = await fetch(`${gatewayUrl}/mcp`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${gatewayKey}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": "2025-11-25",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...request }),
    signal,
  });
  const text = await response.text();
  if (response.status >= 500) throw new Error(`${response.status} ${cut(text, 500)}`);
  if (!response.ok) return JSON.parse(text);
  const messages: Reply[] = [];
  createParser({ onEvent: ({ data }) => data && messages.push(JSON.parse(data)) }).feed(text);
  return messages.find((message) => "id" in message) ?? Promise.reject(new Error("Its answer was cut off."));
}

async function request(setting: HarnessSetting, method: string, params: object, signal: AbortSignal): Promise<unknown> {
  const callId = randomUUID();
  for (let retries = 0, isRepeat = false; ; retries++, isRepeat = true) {
    const sentAtMs = Date.now();
    const _meta = { [CALL_ID_META]: callId, [IS_REPEAT_META]: isRepeat };
    const reply = await post(setting, { method, params: { ...params, _meta } }, signal).catch(messageOf);
    if (typeof reply !== "string") return reply.error ? Promise.reject(new Error(reply.error.message)) : reply.result;
    // A call that waits for a person can meet one restart after another.
    if (Date.now() - sentAtMs > 60_000) retries = 0;
    if (retries === RETRY_DELAYS_MS.length) throw new Error(`Foldwork's tools could not be reached: ${reply}`);
    await sleep(RETRY_DELAYS_MS[retries], undefined, { signal }).catch(() => Promise.reject(new Error(STOPPED)));
  }
}

function textOf(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource" && "text" in block.resource) return block.resource.text;
  return block.type === "resource_link" ? block.uri : `(A part of the type "${block.type}", which cannot be shown.)`;
}

/** Those of the attempt with this signal, which depend on who sent its message. Only the first call asks. */
export async function gatewayTools(setting: HarnessSetting, signal: AbortSignal): Promise<[string, Tool][]> {
  if (!listings.has(signal)) listings.set(signal, request(setting, "tools/list", {}, signal));
  const { tools } = (await listings.get(signal)) as ListToolsResult;
  return tools.map(({ name, description = "", inputSchema, annotations }) => [
    name,
    {
      description,
      input: z.unknown(),
      inputSchema,
      itemType: "tool_call",
      changes: annotations?.readOnlyHint ? "nothing" : "outside",
      async run(input, { host }): Promise<string> {
        const result = await request(setting, "tools/call", { name, arguments: input }, host.signal);
        const { content, structuredContent, isError } = result as CallToolResult;
        const text = content.map(textOf).join("\n") || (JSON.stringify(structuredContent) ?? "");
        if (isError) throw new Error(text);
        return text;
      },
    },
  ]);
}
