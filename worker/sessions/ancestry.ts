// Puts what a session's ancestors allow into the agent that its turn runs with, so whatever obeys the agent obeys them.
import type { Agent, AgentDefinition } from "../../core/agents/definition.ts";
import { narrowedBy } from "../../core/agents/narrowing.ts";
import { type Answer, unwrap } from "../../core/errors.ts";
import type { TurnRequest } from "../../core/protocol/turns.ts";
import type { SessionInfo } from "../../core/sessions/state.ts";
import { findAgent } from "../agents/resolve.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

const AS_SUBAGENT =
  "You are a subagent, started by another agent. The last message of each of your turns is your report to it, so let that stand on its own.";

/** The agent that it had when it delegated, and then the one that it has now. A fork can outlive its ancestors. */
async function agentsOf(
  project: ProjectHandle,
  { sessionId, agent }: SessionInfo["ancestors"][number],
  hasProgram: boolean,
): Promise<(AgentDefinition & Pick<Agent, "slug" | "hash">)[]> {
  const reply = (await project.session(sessionId).info()) as Answer<SessionInfo>;
  const slugs = new Set([agent, reply.refusal?.code === "not_found" ? agent : unwrap(reply).agent]);
  return Promise.all(Array.from(slugs, async (slug) => ({ ...(await findAgent(project, slug, hasProgram)), slug })));
}

export async function withinAncestry(project: ProjectHandle, own: Agent, request: TurnRequest): Promise<Agent> {
  const { ancestors, rootId, isReadOnly, workspace } = request;
  if (ancestors.length === 0) return own;
  const above = await Promise.all(ancestors.map((one) => agentsOf(project, one, workspace.reach !== "empty")));
  const root = above[ancestors.findIndex(({ sessionId }) => sessionId === rootId)]?.at(-1);
  const agent = { ...above.flat().reduce(narrowedBy<Agent>, own), budgetUsd: (root ?? own).budgetUsd };
  agent.chain = [...above.flat(), own].map(({ slug, hash, connections, sandboxing }) => ({
    slug,
    hash,
    connections,
    sandboxing,
  }));
  if (root) agent.instructions += `\n\n${AS_SUBAGENT}`;
  return isReadOnly ? { ...agent, isReadOnly, sandboxing: "contained" } : agent;
}
