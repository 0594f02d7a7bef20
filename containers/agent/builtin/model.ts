// One answer of the model, streamed into items. An answer counts only if it is whole, so a retry repeats no tool.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type AssistantModelMessage, type FinishReason, type ModelMessage, streamText, type ToolSet } from "ai";
import { splitModelName } from "../../../core/models/provider.ts";
import type { Item } from "../../../core/sessions/items.ts";
import type { HarnessSetting, TurnHost } from "../harness.ts";
import type { Dialect, Dialects } from "./dialects.ts";
import { ModelFailure } from "./failures.ts";

const RETRY_DELAYS_MS = [250, 1000, 3000, 8000];
const RETRY_WAIT_MAX_MS = 60_000;

// They would go to the server's log, for each call.
globalThis.AI_SDK_LOG_WARNINGS = false;

export interface Question {
  instructions: string;
  messages: ModelMessage[];
  tools?: ToolSet;
  /** Its answer is not for the person. */
  isAside?: true;
}

export interface Answer {
  message: AssistantModelMessage | undefined;
  text: string;
  finishReason: FinishReason;
  /** Of the question and the answer together, or 0 if the provider did not say. */
  tokens: number;
}

export class Model {
  readonly #agent: HarnessSetting["agent"];
  readonly #provider: string;
  readonly #dialects: ReturnType<Dialects>;
  #dialect: Dialect;

  constructor({ agent, gatewayUrl, gatewayKey }: HarnessSetting, dialects: Dialects) {
    const { provider, model } = splitModelName(agent.model);
    this.#agent = agent;
    this.#provider = provider;
    this.#dialects = dialects(model, { baseURL: `${gatewayUrl}/models/${provider}/v1`, apiKey: gatewayKey });
    [this.#dialect] = this.#dialects;
  }

  async answer(question: Question, host: TurnHost): Promise<Answer> {
    for (let retries = 0; ; ) {
      try {
        return await this.#stream(question, host);
      } catch (error) {
        host.signal.throwIfAborted();
        const failure = new ModelFailure(error, this.#provider);
        if (failure.status === 404 || failure.status === 405) {
          const next = this.#dialects[this.#dialects.indexOf(this.#dialect) + 1];
          this.#dialect = next ?? this.#dialects[0];
          if (next) continue;
        }
        const delayMs = RETRY_DELAYS_MS[retries++];
        if (!failure.isPassing || delayMs === undefined || failure.waitMs > RETRY_WAIT_MAX_MS) throw failure;
        const waitMs = Math.max(failure.waitMs, delayMs);
        host.item({
          id: randomUUID(),
          type: "notice",
          text: `${failure.message}\nTrying again in ${waitMs / 1000} s.`,
        });
        await sleep(waitMs, undefined, { signal: host.signal });
      }
    }
  }

  async #stream({ instructions, messages, tools, isAside }: Question, host: TurnHost): Promise<Answer> {
    const { model, options, cacheMark } = this.#dialect;
    // Also where the last call ended, since the provider looks only a few blocks back from a mark.
    const marked = [messages.length - 1, messages.findLastIndex(({ role }) => role === "assistant") - 1];
    const result = streamText({
      model,
      instructions: { role: "system", content: instructions, providerOptions: cacheMark },
      messages: messages.map((one, index) => (marked.includes(index) ? { ...one, providerOptions: cacheMark } : one)),
      tools,
      reasoning: isAside ? undefined : this.#agent.effort,
      providerOptions: options,
      abortSignal: host.signal,
      maxRetries: 0,
      onError: () => {},
    });
    const open = new Map<string, Item>();
    const close = (key: string, status: Item["status"]): void => {
      const item = open.get(key);
      if (item) host.item({ ...item, status });
      open.delete(key);
    };
    let status: Item["status"] = "failed";
    try {
      for await (const part of result.stream) {
        if (part.type === "error") throw part.error;
        if (part.type === "reasoning-end") close(`reasoning-delta ${part.id}`, "completed");
        if ((part.type !== "text-delta" && part.type !== "reasoning-delta") || !part.text || isAside) continue;
        const key = `${part.type} ${part.id}`;
        const known = open.get(key);
        if (known) {
          known.text += part.text;
          host.text(known.id, part.text);
        } else {
          const type = part.type === "text-delta" ? "assistant_message" : "reasoning";
          const item: Item = { id: randomUUID(), type, text: part.text, status: "running" };
          open.set(key, item);
          host.item({ ...item });
        }
      }
      host.signal.throwIfAborted();
      const { finishReason, rawFinishReason, usage, text } = await result.finalStep;
      if (finishReason === "error" || (["other", "interrupted"].includes(finishReason) && !rawFinishReason)) {
        throw new Error("The stream ended before the answer did.");
      }
      const message = (await result.responseMessages).find((one) => one.role === "assistant");
      status = "completed";
      return { message, text, finishReason, tokens: usage.totalTokens ?? 0 };
    } finally {
      for (const key of open.keys()) close(key, status);
    }
  }
}
