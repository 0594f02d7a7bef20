// What the builder and the edge must agree on about a project's MCP server.
import { z } from "zod";

/** Clients put `mcp__SERVER__` before a name and allow 64 characters in all, which leaves 17 for the server's name. */
const TOOL_NAME_MAX_CHARACTERS = 40;

export const ToolName = z
  .string()
  .regex(
    new RegExp(`^[A-Za-z][\\w-]{0,${TOOL_NAME_MAX_CHARACTERS - 1}}$`),
    `must start with a letter and have up to ${TOOL_NAME_MAX_CHARACTERS} letters, digits, dashes or underscores, since clients add a prefix and refuse more than 64 characters`,
  );

export const BUILT_IN_TOOL_NAMES = [
  "wait_for_run",
  "cancel_run",
  "ask_agent",
  "wait_for_agent",
  "stop_agent",
  "search_documents",
  "list_documents",
  "read_document",
] as const;
export type BuiltInToolName = (typeof BUILT_IN_TOOL_NAMES)[number];

export const DEFAULT_URI_PREFIX = "foldwork://documents/";

/** Under `mcp` in `.work/project.json`. */
export const McpSettings = z.strictObject({
  instructions: z.string().max(8192).optional(),
  uriPrefix: z
    .string()
    .regex(
      /^(?!https?:|file:)[a-z][a-z\d+.-]{0,63}:\/\/([a-z\d.-]{1,64}\/)?$/,
      'must be a scheme of your own, and may have one more part, as in "acme://docs/"',
    )
    .optional(),
});
export type McpSettings = z.infer<typeof McpSettings>;
