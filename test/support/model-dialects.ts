// One reply, as each of the three APIs would put it.
import { randomUUID } from "node:crypto";

export type Dialect = "messages" | "responses" | "chat";

export interface Said {
  /** A list is streamed piece by piece. */
  text?: string | string[];
  /** Streamed first, in Messages and Responses. */
  reasoning?: string;
  toolCalls?: { name: string; input: unknown; namespace?: string }[];
  /** No count includes another. By default 10 in and 5 out. */
  usage?: { input?: number; output?: number; cacheRead?: number; cacheWrite?: number; cacheWrite1h?: number };
}

interface Asked {
  model: string;
  stream_options?: { include_usage?: boolean };
}

function partsOf({ text = [], reasoning, toolCalls = [], usage }: Said) {
  const pieces = [text].flat();
  const calls = toolCalls.map((call) => ({ ...call, id: `call_${randomUUID()}`, json: JSON.stringify(call.input) }));
  const counts = { input: 10, output: 5, cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0, ...usage };
  return { id: randomUUID(), reasoning, pieces, text: pieces.join(""), calls, ...counts };
}
type Parts = ReturnType<typeof partsOf>;

const sse = (data: object, isContent = false) => ({
  text: `${"type" in data ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`,
  isContent,
});

function message({ model }: Asked, { id, text, calls, input, output, cacheRead, cacheWrite, cacheWrite1h }: Parts) {
  const tools = calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input }));
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: [...(text ? [{ type: "text", text }] : []), ...tools],
    stop_reason: calls.length > 0 ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: {
      input_tokens: input,
      output_tokens: output,
      cache_read_input_tokens: cacheRead,
      cache_creation_input_tokens: cacheWrite + cacheWrite1h,
      cache_creation: { ephemeral_5m_input_tokens: cacheWrite, ephemeral_1h_input_tokens: cacheWrite1h },
    },
  };
}

function* messageEvents(asked: Asked, parts: Parts) {
  const { content, stop_reason, usage, ...rest } = message(asked, parts);
  const begun = { ...rest, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
  yield sse({ type: "message_start", message: begun });
  if (parts.reasoning) {
    yield sse({ type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "" } });
    yield sse({ type: "content_block_delta", index: 0, delta: { type: "thinking_delta", thinking: parts.reasoning } });
    yield sse({ type: "content_block_delta", index: 0, delta: { type: "signature_delta", signature: parts.id } });
    yield sse({ type: "content_block_stop", index: 0 });
  }
  for (const [position, block] of content.entries()) {
    const index = position + (parts.reasoning ? 1 : 0);
    const content_block = "text" in block ? { ...block, text: "" } : { ...block, input: {} };
    yield sse({ type: "content_block_start", index, content_block });
    const deltas =
      "text" in block
        ? parts.pieces.map((text) => ({ type: "text_delta", text }))
        : [{ type: "input_json_delta", partial_json: JSON.stringify(block.input) }];
    for (const delta of deltas) yield sse({ type: "content_block_delta", index, delta }, true);
    yield sse({ type: "content_block_stop", index });
  }
  // Counts are cumulative, and null leaves one as it was.
  const { cache_creation: _, ...totals } = usage;
  for (const counts of [totals, { output_tokens: parts.output, cache_read_input_tokens: null }])
    yield sse({ type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: counts });
  yield sse({ type: "message_stop" });
}

function response({ model }: Asked, { id, text, calls, input, output, cacheRead, cacheWrite }: Parts) {
  const content = [{ type: "output_text", text, annotations: [] }];
  const tools = calls.map(({ id, name, namespace, json }) => ({
    type: "function_call",
    namespace,
    id: `fc_${id}`,
    call_id: id,
    name,
    arguments: json,
    status: "completed",
  }));
  const said = { type: "message", id: `msg_${id}`, role: "assistant", status: "completed", content };
  return {
    id: `resp_${id}`,
    object: "response",
    created_at: 1,
    status: "completed",
    model,
    output: [...(text ? [said] : []), ...tools],
    usage: {
      input_tokens: input + cacheRead + cacheWrite,
      input_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
      output_tokens: output,
      output_tokens_details: { reasoning_tokens: Math.floor(output / 2) },
      total_tokens: input + cacheRead + cacheWrite + output,
    },
  };
}

function* responseEvents(asked: Asked, parts: Parts) {
  const whole = response(asked, parts);
  yield sse({ type: "response.created", response: { ...whole, status: "in_progress", output: [], usage: null } });
  if (parts.reasoning) {
    const item = { type: "reasoning", id: `rs_${parts.id}`, encrypted_content: parts.id };
    const at = { item_id: item.id, output_index: 0, summary_index: 0 };
    yield sse({ type: "response.output_item.added", output_index: 0, item });
    yield sse({ type: "response.reasoning_summary_text.delta", ...at, delta: parts.reasoning });
    yield sse({ type: "response.output_item.done", output_index: 0, item });
  }
  for (const [position, item] of whole.output.entries()) {
    const output_index = position + (parts.reasoning ? 1 : 0);
    const begun = { ...item, status: "in_progress", ...("content" in item ? { content: [] } : { arguments: "" }) };
    yield sse({ type: "response.output_item.added", output_index, item: begun });
    const type = "content" in item ? "response.output_text.delta" : "response.function_call_arguments.delta";
    for (const delta of "content" in item ? parts.pieces : [item.arguments])
      yield sse({ type, item_id: item.id, output_index, content_index: 0, delta }, true);
    yield sse({ type: "response.output_item.done", output_index, item });
  }
  yield sse({ type: "response.completed", response: whole });
}

function completion({ model }: Asked, { id, text, calls, input, output, cacheRead, cacheWrite }: Parts) {
  const tools = calls.map(({ id, name, json }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: json },
  }));
  const message = { role: "assistant", content: text, tool_calls: tools.length > 0 ? tools : undefined };
  return {
    id: `chatcmpl-${id}`,
    object: "chat.completion",
    created: 1,
    model,
    choices: [{ index: 0, message, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }] as const,
    usage: {
      prompt_tokens: input + cacheRead + cacheWrite,
      prompt_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
      completion_tokens: output,
      completion_tokens_details: { reasoning_tokens: Math.floor(output / 2) },
      total_tokens: input + cacheRead + cacheWrite + output,
    },
  };
}

function* completionEvents(asked: Asked, parts: Parts) {
  const { choices, usage, ...rest } = completion(asked, parts);
  const [{ message, finish_reason }] = choices;
  const head = { ...rest, object: "chat.completion.chunk" };
  const chunk = (delta: object, finish_reason?: string) => ({ ...head, choices: [{ index: 0, delta, finish_reason }] });
  yield sse(chunk({ role: "assistant", content: "" }));
  for (const content of parts.pieces) yield sse(chunk({ content }), true);
  for (const call of message.tool_calls ?? []) yield sse(chunk({ tool_calls: [call] }), true);
  yield sse(chunk({}, finish_reason));
  if (asked.stream_options?.include_usage) yield sse({ ...head, choices: [], usage });
  yield { text: "data: [DONE]\n\n", isContent: false };
}

export const answerOf = (dialect: Dialect, asked: Asked, said: Said) =>
  ({ messages: message, responses: response, chat: completion })[dialect](asked, partsOf(said));

export const eventsOf = (dialect: Dialect, asked: Asked, said: Said) =>
  ({ messages: messageEvents, responses: responseEvents, chat: completionEvents })[dialect](asked, partsOf(said));
