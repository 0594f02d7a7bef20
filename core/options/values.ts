// The kinds of value that settings are made of. Each message goes on from the setting's name.
import { z } from "zod";
import { formatDuration, parseDurationMs } from "../duration.ts";
import { WAIT_MAX_DURATION_MS } from "../protocol/calls.ts";

/** The builder gets options as JSON, which has a function as this and then its source. */
export const FUNCTION_MARK = "[function]";

const DURATION_FORM = 'must be a duration such as "500ms", "30s", "5m", "2h" or "1d"';

export function durationMs(minMs: number, maxMs: number): z.ZodType<number, string> {
  const range = `must be between ${formatDuration(minMs)} and ${formatDuration(maxMs)}`;
  return z
    .string(DURATION_FORM)
    .transform((duration, context) => {
      const ms = parseDurationMs(duration);
      if (ms === undefined) context.addIssue(`${DURATION_FORM}, not ${JSON.stringify(duration)}`);
      return ms ?? z.NEVER;
    })
    .pipe(z.number().min(minMs, range).max(maxMs, range));
}

export const DurationMs = durationMs(0, WAIT_MAX_DURATION_MS);

export function wholeNumber(min: number, max?: number): z.ZodInt {
  const range = max ? `from ${min} to ${max.toLocaleString("en")}` : `that is ${min} or more`;
  const whole = z.int(`must be a whole number ${range}`).min(min);
  return max ? whole.max(max) : whole;
}

export const Count = wholeNumber(1);

export function oneOf<const Value extends string>(values: Value[]): z.ZodType<Value> {
  return z.enum(values, `must be one of ${values.map((value) => `"${value}"`).join(", ")}`);
}

/** Gives the function's source. */
export const Callback = z.preprocess(
  (value) => (typeof value === "function" ? `${FUNCTION_MARK}${value}` : value),
  z
    .string("must be a function")
    .startsWith(FUNCTION_MARK)
    .transform((marked) => marked.slice(FUNCTION_MARK.length)),
);
