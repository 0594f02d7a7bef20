// What a session asks of the Worker before each attempt, since only the Worker knows what someone holds now.
import type { Agent } from "../agents/definition.ts";
import type { SessionWorkspace } from "../agents/workspace.ts";
import type { Caller } from "../caller.ts";
import type { Sender, SendingRun, SessionInfo } from "../sessions/state.ts";

export interface TurnRequest
  extends Pick<SessionInfo, "agent" | "model" | "effort" | "workspace" | "rootId" | "ancestors" | "isReadOnly"> {
  sentBy: Sender;
}

export interface PreparedTurn {
  agent: Agent;
  caller: Caller;
  run?: SendingRun;
}

export interface BranchMove {
  workspace: SessionWorkspace;
  sha: string | null;
  mover: Sender;
  /** A subagent's branch appears only with its first change. */
  isHidden?: boolean;
}

/** A run that wants a signal when a turn ends, or with `onRequest` also when it waits for a person. */
export interface Watcher {
  runId: string;
  workflowName: string;
  signal: string;
  onRequest?: boolean;
}

export interface TurnSignal extends Omit<Watcher, "onRequest"> {
  /** The same when it is sent again. */
  key: string;
  /** JSON. */
  value: string;
}
