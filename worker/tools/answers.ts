import type { CallToolResult, TextContent } from "@modelcontextprotocol/server";
import { z } from "zod";

/** Claude Code, for one, cuts a tool's result at 25,000 tokens. */
export const TEXT_MAX_CHARACTERS = 60_000;

export const textBlock = (text: string): TextContent => ({ type: "text", text });

export function failure(text: string): CallToolResult {
  return { content: [textBlock(text)], isError: true };
}

export function structured(value: Record<string, unknown>): CallToolResult {
  return { content: [textBlock(JSON.stringify(value))], structuredContent: value };
}

export const Offset = z.int().min(0).default(0).describe("The character to start at, to read on in a long text");

export function partOfText(text: string, offset: number): CallToolResult {
  const part = text.slice(offset, offset + TEXT_MAX_CHARACTERS).replace(/[\ud800-\udbff]$/, "");
  const end = offset + part.length;
  const more = `This is only a part of its ${text.length} characters. Read on with offset: ${end}.`;
  return { content: end < text.length ? [textBlock(part), textBlock(more)] : [textBlock(part)] };
}
