import type { CallToolResult } from "@modelcontextprotocol/server";
import type { z } from "zod";
import { schemaOf } from "../../http/openapi.ts";
import { parseArguments } from "../../tools/built-in.ts";
import type { AgentTool, ToolCall } from "./tool.ts";

interface Definition<Input extends z.ZodObject>
  extends Pick<AgentTool, "name" | "description" | "isReadOnly" | "isIdempotent"> {
  input: Input;
  run(input: z.output<Input>, call: ToolCall): Promise<CallToolResult>;
}

/** Call it once, at a module's top: a tool's JSON Schema is worked out here. */
export function defineTool<Input extends z.ZodObject>({ input, run, ...about }: Definition<Input>): AgentTool {
  return {
    ...about,
    inputSchema: schemaOf(input, "input"),
    call: (given, call) => run(parseArguments(input, given), call),
  };
}
