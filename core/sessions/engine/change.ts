// One step of a session's engine, as it is being worked out: the events so far, and the state and work that they give.
import { invariant, refuse } from "../../errors.ts";
import { cut } from "../../json.ts";
import { foldSession } from "../fold.ts";
import type { Item } from "../items.ts";
import type { Conversation, Sender, SessionEvent, SessionItem, SessionState, Turn } from "../state.ts";
import type { Family, Unheard } from "./family.ts";
import type { Raised } from "./raised.ts";

/** Where the next attempt starts from. */
export interface Position {
  sha: string | null;
  conversation: Conversation | null;
}

export type StopReason = "interrupt" | "cap" | "response";

/** The lease. Reports and grants count only while their attempt is here. */
export interface LiveAttempt {
  id: string;
  beganAtMs: number;
  /** Set once its agent is known. */
  agent?: { slug: string; kind: string };
  /** Set before it is sent to a runner. It is lost when another runner answers. */
  runnerId?: string;
  runningItemIds: string[];
  reportedCharacters: number;
  /** Since when it has been waiting for a person. */
  askedAtMs?: number;
  stopping?: { reason: StopReason; sinceMs: number };
}

export interface ActiveTurn {
  id: string;
  attemptCount: number;
  /** Absent while the turn waits with its work saved. */
  attempt?: LiveAttempt;
  /** Whether any attempt has reached its agent. */
  hasStarted: boolean;
  wasLost: boolean;
  isAtCap: boolean;
  /** How often it has stopped without its result. */
  reminderCount?: number;
  /** What the next attempt must be told. */
  notes: string[];
  /** Messages that no savepoint holds yet. */
  steering: { itemId: string; isDelivered: boolean; report?: Unheard }[];
  raised?: Raised[];
}

/** What a session knows beside its log, and shows to nobody. */
export interface Work {
  position: Position;
  /** Set while the branch may be elsewhere than at `position`. */
  branchMover?: Sender;
  /** The checkout that the files descend from, where that is known. A turn that asks for it again keeps them. */
  snapshotSha?: string;
  begunCount: number;
  queue: string[];
  active?: ActiveTurn;
  /** Once it has a parent or a subagent. */
  family?: Family;
}

/** All of a session's turns and items, those that have left its state too. */
export interface Past {
  turn(id: string): Turn | undefined;
  item(id: string): SessionItem | undefined;
  turnsBegunFrom(ordinal: number): Iterable<Turn>;
  itemsBackwards(): Iterable<SessionItem>;
}

export interface Standing {
  state: SessionState;
  work: Work;
}

type Unnumbered<Event> = Event extends unknown ? Omit<Event, "id" | "sequence"> : never;

export function numbered(event: Unnumbered<SessionEvent>, sequence: number): SessionEvent {
  return { ...event, id: String(sequence), sequence };
}

export class Change implements Standing {
  state: SessionState;
  readonly work: Work;
  readonly events: SessionEvent[] = [];
  readonly past: Past;
  readonly nowMs: number;

  constructor({ state, work }: Standing, past: Past, nowMs: number) {
    this.state = state;
    this.work = structuredClone(work);
    this.past = past;
    this.nowMs = nowMs;
  }

  get now(): string {
    return new Date(this.nowMs).toISOString();
  }

  emit(unnumbered: Unnumbered<SessionEvent>): void {
    const event = numbered(unnumbered, this.state.sequence + 1);
    this.state = foldSession(this.state, event);
    this.events.push(event);
  }

  turn(id: string): Turn {
    const turn = this.state.turns.findLast((one) => one.id === id) ?? this.past.turn(id);
    return turn ?? refuse("not_found", `This session has no turn "${cut(id, 100)}".`);
  }

  findItem(id: string): SessionItem | undefined {
    return this.state.items.findLast((one) => one.id === id) ?? this.past.item(id);
  }

  item(id: string): SessionItem {
    const item = this.findItem(id);
    invariant(item, `the session has no item ${id}`);
    return item;
  }

  changeTurn(turnId: string, changes: Partial<Turn>): void {
    this.emit({ type: "turn_changed", turnId, changes });
  }

  addItem(turnId: string | null, item: Omit<Item, "id">, id?: string): string {
    const number = this.state.itemCount + 1;
    const added = { ...item, id: id ?? `item_${number}`, number, turnId };
    this.emit({ type: "item_added", item: added });
    return added.id;
  }
}
