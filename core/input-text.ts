import { refuse } from "./errors.ts";
import { sha256Hex } from "./ids.ts";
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

/** A sender that builds its request again may order the keys differently. */
export function digestOf(input: unknown): string {
  const sortKeys = (_key: string, value: unknown): unknown =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return sha256Hex(JSON.stringify(input ?? null, sortKeys));
}
