import { z } from "zod";
import { TRACE_TEXT_MAX_CHARACTERS } from "../limits.ts";

/** The executor cuts longer text, and adds a few words that say so. */
export const TraceText = z.string().max(TRACE_TEXT_MAX_CHARACTERS + 100);

/** What an attempt did on its way, with secret values masked. */
export const TraceEntry = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("log"),
    atMs: z.int().min(0).max(8e15),
    level: z.enum(["debug", "info", "warn", "error"]),
    text: TraceText,
  }),
  z.object({
    type: z.literal("call"),
    atMs: z.int().min(0).max(8e15),
    name: TraceText,
    displayName: TraceText.optional(),
    durationMs: z.number(),
    arguments: TraceText.describe("As a JSON array, cut when long"),
    result: TraceText.optional().describe("As JSON, cut when long"),
    error: TraceText.optional(),
  }),
]);
export type TraceEntry = z.infer<typeof TraceEntry>;
