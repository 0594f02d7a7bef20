// A conversation that nears the model's limit is replaced by the model's own summary of it.
import type { ModelMessage } from "ai";
import { cut } from "../../../core/json.ts";
import type { TurnHost } from "../harness.ts";
import { partsOf } from "./conversation.ts";
import { ModelFailure } from "./failures.ts";
import type { Model } from "./model.ts";

/** A model with a smaller window refuses sooner, which also starts a compaction. */
export const COMPACT_AT_TOKENS = 150_000;

const TRANSCRIPT_MAX_CHARACTERS = 400_000;
const TRANSCRIPT_MIN_CHARACTERS = 4000;
const TOOL_TEXT_MAX_CHARACTERS = 2000;

const INSTRUCTIONS = `Summarize this transcript of an agent's work. The agent will go on from your summary alone.
Keep what the user asked for and ruled out, what was decided and why, the files that were changed, what was tried and failed, and what is left to do. Give names, paths and figures exactly.`;

export function ends(text: string, maxCharacters: number, note = ""): string {
  if (text.length <= maxCharacters) return text;
  const half = Math.floor(maxCharacters / 2);
  const gap = `\n… (${text.length - 2 * half} characters are left out${note})\n`;
  return (text.slice(0, half) + gap + text.slice(-half)).toWellFormed();
}

function linesOf(message: ModelMessage): string[] {
  return partsOf(message).flatMap((part) => {
    if (part.type === "text") return `${message.role}: ${part.text}`;
    if (part.type === "tool-call")
      return `${part.toolName}: ${cut(JSON.stringify(part.input), TOOL_TEXT_MAX_CHARACTERS)}`;
    if (part.type !== "tool-result" || !("value" in part.output)) return [];
    return `result: ${ends(String(part.output.value), TOOL_TEXT_MAX_CHARACTERS)}`;
  });
}

export async function summaryOf(messages: ModelMessage[], model: Model, host: TurnHost): Promise<ModelMessage> {
  const transcript = messages.flatMap(linesOf).join("\n\n");
  for (let size = Math.min(transcript.length, TRANSCRIPT_MAX_CHARACTERS); ; size /= 2) {
    try {
      const asked: ModelMessage = { role: "user", content: `${ends(transcript, size)}\n\nNow write the summary.` };
      const { text } = await model.answer({ instructions: INSTRUCTIONS, messages: [asked], isAside: true }, host);
      if (!text.trim()) throw new Error("The conversation is too long, and the model gave no summary of it.");
      const preface = "This is a summary of the conversation so far, with the work already done on the next message:";
      return { role: "user", content: `${preface}\n\n${text}` };
    } catch (error) {
      if (!(error instanceof ModelFailure && error.isOverflow) || size < TRANSCRIPT_MIN_CHARACTERS) throw error;
    }
  }
}
