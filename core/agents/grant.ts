// A grant is all that a sandbox holds. It is good at the gateway alone, and only while its attempt lasts:
//
//   POST     /gateway/models/PROVIDER/v1/…   Anthropic Messages, OpenAI Responses and Chat
//   GET|POST /gateway/git/…                  smart HTTP. It takes a push to the session's branch alone
//   GET      /gateway/skills                 the seeded skills
//   POST     /gateway/mcp                    Foldwork's own tools, and the agent's connectors
//   GET|PUT  /gateway/files/NAME             the session's attachments, large outputs and saved conversations

import { randomBytes } from "node:crypto";
import type { Caller } from "../caller.ts";
import type { Sender } from "../sessions/state.ts";
import type { Agent } from "./definition.ts";
import type { SessionWorkspace } from "./workspace.ts";

export const GATEWAY_PATH = "/gateway";

/** It names its session, so that checking it takes one call. */
export function newGrant(projectId: string, sessionId: string): string {
  return `fwg_${projectId}_${sessionId}_${randomBytes(32).toString("hex")}`;
}

export function sessionOfGrant(grant: string): { projectId: string; sessionId: string } | undefined {
  const [, projectId, sessionId] =
    /^fwg_(prj_[a-z0-9-]{1,20}_[0-9a-f]{24})_(ses_[0-9a-f]+)_[0-9a-f]{64}$/.exec(grant) ?? [];
  return projectId && sessionId ? { projectId, sessionId } : undefined;
}

/** What a session says of a grant that is good. */
export interface Admission {
  sessionId: string;
  /** The top of its family of subagents, or itself. */
  rootSessionId: string;
  /** How many ancestors it has. */
  depth: number;
  turnId: string;
  attemptId: string;
  branch: string;
  workspace: SessionWorkspace;
  /** Who sent the turn's message. The agent never holds more than they do now. */
  caller: Caller;
  /** With its run, where a workflow sent it. What the agent holds follows from this, and never from `caller` alone. */
  sentBy: Sender;
  agent: Omit<Agent, "instructions">;
}
