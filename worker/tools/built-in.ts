// Tools that the server has of itself, at a project's URL or at /mcp.
import type { CallToolResult, ServerContext, Tool } from "@modelcontextprotocol/server";
import type { z } from "zod";
import type { Need } from "../../core/access/need.ts";
import { refuse } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import type { Hints } from "../../core/operations/triggers.ts";
import { schemaOf } from "../http/openapi.ts";
import type { Call } from "../operations/invoke.ts";

export const READS: Hints = { readOnly: true, destructive: false, idempotent: true, openWorld: false };

export interface BuiltInTool<Input extends z.ZodObject = z.ZodObject> {
  title: string;
  description: string;
  hints: Hints;
  /** Only those who hold it see the tool. The operations that it calls make their own checks. */
  need: Need;
  input: Input;
  output?: z.ZodObject;
  run(input: z.output<Input>, call: Call, context: ServerContext): Promise<CallToolResult>;
}

export function builtIn<Input extends z.ZodObject>(tool: BuiltInTool<Input>): BuiltInTool {
  return tool;
}

export function annotationsOf(title: string | undefined, hints: Hints): Tool["annotations"] {
  return {
    title,
    readOnlyHint: hints.readOnly,
    destructiveHint: hints.destructive,
    idempotentHint: hints.idempotent,
    openWorldHint: hints.openWorld,
  };
}

export function listBuiltIn(tools: Record<string, BuiltInTool>, isShown: (need: Need) => boolean): Tool[] {
  return Object.entries(tools)
    .filter(([, { need }]) => isShown(need))
    .map(([name, { title, description, hints, input, output }]) => ({
      name,
      title,
      description,
      inputSchema: schemaOf(input, "input") as Tool["inputSchema"],
      outputSchema: output && schemaOf(output, "output"),
      annotations: annotationsOf(title, hints),
    }));
}

export function runBuiltIn(
  tool: BuiltInTool,
  given: unknown,
  call: Call,
  context: ServerContext,
): Promise<CallToolResult> {
  return tool.run(parseArguments(tool.input, given), call, context);
}

export function parseArguments<Input extends z.ZodObject>(input: Input, given: unknown): z.output<Input> {
  const { data, error } = input.safeParse(given ?? {});
  if (error) refuse("invalid_request", `The arguments do not fit. ${describeIssues(error.issues, "arguments")}.`);
  return data;
}
