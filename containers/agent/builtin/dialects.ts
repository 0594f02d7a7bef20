// How each API is spoken to. Only the library of the one in use is loaded.
import { randomUUID } from "node:crypto";
import type { LanguageModel, ModelMessage } from "ai";
import type { ModelApi } from "../../../core/models/provider.ts";

type ProviderOptions = ModelMessage["providerOptions"];

export interface Dialect {
  model: LanguageModel;
  options?: ProviderOptions;
  /** Marks a message as the end of what the provider should cache. */
  cacheMark?: ProviderOptions;
}

/** The best first. The next is for a provider that does not have its route. */
export type Dialects = (model: string, access: { baseURL: string; apiKey: string }) => [Dialect, ...Dialect[]];

export async function loadDialects(api: ModelApi): Promise<Dialects> {
  if (api === "anthropic") {
    const { createAnthropic } = await import("@ai-sdk/anthropic");
    return (model, access) => [
      { model: createAnthropic(access)(model), cacheMark: { anthropic: { cacheControl: { type: "ephemeral" } } } },
    ];
  }
  const { createOpenAI } = await import("@ai-sdk/openai");
  return (model, access) => {
    const provider = createOpenAI(access);
    // Nothing is kept at the provider: the conversation is ours, to roll back and to carry elsewhere.
    const options = { openai: { store: false, promptCacheKey: randomUUID() } };
    return [{ model: provider.responses(model), options }, { model: provider.chat(model) }];
  };
}
