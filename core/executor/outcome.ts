// Turns what a step returned or threw into what the shard stores.
import { byteLength, cut, exceedsBytes, toJsonText } from "../json.ts";
import { formatBytes, INLINE_VALUE_MAX_BYTES, TRACE_TEXT_MAX_CHARACTERS, VALUE_MAX_BYTES } from "../limits.ts";
import type { RunError } from "../operations/runs.ts";
import { IN_SANDBOX } from "../protocol/link.ts";
import type { Outcome } from "../protocol/outcome.ts";
import type { Runtime } from "./runtime.ts";
import type { Secrets } from "./secrets.ts";
import { isFatal } from "./settings.ts";

const CAUSES_MAX_COUNT = 5;

export interface Ending {
  outcome: Outcome;
  /** What stays in the sandbox for the shard to fetch. */
  output?: string;
}

export function forTrace(text: string, secrets: Secrets): string {
  // Masked first, or the cut could leave half of a secret showing.
  return cut(secrets.mask(text), TRACE_TEXT_MAX_CHARACTERS);
}

/** `what` is the value's name in errors. */
export function valueTextOf(value: unknown, what: string, maxBytes: number = VALUE_MAX_BYTES): string {
  const text = toJsonText(value, what);
  if (!exceedsBytes(text, maxBytes)) return text;
  const sizes = `${formatBytes(byteLength(text))} of JSON, and the limit is ${formatBytes(maxBytes)}`;
  throw new RangeError(`The step's ${what} is too large: it is ${sizes}. Store it elsewhere and return where.`);
}

export function endingOfResult(result: unknown, secrets: Secrets): Ending {
  const text = valueTextOf(result, "result");
  const shown = forTrace(text, secrets);
  if (exceedsBytes(text, INLINE_VALUE_MAX_BYTES)) {
    return { outcome: { type: "succeeded", result: IN_SANDBOX, shown }, output: text };
  }
  return { outcome: { type: "succeeded", result: text, shown: shown === text ? undefined : shown } };
}

export function endingOfError(thrown: unknown, secrets: Secrets, runtime: Runtime): Ending {
  const described = describe(thrown, secrets, runtime);
  const name = forTrace(described.name, secrets);
  const message = cut(secrets.mask(described.message), VALUE_MAX_BYTES);
  const stack = described.stack && forTrace(described.stack, secrets);
  const fatal = isFatal(thrown);
  if (message.length <= TRACE_TEXT_MAX_CHARACTERS)
    return { outcome: { type: "failed", error: { name, message, stack }, fatal } };
  return {
    outcome: { type: "failed", error: { name, message: forTrace(message, secrets), stack, whole: IN_SANDBOX }, fatal },
    output: JSON.stringify({ name, message, stack }),
  };
}

/** An error from a record. Its stack is the recorded one, which has been tidied already. */
export class RecordedError extends Error {
  constructor({ name, message, stack }: RunError) {
    super(message);
    this.name = name;
    this.stack = stack ?? `${name}: ${message}`;
  }
}

/** The caller masks it. */
export function describe(thrown: unknown, secrets: Secrets, runtime: Runtime, depth = 0): RunError {
  if (thrown instanceof RecordedError) {
    return { name: String(thrown.name), message: String(thrown.message), stack: String(thrown.stack) };
  }
  if (!(thrown instanceof Error)) {
    return { name: "Error", message: typeof thrown === "string" ? thrown : runtime.inspect(thrown) };
  }
  const name = thrown.name === "Error" ? thrown.constructor.name || "Error" : String(thrown.name);
  const inner =
    thrown instanceof AggregateError && depth < CAUSES_MAX_COUNT ? thrown.errors.slice(0, CAUSES_MAX_COUNT) : [];
  const message = [
    String(thrown.message),
    ...inner.map((error) => describe(error, secrets, runtime, depth + 1).message),
  ]
    .filter(Boolean)
    .join("\n");
  // A stack starts with the message. Only its first line is kept there, so that a long one leaves room for the frames.
  const frames = runtime.tidyStack(String(thrown.stack ?? "").replace(String(thrown.message), ""));
  const lines = [`${name}: ${message.length > 1000 ? "…" : secrets.mask(message).split("\n")[0]}`, frames];
  if (thrown.cause !== undefined && depth < CAUSES_MAX_COUNT) {
    const cause = describe(thrown.cause, secrets, runtime, depth + 1);
    lines.push(`Caused by ${cause.stack ?? cause.message}`);
  }
  return { name, message, stack: lines.filter(Boolean).join("\n") };
}
