// A client asks one of the project's agents. A turn that outlasts the call gives a handle, as a run does.
import type { CallToolResult, ServerContext, Tool } from "@modelcontextprotocol/server";
import { z } from "zod";
import { ERROR_STATUS, refuse } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import { agents } from "../../core/operations/agents.ts";
import { type Inspection, sessionCalls } from "../../core/operations/session-calls.ts";
import { isOpen, TurnStatus } from "../../core/sessions/state.ts";
import { errorBodyOf } from "../http/route.ts";
import { type Call, invoke } from "../operations/invoke.ts";
import { failure, structured, TEXT_MAX_CHARACTERS } from "./answers.ts";
import { builtIn, READS } from "./built-in.ts";
import { progressOf, WAIT_DEFAULT_MS, WaitSeconds } from "./protocol.ts";

/** Access is checked again, and progress is sent, after each. */
const SLICE_MS = 3000;

const Handle = z.strictObject({
  sessionId: z.string().max(100).describe("From ask_agent"),
  turnId: z.string().max(100).describe("From ask_agent"),
});
type Handle = z.infer<typeof Handle>;

const Reply = z.object({
  ...Handle.shape,
  status: TurnStatus,
  answer: z.string().optional(),
  result: z.record(z.string(), z.unknown()).optional().describe("Where a resultSchema was given"),
  question: z.object({ text: z.string(), options: z.array(z.string()).optional() }).optional(),
  next: z.string().optional().describe("What to do, while there is no answer yet"),
});

const STILL_WORKING =
  "The agent is still at work. Call wait_for_agent with this sessionId and turnId. Do not ask again.";

function nextOf({ request, activity }: Inspection): string {
  if (request?.takesText) return "The agent has a question. Answer it with ask_agent and this sessionId.";
  if (request) return `A person must respond to this in Foldwork first: ${request.text}\nThen call wait_for_agent.`;
  return activity === "waiting"
    ? "It is at a spending cap, which an owner must raise. Then call wait_for_agent."
    : STILL_WORKING;
}

function replyOf(handle: Handle, inspection: Inspection | undefined): CallToolResult {
  const { turn, request } = inspection ?? {};
  if (!inspection || !turn) return structured({ ...handle, status: "running", next: STILL_WORKING });
  const { status, text, result, error } = turn;
  if (status === "completed") return structured({ ...handle, status, answer: cut(text, TEXT_MAX_CHARACTERS), result });
  if (!isOpen(turn))
    return failure(`${handle.turnId} of the session ${handle.sessionId} is ${status}. ${error?.message ?? ""}`.trim());
  const question = request?.takesText ? { text: request.text, options: request.options } : undefined;
  return structured({ ...handle, status, question, next: nextOf(inspection) });
}

async function follow(call: Call, context: ServerContext, handle: Handle, endMs: number): Promise<CallToolResult> {
  let inspection: Inspection | undefined;
  do {
    await progressOf(context)?.("The agent is at work");
    const waitMs = Math.max(0, Math.min(SLICE_MS, Math.floor(endMs - Date.now())));
    try {
      inspection = await invoke(sessionCalls.inspect, call, () => ({ ...handle, waitMs }));
    } catch (error) {
      // The turn outlives a restart, and an error would have the model ask again.
      if (ERROR_STATUS[errorBodyOf(error).code] < 500) throw error;
      break;
    }
    if (inspection.activity !== "working" || !inspection.turn || !isOpen(inspection.turn)) break;
  } while (Date.now() < endMs && !context.mcpReq.signal.aborted);
  return replyOf(handle, inspection);
}

const { content, agentSlug, resultSchema } = sessionCalls.deliver.input.shape;

export const askAgent = builtIn({
  title: "Ask an agent",
  description:
    "Ask one of this project's agents, and get its answer. To go on with a conversation, or to answer the agent's question, pass its sessionId.",
  hints: { readOnly: false, destructive: true, idempotent: false, openWorld: true },
  need: "agent",
  input: z.strictObject({
    message: content,
    agent: agentSlug.describe("For a new conversation. It can be left out where there is only one"),
    sessionId: Handle.shape.sessionId.optional(),
    resultSchema: resultSchema.describe("The JSON Schema of an object that the agent must give as its result"),
  }),
  output: Reply,
  async run({ message, agent, sessionId, resultSchema }, call, context) {
    const endMs = Date.now() + WAIT_DEFAULT_MS;
    const before =
      sessionId === undefined ? undefined : await invoke(sessionCalls.inspect, call, () => ({ sessionId }));
    if (before && agent && agent !== before.agent)
      refuse("invalid_request", `That conversation is with ${before.agent}. Leave sessionId out to start another.`);
    const requestId = before?.request?.takesText ? before.request.id : undefined;
    const terms = requestId ? { requestId } : { resultSchema };
    const fields = { content: message, agentSlug: agent, sessionId, source: "mcp", ...terms };
    return follow(call, context, await invoke(sessionCalls.deliver, call, () => fields), endMs);
  },
});

export const waitForAgent = builtIn({
  title: "Wait for an agent",
  description: "Get the answer to an ask_agent call that ended while the agent was still at work.",
  hints: READS,
  need: "agent",
  input: Handle.extend({ seconds: WaitSeconds }),
  output: Reply,
  run: ({ seconds, ...handle }, call, context) => follow(call, context, handle, Date.now() + seconds * 1000),
});

export const stopAgent = builtIn({
  title: "Stop an agent",
  description: "Stop the agent's work on an ask_agent call. What it has done is not undone.",
  hints: { ...READS, readOnly: false, destructive: true },
  need: "agent",
  input: Handle,
  output: Handle,
  async run(handle, call) {
    await invoke(sessionCalls.interrupt, call, () => ({ ...handle }));
    return structured(handle);
  },
});

/** A model can choose only among the agents that it is told of. */
export async function withAgentsNamed(tool: Tool, call: Call): Promise<Tool> {
  if (tool.name !== "ask_agent") return tool;
  const { items } = await invoke(agents.list, call, () => ({ limit: PAGE_MAX_ITEMS }));
  const lines = items.flatMap(({ slug, name, description, problem }) =>
    problem ? [] : `- ${slug}: ${cut((description ?? name ?? "").replace(/\s+/g, " "), 200)}`,
  );
  return { ...tool, description: [`${tool.description} The agents:`, ...lines].join("\n") };
}
