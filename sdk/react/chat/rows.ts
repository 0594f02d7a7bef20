// A conversation as the rows that show it. They follow the order in which turns ran, not that of the log, where a
// queued message lies amid the work of the turn before it.
import { isOpen } from "../../../core/sessions/reading.ts";
import type { SessionItem, SessionRequest, SessionState, Turn } from "../../../core/sessions/state.ts";

/** `key` is also what opens and closes a row. */
export type Row = { key: string } & (
  | { kind: "item"; item: SessionItem; turn: Turn | undefined; isOpen: boolean }
  | { kind: "activity"; steps: SessionItem[]; isOpen: boolean }
  | { kind: "step"; item: SessionItem; isOpen: boolean }
  | { kind: "request"; request: SessionRequest; isOpen: boolean }
  | { kind: "ending"; turn: Turn; isOpen: boolean }
);

type Shown = Pick<SessionState, "turns" | "items" | "requests">;

/** One whose outcome is not known must not be folded away. */
const isStep = ({ type, status }: SessionItem): boolean =>
  ["reasoning", "tool_call", "command", "file_change"].includes(type) && status !== "uncertain";

/** One that was canceled before it began stays after those that were sent before it. */
function inOrderOfRunning(turns: Turn[]): Turn[] {
  let latest = 0;
  const places = turns
    .filter(({ status }) => status !== "queued")
    .map((turn) => {
      latest = Math.max(latest, turn.ordinal ?? 0);
      return { turn, place: turn.ordinal ?? latest + 0.5 };
    });
  return places.sort((one, other) => one.place - other.place).map(({ turn }) => turn);
}

/** A request has no place among the items, so it follows the call that raised it, or else the last item. */
function rowsOfItems(items: SessionItem[], requests: SessionRequest[], opened: Set<string>, turn?: Turn): Row[] {
  const rows: Row[] = [];
  const unplaced = [...requests];
  const addRequest = (request: SessionRequest): void => {
    const key = `request ${request.id}`;
    rows.push({ kind: "request", key, request, isOpen: opened.has(key) });
  };
  let steps: SessionItem[] = [];
  function endActivity(): void {
    if (steps.length === 0) return;
    const key = `activity ${steps[0]?.id}`;
    rows.push({ kind: "activity", key, steps, isOpen: opened.has(key) });
    if (opened.has(key))
      for (const item of steps) rows.push({ kind: "step", key: item.id, item, isOpen: opened.has(item.id) });
    for (const { title } of unplaced.length > 0 ? steps : []) {
      const at = unplaced.findIndex(({ call }) => call && title?.endsWith(call.tool));
      if (at >= 0) unplaced.splice(at, 1).forEach(addRequest);
    }
    steps = [];
  }
  for (const item of items) {
    if (isStep(item)) steps.push(item);
    else if (item.type !== "assistant_message" || item.text.trim()) {
      endActivity();
      rows.push({ kind: "item", key: item.id, item, turn, isOpen: opened.has(item.id) });
    }
  }
  endActivity();
  unplaced.forEach(addRequest);
  return rows;
}

/** Queued turns and pending requests are left out, since they are shown beside the composer. */
export function rowsOf({ turns, items, requests }: Shown, opened: Set<string>): Row[] {
  const itemsByTurn = Map.groupBy(items, ({ turnId }) => turnId);
  const settled = Map.groupBy(
    requests.filter(({ status }) => status !== "pending"),
    ({ turnId }) => turnId,
  );
  const rowsOfTurn = (turn: Turn): Row[] => {
    const own = itemsByTurn.get(turn.id) ?? [];
    if (own.length === 0 && !isOpen(turn)) return [];
    const key = `ending ${turn.id}`;
    const ending: Row = { kind: "ending", key, turn, isOpen: opened.has(key) };
    if (turn.status !== "rolled_back" || ending.isOpen)
      return [...rowsOfItems(own, settled.get(turn.id) ?? [], opened, turn), ending];
    const message = own.filter(({ id }) => id === turn.messageId);
    return [...rowsOfItems(message, [], opened, turn), ending];
  };
  return [...rowsOfItems(itemsByTurn.get(null) ?? [], [], opened), ...inOrderOfRunning(turns).flatMap(rowsOfTurn)];
}
