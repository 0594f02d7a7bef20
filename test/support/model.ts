// A model provider on loopback that speaks Anthropic Messages, OpenAI Responses and Chat. A script decides each reply.
import type { ServerResponse } from "node:http";
import type { Client } from "../../sdk/client/index.ts";
import { answerOf, type Dialect, eventsOf, type Said } from "./model-dialects.ts";
import { type Received, sendJson, startService } from "./service.ts";

export const MODEL_KEY = "sk-mock-4f9c1e7a0b3d48d2a6e5c8b17f20d93e";

export interface ModelRequest extends Received {
  dialect: Dialect;
  // biome-ignore lint/suspicious/noExplicitAny: Tests assert its shape.
  json: any;
  /** The text of the latest message from the user. */
  prompt: string;
  /** The results of the tools that were called since that message, oldest first. */
  toolResults: string[];
}

export interface ModelReply extends Said {
  /** Answers with this status, `headers` and `body` in place of a message. */
  status?: number;
  body?: unknown;
  headers?: Record<string, string>;
  /** The stream waits for this after its first piece of content. */
  hold?: Promise<unknown>;
  /** The connection breaks after the first piece of content. */
  isCutOff?: boolean;
}

export type ModelScript = (request: ModelRequest) => string | ModelReply | Promise<string | ModelReply>;

const DIALECTS: Record<string, Dialect> = {
  "/v1/messages": "messages",
  "/v1/responses": "responses",
  "/v1/chat/completions": "chat",
};

function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.flatMap((part) => part.text ?? []).join("\n");
}

function conversationOf({ messages, input }: ModelRequest["json"]) {
  let prompt = typeof input === "string" ? input : "";
  let toolResults: string[] = [];
  for (const { role, type, content, output } of messages ?? (Array.isArray(input) ? input : [])) {
    if (role === "tool" || type === "function_call_output") toolResults.push(textOf(content ?? output));
    if (role !== "user") continue;
    for (const part of Array.isArray(content) ? content : [])
      if (part.type === "tool_result") toolResults.push(textOf(part.content));
    if (textOf(content)) [prompt, toolResults] = [textOf(content), []];
  }
  return { prompt, toolResults };
}

async function send({ dialect, json }: ModelRequest, reply: ModelReply, response: ServerResponse) {
  const { status, headers, body = { type: "error", error: { type: "api_error", message: `Mock ${status}` } } } = reply;
  if (status) return sendJson(response, status, body, headers);
  if (!json.stream) return sendJson(response, 200, answerOf(dialect, json, reply), headers);
  response.writeHead(200, { "content-type": "text/event-stream", ...headers });
  let hasBegun = false;
  for (const { text, isContent } of eventsOf(dialect, json, reply)) {
    await new Promise((written) => response.write(text, written));
    if (!isContent || hasBegun) continue;
    hasBegun = true;
    await reply.hold;
    if (reply.isCutOff) return response.socket?.end();
  }
  response.end();
}

export async function startModel(script: ModelScript = () => "Done.") {
  const requests: ModelRequest[] = [];
  const service = await startService(async (received, response) => {
    if (/^\/v1\/(messages\/count_tokens|responses\/input_tokens)/.test(received.path))
      return sendJson(response, 200, { input_tokens: Math.ceil(received.body.length / 4) });
    const dialect = DIALECTS[received.path.replace(/\?.*/, "")];
    if (!dialect) return sendJson(response, 404, { error: { message: `No ${received.path}` } });
    const json = JSON.parse(received.body);
    service.received.length = 0;
    const request = { ...received, dialect, json, ...conversationOf(json) };
    requests.push(request);
    const reply = await model.script(request);
    await send(request, typeof reply === "string" ? { text: reply } : reply, response);
  });
  const model = {
    url: service.url,
    requests,
    /** A test may replace it. */
    script,
    /** Only the operator's organization reaches loopback, so files that share a stack need names of their own. */
    addTo: (client: Client, name: string, api: "anthropic" | "openai" = "anthropic") =>
      client.modelProviders.set({ name, api, baseUrl: service.url, apiKey: MODEL_KEY }),
    stop: service.stop,
  };
  return model;
}
export type MockModel = Awaited<ReturnType<typeof startModel>>;
