// Types alone: `host.sessions`.
import type { Untyped } from "./json.ts";

/** A key is the workflow's own name for a session, such as a thread's id. Each caller has keys of its own. */
export type SessionAddress = { key: string; sessionId?: undefined } | { sessionId: string; key?: undefined };

export type SessionUsage = {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  costUsd: number;
  unpricedCalls: number;
};

export type AgentRequest = {
  id: string;
  kind: "question" | "approval";
  text: string;
  options?: string[];
  /** Whether a delivery with its id as `requestId` can answer it. */
  takesText: boolean;
};

/** What a turn came to. It is also the value of a delivery's signal. */
export type TurnOutcome<Result = Untyped> = {
  sessionId: string;
  turnId: string;
  /** From 1, in the order of sending. */
  number: number;
  status:
    | "queued"
    | "preparing"
    | "running"
    | "waiting"
    | "completed"
    | "failed"
    | "interrupted"
    | "canceled"
    | "rolled_back";
  /** The agent's last message. */
  text: string;
  isTextCut: boolean;
  /** Of a completed turn that was sent with a `resultSchema`. */
  result?: Result;
  request?: AgentRequest;
  error: { message: string } | null;
  usage: SessionUsage;
  checkpoint: { before: string | null; after: string | null };
};

/** With neither a key nor an id, it starts a session of its own. */
export type SessionDelivery = (SessionAddress | { key?: undefined; sessionId?: undefined }) & {
  content: string;
  /** For a new session. By default the workflow's only agent. */
  agentSlug?: string;
  title?: string;
  /** A label for a new session, in place of "workflow". */
  source?: "slack";
  /** The turn starts from this commit of a repository on a code host. */
  checkout?: { connection: string; repo: string; ref?: string };
  /** The JSON Schema of an object that the agent must submit. */
  resultSchema?: object;
  /** "interrupt" stops the turn under way, and goes ahead of the queue. */
  dispatch?: "queue" | "interrupt";
  /** The content answers this question, and begins no turn. */
  requestId?: string;
  /** This run gets a signal of this name when the turn ends, with its `TurnOutcome`. */
  signal?: string;
  /** The signal comes early if the turn waits for a person. */
  signalOnRequest?: boolean;
  /** By default it is the same for each attempt of the step. Give one to count once across runs. */
  idempotencyKey?: string;
};

export type SessionInspection = {
  id: string;
  title: string;
  agent: string;
  activity: "idle" | "working" | "waiting";
  isArchived: boolean;
  turn: TurnOutcome | null;
  request?: AgentRequest;
};

export type SessionHistoryItem = {
  id: string;
  turnId: string | null;
  /** Such as "user_message", "assistant_message" or "command". */
  type: string;
  text: string;
  title?: string;
};

export type Paged = { limit?: number; cursor?: string };
export type Page<Item> = { items: Item[]; nextCursor: string | null };

/** Each needs the session's agent among the workflow's `agents`. Lists give the newest first. */
export interface SessionCalls {
  deliver(args: SessionDelivery): { sessionId: string; turnId: string };
  inspect(args: SessionAddress & { turnId?: string }): SessionInspection;
  history(args: SessionAddress & Paged): Page<SessionHistoryItem>;
  results(args: SessionAddress & Paged): Page<TurnOutcome>;
  usage(args: SessionAddress): SessionUsage;
  interrupt(args: SessionAddress & { turnId?: string }): { sessionId: string; turnId?: string };
  close(args: SessionAddress): { sessionId: string };
}
