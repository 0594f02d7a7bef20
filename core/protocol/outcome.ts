// How an attempt ended, as the executor tells it.
import { z } from "zod";
import { INLINE_VALUE_MAX_BYTES } from "../limits.ts";
import { WaitRequest } from "./calls.ts";
import { CompactJson } from "./json-text.ts";
import { IN_SANDBOX } from "./link.ts";
import { TraceText } from "./trace.ts";

const InlineValue = CompactJson.max(INLINE_VALUE_MAX_BYTES);
const OutputValue = z.union([InlineValue, z.literal(IN_SANDBOX).transform(String)]);

export const Outcome = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("succeeded"),
    result: OutputValue,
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
  /** A boundary returned a wait. `payload` is a child's input, or else the state; a child's state is in `state`. */
  z.object({
    type: z.literal("waiting"),
    wait: WaitRequest,
    payload: OutputValue.optional(),
    state: InlineValue.optional(),
  }),
  /**
   * The step gives its lease back and has not ended. It gets another once it has a record past `seenSequence`, or at
   * `untilMs`, or at once if it has neither a time nor an open wait.
   */
  z.object({
    type: z.literal("suspended"),
    seenSequence: z.int().optional(),
    untilMs: z.int().min(0).max(8e15).optional(),
  }),
  z.object({ type: z.literal("lost"), reason: TraceText }),
]);
export type Outcome = z.infer<typeof Outcome>;
