import type { CallToolResult, TextContent } from "@modelcontextprotocol/server";
import { z } from "zod";
import { cut } from "../../core/json.ts";

/** Claude Code, for one, cuts a tool's result at 25,000 tokens. */
export const TEXT_MAX_CHARACTERS = 60_000;

export const textBlock = (text: string): TextContent => ({ type: "text", text });

export function failure(text: string): CallToolResult {
  return { content: [textBlock(text)], isError: true };
}

export function structured(value: Record<string, unknown>): CallToolResult {
  return { content: [textBlock(JSON.stringify(value))], structuredContent: value };
}

/** The longest fields go last, so that a run's large input does not hide its result or its error. */
export function bounded(answer: Record<string, unknown>): CallToolResult {
  if (JSON.stringify(answer).length <= TEXT_MAX_CHARACTERS) return structured(answer);
  const fields = Object.entries(answer)
    .filter(([, value]) => value !== undefined)
    .map((field) => field.map((part) => JSON.stringify(part)).join(":"));
  const text = `{${fields.sort((one, other) => one.length - other.length).join()}}`;
  const notice = "The call was made, but its answer is too long to show whole. For a list, ask for a lower limit.";
  return { content: [textBlock(cut(text, TEXT_MAX_CHARACTERS)), textBlock(notice)] };
}

export const Offset = z.int().min(0).default(0).describe("The character to start at, to read on in a long text");

export function partOfText(text: string, offset: number): CallToolResult {
  const part = text.slice(offset, offset + TEXT_MAX_CHARACTERS).replace(/[\ud800-\udbff]$/, "");
  const end = offset + part.length;
  const more = `This is only a part of its ${text.length} characters. Read on with offset: ${end}.`;
  return { content: end < text.length ? [textBlock(part), textBlock(more)] : [textBlock(part)] };
}
