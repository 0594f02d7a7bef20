// A tool that the gateway serves to an agent over MCP. It runs in the Worker, so nothing in a sandbox can skip its checks.
import type { CallToolResult } from "@modelcontextprotocol/server";
import type { Ask, AskResponse } from "../../../core/sessions/items.ts";
import type { Sender } from "../../../core/sessions/state.ts";
import type { Env } from "../../../durable-objects/env.ts";
import type { Admitted } from "../admit.ts";

export interface AgentContext extends Admitted {
  env: Env;
}

export interface ToolCall extends AgentContext {
  /** Shows a request in the session, and waits for a person. Throws if the attempt ends first. */
  ask(ask: Omit<Ask, "id">): Promise<{ response: AskResponse; respondedBy: Sender }>;
}

export interface AgentTool {
  name: string;
  description: string;
  /** JSON Schema. `call` checks its own input. */
  inputSchema: Record<string, unknown>;
  /** Only these are offered to an agent that may change nothing. */
  isReadOnly: boolean;
  /** A refusal that it throws reaches the model as the tool's error. */
  call(input: unknown, call: ToolCall): Promise<CallToolResult>;
}

/** The tools of one kind that this agent may use in this turn. */
export type ToolSource = (context: AgentContext) => AgentTool[] | Promise<AgentTool[]>;
