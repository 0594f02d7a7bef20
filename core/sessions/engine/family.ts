// A session and its subagents write letters to each other. A letter is stored with the change that caused it, and stays
// in the outbox until its receiver has stored it too. Each has a number, so one that comes again counts for nothing.
import type { CommandOf } from "../commands.ts";
import type { Sender, SessionInfo, Subagent } from "../state.ts";

/** What a parent tells a subagent. */
export type Order =
  | { type: "start"; info: SessionInfo }
  | { type: "send"; command: CommandOf<"send">; sender: Sender }
  | { type: "stop"; sender: Sender }
  | { type: "archive"; isArchived: boolean; sender: Sender };

export interface Report {
  text: string;
  /** Whom the subagent's turn acted for. The parent hears it only in a turn of theirs. */
  sender: Sender;
  /** Whether it is reason enough to begin a turn. */
  wakes: boolean;
}

export type SubagentStatus = Pick<Subagent, "activity" | "isArchived" | "usage" | "requests">;

/** What a subagent tells its parent. `obeyed` is the number of the last order that `status` takes in. */
export interface News {
  type: "news";
  report?: Report;
  latest?: { status: SubagentStatus; obeyed: number };
  /** It has been deleted. */
  isGone?: boolean;
}

export interface Letter {
  from: string;
  number: number;
  content: Order | News;
}

/** The outbox is written with every commit, so a long text is only pointed at. */
export type Draft =
  | Exclude<Order, { type: "send" }>
  | { type: "send"; itemId: string; sender: Sender }
  | { type: "status" }
  | { type: "ended"; turnId: string }
  | { type: "needs"; text: string; sender: Sender };

export interface Outgoing {
  to: string;
  number: number;
  draft: Draft;
}

/** A report that is in the log, and that the agent has not been given. */
export interface Unheard extends Omit<Report, "text"> {
  itemId: string;
}

/** What a parent remembers of one subagent, beside what it shows. */
export interface Tie {
  /** The number of its last letter. */
  heard: number;
  /** The number of the last message to it, and the turn that sent that. */
  ordered: number;
  turnId: string;
  /** Until its next message, it does not wake its parent. */
  isStopped?: boolean;
  /** It was deleted, or the turn that started it was rolled back. Nothing more goes to it or is heard from it. */
  isDisowned?: boolean;
  /** It comes back with its parent. */
  isArchivedAlong?: boolean;
}

export interface Family {
  sentCount: number;
  outbox: Outgoing[];
  inbox: Unheard[];
  ties: Record<string, Tie>;
  /** The number of the last order from its parent. */
  obeyed: number;
  /** To subagents, since the last message to this session. */
  messageCount: number;
}

type Holder = { work: { family?: Family } };

export function familyOf({ work }: Holder): Family {
  work.family ??= { sentCount: 0, outbox: [], inbox: [], ties: {}, obeyed: 0, messageCount: 0 };
  return work.family;
}

/** Gives its number. The last letter to a parent always has the status, so one that has nothing else gives way. */
export function post(change: Holder, to: string, draft: Draft): number {
  const family = familyOf(change);
  const number = ++family.sentCount;
  const kept = family.outbox.filter((other) => other.to !== to || other.draft.type !== "status");
  family.outbox = [...kept, { to, number, draft }];
  return number;
}
