// The one fold of a session's events. It forgets by the same rule wherever it runs, so a snapshot and the events after
// it give the very state that all the events give.
import { invariant } from "../errors.ts";
import { addUsage, isOpen, NO_USAGE } from "./reading.ts";
import type { SessionEvent, SessionItem, SessionState, Turn } from "./state.ts";

/** How much a state holds. What is older is paged. */
export interface Bounds {
  turns: number;
  items: number;
  itemCharacters: number;
  requests: number;
}

export const SNAPSHOT_BOUNDS: Bounds = { turns: 50, items: 200, itemCharacters: 1_000_000, requests: 20 };

export const charactersOf = ({ text, input = "", title = "" }: SessionItem): number =>
  text.length + input.length + title.length;

export function foldItem(item: SessionItem, event: Extract<SessionEvent, { itemId: string }>): SessionItem {
  return event.type === "text" ? { ...item, text: item.text + event.text } : { ...item, ...event.changes };
}

export function foldTurn(turn: Turn, event: SessionEvent & { type: "turn_changed" }): Turn {
  return { ...turn, ...event.changes };
}

function changed<Entry extends { id: string }>(entries: Entry[], id: string, change: (entry: Entry) => Entry): Entry[] {
  return entries.map((entry) => (entry.id === id ? change(entry) : entry));
}

function latest<Entry>(entries: Entry[], count: number, mustStay: (entry: Entry) => boolean): Entry[] {
  return entries.filter((entry, index) => index >= entries.length - count || mustStay(entry));
}

function latestItems(items: SessionItem[], bounds: Bounds): SessionItem[] {
  let characters = 0;
  const lastToGo = items.findLastIndex((item, index) => {
    characters += charactersOf(item);
    return items.length - index > bounds.items || characters > bounds.itemCharacters;
  });
  return lastToGo < 0 ? items : items.slice(lastToGo + 1);
}

function changesOf(state: SessionState, event: SessionEvent, bounds: Bounds): Partial<SessionState> {
  const { turns, items, requests } = state;
  switch (event.type) {
    case "changed":
      return event.changes;
    case "turn_added":
      return { turnCount: event.turn.number, turns: latest([...turns, event.turn], bounds.turns, isOpen) };
    case "turn_changed":
      return { turns: changed(turns, event.turnId, (turn) => foldTurn(turn, event)) };
    case "item_added":
      return { itemCount: event.item.number, items: latestItems([...items, event.item], bounds) };
    case "item_changed":
    case "text": {
      const all = changed(items, event.itemId, (item) => foldItem(item, event));
      return { items: latestItems(all, bounds) };
    }
    case "request_added":
      return { requests: latest([...requests, event.request], bounds.requests, ({ status }) => status === "pending") };
    case "request_changed":
      return { requests: changed(requests, event.requestId, (request) => ({ ...request, ...event.changes })) };
    case "subagent": {
      const { subagent } = event;
      const at = state.subagents.findIndex(({ id }) => id === subagent.id);
      const subagents = at < 0 ? [...state.subagents, subagent] : state.subagents.with(at, subagent);
      return { subagents, subagentUsage: subagents.map(({ usage }) => usage).reduce(addUsage) };
    }
    default:
      // A newer server may have more kinds of event.
      return {};
  }
}

/** `state` is undefined before the first event. An event that it already holds changes nothing; a gap throws. */
export function foldSession(
  state: SessionState | undefined,
  event: SessionEvent,
  bounds: Bounds = SNAPSHOT_BOUNDS,
): SessionState {
  const { sequence } = event;
  if (state && sequence <= state.sequence) return state;
  invariant(sequence === (state?.sequence ?? 0) + 1, "the session's log has a gap");
  if (state) return { ...state, ...changesOf(state, event, bounds), sequence };
  invariant(event.type === "created", "the session's log does not begin with its creation");
  return {
    ...event.session,
    sequence,
    usage: NO_USAGE,
    subagentUsage: NO_USAGE,
    subagents: [],
    turnCount: 0,
    itemCount: 0,
    turns: [],
    items: [],
    requests: [],
  };
}
