import type { Tokens } from "./price.ts";

/** One request to a model, and whose it is. */
export interface ModelCall {
  /** Sorts by time. */
  id: string;
  atMs: number;
  projectId: string;
  sessionId: string;
  /** A session's cap covers its subagents. */
  rootSessionId: string;
  turnId: string;
  callerId: string;
  agent: string;
  /** PROVIDER/MODEL. */
  model: string;
  budgetUsd?: number;
}

/** What a call has used so far. It replaces any reading of a lower revision, so each can be sent again. */
export interface Reading {
  revision: number;
  /** Absent where the provider has told none. */
  tokens?: Tokens;
  isComplete: boolean;
  /** The call is over. */
  isLast?: boolean;
  /** For a call that has ended without its full usage, or is long in telling it. The caps are charged this instead. */
  estimate?: Tokens;
}
