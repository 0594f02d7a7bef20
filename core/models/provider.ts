import { z } from "zod";

/** "openai" is both Responses and Chat. */
export const ModelApi = z.enum(["anthropic", "openai"]);
export type ModelApi = z.infer<typeof ModelApi>;

export const ProviderName = z
  .string()
  .regex(/^[\w-]{1,64}$/, "must be up to 64 letters, digits, dashes or underscores");

/** As its provider names it. */
export const ModelId = z.string().regex(/^[!-~]{1,200}$/, "must be the name of a model, of up to 200 ASCII characters");

/** `name` is PROVIDER/MODEL, where the model may have slashes of its own. */
export function splitModelName(name: string): { provider: string; model: string } {
  const [provider = "", ...rest] = name.split("/");
  return { provider, model: rest.join("/") };
}
