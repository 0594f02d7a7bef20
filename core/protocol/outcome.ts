// How an attempt ended, as the executor tells it.
import { z } from "zod";
import { INLINE_VALUE_MAX_BYTES } from "../limits.ts";
import { IN_SANDBOX } from "./link.ts";
import { TraceText } from "./trace.ts";

/** On one line and without tabs, as the journal and history need it. */
function isCompactJson(text: string): boolean {
  try {
    JSON.parse(text);
    return !/[\t\n]/.test(text);
  } catch {
    return false;
  }
}

export const Outcome = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("succeeded"),
    result: z
      .string()
      .max(INLINE_VALUE_MAX_BYTES)
      .refine((text) => text === IN_SANDBOX || isCompactJson(text)),
    /** What the run's log shows, where that is not the result itself. */
    shown: TraceText.optional(),
  }),
  z.object({
    type: z.literal("failed"),
    error: z.object({
      name: TraceText,
      message: TraceText,
      stack: TraceText.optional(),
      whole: z
        .string()
        .refine((text): boolean => text === IN_SANDBOX)
        .optional(),
    }),
    fatal: z.boolean(),
  }),
  z.object({ type: z.literal("lost"), reason: TraceText }),
]);
export type Outcome = z.infer<typeof Outcome>;
