// A tool that the gateway serves to an agent over MCP. It runs in the Worker, so nothing in a sandbox can skip its checks.
import type { CallToolResult, ServerContext } from "@modelcontextprotocol/server";
import type { AskingCall, Requirement } from "../../../core/sessions/approvals.ts";
import type { Answered } from "../../../core/sessions/engine/raised.ts";
import type { Ask } from "../../../core/sessions/items.ts";
import type { Env } from "../../../durable-objects/env.ts";
import type { Call } from "../../operations/invoke.ts";
import type { Admitted } from "../admit.ts";

export interface AgentContext extends Admitted {
  env: Env;
  /** For `invoke`, as the turn's sender. */
  operations: Call;
}

export interface AskOptions extends Pick<AskingCall, "connector"> {
  /** Once it aborts, the request expires and `ask` throws. */
  until?: AbortSignal;
  /** Asked then. The request shows an answer that came from outside the session, in place of expiring. */
  answerOutside?(): Promise<Answered | undefined>;
}

export interface ToolCall extends AgentContext {
  /** The name that it was called by. */
  tool: string;
  request: ServerContext;
  /** Aborts when the harness has given the call up. */
  signal: AbortSignal;
  /** The same when a harness sends this call again because its answer was lost. */
  idempotencyKey: string;
  /**
   * Shows a request in the session, and waits for a person. Throws if the attempt ends first. An approval can be
   * answered only by one who holds `needs`. `permit` is the usual way to one.
   */
  ask(ask: Omit<Ask, "id">, needs?: Requirement[], options?: AskOptions): Promise<Answered>;
}

export interface AgentTool {
  name: string;
  description: string;
  /** JSON Schema. `call` checks its own input. */
  inputSchema: Record<string, unknown>;
  /** Only these are offered to an agent that may change nothing. */
  isReadOnly: boolean;
  /** A call whose answer was lost is made again only if it is this, reads, or was still waiting for a person. */
  isIdempotent?: boolean;
  /** A refusal that it throws reaches the model as the tool's error. */
  call(input: unknown, call: ToolCall): Promise<CallToolResult>;
}

/** The tools of one kind that this agent may use in this turn. */
export type ToolSource = (context: AgentContext) => AgentTool[] | Promise<AgentTool[]>;
