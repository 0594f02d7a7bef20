// What waits for a person. Its owner is a shard, a session or a project's connections. Each tells the project's
// `Alerts` object, which keeps an index of it, and that tells the organization's `Inbox` object where to look.
import type { WorkspaceKind } from "./agents/workspace.ts";
import { sha256Hex } from "./ids.ts";
import type { PolicyAsk, Requirement } from "./sessions/approvals.ts";

/** Of a longer text, an entry's title is the start. */
export const TITLE_MAX_CHARACTERS = 200;

interface InSession {
  sessionId: string;
  sessionTitle: string;
  isSubagent: boolean;
  agent: string;
  starterId: string;
  workspace: WorkspaceKind;
}

/** With all that it takes to tell who may answer, so that counting wakes no session. */
export type Waiting = { id: string; title: string } & (
  | {
      kind: "approval";
      runId: string;
      pauseId: string;
      workflowName: string;
      callerId: string;
      details?: string;
      approvers?: string[];
      until?: string;
    }
  | { kind: "ask"; askId: string; policy: PolicyAsk }
  | ({ kind: "request"; requestId: string; needs?: Requirement[] } & InSession)
  | ({ kind: "cap"; turnId: string } & InSession)
);

export type WaitingChange = Waiting | { kind: "ended"; id: string };

export type Indexed = Waiting & { sinceMs: number };

/** The same each time that its owner tells of it. */
export const entryIdOf = (ownerId: string, ownId: string): string =>
  `inb_${sha256Hex(`${ownerId} ${ownId}`).slice(0, 24)}`;

/** Sorts by age, and is a list's cursor. With no id it comes before all of that millisecond. */
export const placeOf = ({ sinceMs, id = "" }: { sinceMs: number; id?: string }): string =>
  `${String(sinceMs).padStart(15, "0")}.${id}`;

export interface Span {
  after?: string;
  before?: string;
}

/** The keys under which the index finds an entry. Whoever has none of them cannot answer it. */
export const AUDIENCE = {
  anyone: "anyone",
  holding: (permission: string): string => `holds ${permission}`,
  named: (name: string): string => `is ${name}`,
};

export function audienceOf(waiting: Waiting): string[] {
  if (waiting.kind === "ask") return [AUDIENCE.anyone];
  if (waiting.kind === "approval") return waiting.approvers?.map(AUDIENCE.named) ?? [AUDIENCE.holding("runs:write")];
  return [AUDIENCE.named(waiting.starterId), AUDIENCE.holding("sessions:write")];
}

/** All that the organization's object, which is in no region, knows of a project. */
export interface ProjectNews {
  hasWaiting: boolean;
  /** 0 for none. */
  alertedAtMs: number;
}

/** Pushes about what began to wait in one span of time. */
export interface PushRound extends Span {
  /** The subscription to go on after. */
  cursor?: string;
  /** In a retry: those that failed. */
  onlyIds?: string[];
}

export interface PushOutcome {
  failedIds: string[];
  nextCursor?: string;
}
