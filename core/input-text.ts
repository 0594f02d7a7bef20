import { refuse } from "./errors.ts";
import { exceedsBytes, NotJsonError, toJsonText } from "./json.ts";
import { formatBytes } from "./limits.ts";

export function inputText(input: unknown, maxBytes: number, name = "input"): string {
  try {
    const text = toJsonText(input, name);
    if (!exceedsBytes(text, maxBytes)) return text;
  } catch (error) {
    if (error instanceof NotJsonError) refuse("invalid_input", error.message);
    throw error;
  }
  refuse("too_large", `The ${name} is larger than the limit of ${formatBytes(maxBytes)} of JSON.`);
}
