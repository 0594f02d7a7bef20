// What differs between the three APIs: where the key goes, how usage is told, and how a stream ends.
import { valueAtPath } from "../../../core/json.ts";
import type { Tokens } from "../../../core/models/price.ts";
import type { ModelApi } from "../../../core/models/provider.ts";

/** A larger count is not believed, and would take sums past what a number holds exactly. */
const TOKENS_MAX_COUNT = 1e9;

export interface Dialect {
  api: ModelApi;
  headers(apiKey: string, given: Headers): Record<string, string | null>;
  /** What has been used once this event, or this whole answer, has come. Undefined if it tells nothing. */
  tokensAfter(event: unknown, before: Tokens | undefined): Tokens | undefined;
  isLast(event: unknown): boolean;
  /** Whether a stream that ends some time after this event is whole, even without its last. */
  isEnough?(event: unknown): boolean;
  /** Where an event has a piece of a longer text. */
  piecePaths: string[];
  errorEvent(message: string): { event?: string; data: object };
}

function countAt(value: unknown, path: string): number | undefined {
  const count = valueAtPath(value, path);
  return Number.isInteger(count) && Number(count) >= 0 && Number(count) <= TOKENS_MAX_COUNT ? Number(count) : undefined;
}

const isOfType = (event: unknown, ...types: unknown[]): boolean => types.includes(valueAtPath(event, "type"));

/** Counts are cumulative: a later one replaces an earlier, and one that is left out stays. */
function anthropicTokens(usage: unknown, before?: Tokens): Tokens | undefined {
  const [input, output] = [countAt(usage, "input_tokens"), countAt(usage, "output_tokens")];
  if (input === undefined && output === undefined) return undefined;
  const cacheWrite1h = countAt(usage, "cache_creation.ephemeral_1h_input_tokens") ?? before?.cacheWrite1h ?? 0;
  const written = countAt(usage, "cache_creation_input_tokens");
  return {
    input: input ?? before?.input ?? 0,
    output: output ?? before?.output ?? 0,
    cacheRead: countAt(usage, "cache_read_input_tokens") ?? before?.cacheRead ?? 0,
    cacheWrite: written === undefined ? (before?.cacheWrite ?? 0) : Math.max(0, written - cacheWrite1h),
    cacheWrite1h,
  };
}

const sumOf = (parts: Tokens[], name: keyof Tokens): number => parts.reduce((sum, part) => sum + part[name], 0);

/** Where a call sampled several times, as for a compaction, only its iterations add up to what is billed. */
function anthropicTokensAfter(event: unknown, before: Tokens | undefined): Tokens | undefined {
  const usage = valueAtPath(event, "usage") ?? valueAtPath(event, "message.usage");
  const iterations = valueAtPath(usage, "iterations");
  const parts = Array.isArray(iterations) ? iterations.flatMap((iteration) => anthropicTokens(iteration) ?? []) : [];
  const total = anthropicTokens(usage, before);
  if (!total || parts.length < 2) return total;
  for (const name of ["input", "output", "cacheRead"] as const) total[name] = Math.max(total[name], sumOf(parts, name));
  const written = sumOf(parts, "cacheWrite") + sumOf(parts, "cacheWrite1h");
  total.cacheWrite1h = Math.max(total.cacheWrite1h, sumOf(parts, "cacheWrite1h"));
  total.cacheWrite = Math.max(total.cacheWrite, written - total.cacheWrite1h);
  return total;
}

/** The input count includes what was read from the cache and written to it, and the output includes reasoning. */
function openAiTokens(usage: unknown, inputName: string, outputName: string): Tokens | undefined {
  const [prompt, output] = [countAt(usage, inputName), countAt(usage, outputName)];
  if (prompt === undefined || output === undefined) return undefined;
  const cacheRead = countAt(usage, `${inputName}_details.cached_tokens`) ?? 0;
  const cacheWrite = countAt(usage, `${inputName}_details.cache_write_tokens`) ?? 0;
  return { input: Math.max(0, prompt - cacheRead - cacheWrite), output, cacheRead, cacheWrite, cacheWrite1h: 0 };
}

const openAiHeaders: Dialect["headers"] = (apiKey, given) => ({
  authorization: `Bearer ${apiKey}`,
  "openai-beta": given.get("openai-beta"),
  // Codex lays out its requests to newer models differently, and says so here.
  "x-openai-internal-codex-responses-lite": given.get("x-openai-internal-codex-responses-lite"),
});

export const isError = (event: unknown): boolean => isOfType(event, "error") || Boolean(valueAtPath(event, "error"));

const messages: Dialect = {
  api: "anthropic",
  headers: (apiKey, given) => ({
    "x-api-key": apiKey,
    "anthropic-version": given.get("anthropic-version") ?? "2023-06-01",
    "anthropic-beta": given.get("anthropic-beta"),
  }),
  tokensAfter: anthropicTokensAfter,
  isLast: (event) => isOfType(event, "message_stop"),
  piecePaths: ["delta.text", "delta.thinking", "delta.partial_json"],
  errorEvent: (message) => ({ event: "error", data: { type: "error", error: { type: "api_error", message } } }),
};

const responses: Dialect = {
  api: "openai",
  headers: openAiHeaders,
  tokensAfter: (event) =>
    openAiTokens(valueAtPath(event, "response.usage") ?? valueAtPath(event, "usage"), "input_tokens", "output_tokens"),
  isLast: (event) => isOfType(event, "response.completed", "response.incomplete", "response.failed"),
  piecePaths: ["delta"],
  errorEvent: (message) => {
    // OpenAI documents the fields at the top, and sends them under `error`.
    const error = { type: "server_error", code: "server_error", message, param: null };
    return { event: "error", data: { ...error, type: "error", sequence_number: 0, error } };
  },
};

export const chat: Dialect = {
  api: "openai",
  headers: openAiHeaders,
  tokensAfter: (event) => openAiTokens(valueAtPath(event, "usage"), "prompt_tokens", "completion_tokens"),
  isLast: (event) => event === "[DONE]",
  // Some servers send no [DONE].
  isEnough: (event) => Boolean(valueAtPath(event, "choices.0.finish_reason")),
  piecePaths: ["content", "reasoning", "reasoning_content", "tool_calls.0.function.arguments"].map(
    (path) => `choices.0.delta.${path}`,
  ),
  errorEvent: (message) => ({ data: { error: { type: "server_error", code: "server_error", message } } }),
};

/** By the path after /v1. */
export const DIALECTS = new Map([
  ["messages", messages],
  ["responses", responses],
  ["chat/completions", chat],
]);

/** They take the same requests and count their tokens, which costs nothing. */
export const COUNTERS = new Map([
  ["messages/count_tokens", messages],
  ["responses/input_tokens", responses],
]);
