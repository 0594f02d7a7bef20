// A session as a page has it: a snapshot, the events since, and the older items that were asked for.
import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { PAGE_MAX_ITEMS } from "../../../core/limits.ts";
import { type Bounds, foldSession } from "../../../core/sessions/fold.ts";
import type { SessionItem, SessionState, Turn } from "../../../core/sessions/state.ts";
import { isUnavailable, retryDelayMs } from "../connection.ts";
import { useProjectId } from "../context.ts";
import { type Call, useCall } from "../operations.ts";
import { useStream } from "../stream.ts";

/** Nothing is forgotten from under the reader. */
const UNBOUNDED: Bounds = { turns: Infinity, items: Infinity, itemCharacters: Infinity, requests: Infinity };

export interface LiveSession {
  /** Undefined until it has loaded. */
  state: SessionState | undefined;
  /** Why it cannot be loaded or followed. */
  error: Error | null;
  hasOlder: boolean;
  isLoadingOlder: boolean;
  olderError: Error | null;
  /** Puts the page before them in front of the state's items. */
  loadOlder(): void;
}

/** Those that are held win, since the events have kept them current. */
function joined<Entry extends { number: number }>(older: Entry[], held: Entry[]): Entry[] {
  const byNumber = new Map([...older, ...held].map((entry) => [entry.number, entry]));
  return [...byNumber.values()].sort((one, other) => one.number - other.number);
}

/** The state's turns, and older ones until each of the items has its own. */
async function turnsFor(call: Call, state: SessionState, items: SessionItem[]): Promise<Turn[]> {
  let { turns } = state;
  for (;;) {
    const ids = new Set(turns.map(({ id }) => id));
    const numbers = new Set(turns.map(({ number }) => number));
    let oldest = state.turnCount + 1;
    while (numbers.has(oldest - 1)) oldest--;
    if (oldest === 1 || items.every(({ turnId }) => !turnId || ids.has(turnId))) return turns;
    const page = await call("sessions.turns", { sessionId: state.id, cursor: String(oldest), limit: PAGE_MAX_ITEMS });
    turns = joined(page.items, turns);
  }
}

const hasOlder = ({ items, itemCount }: SessionState): boolean => items.length < itemCount;

/** A session's state, kept current. After a lost connection it goes on from the last event that it has. */
export function useSession(sessionId: string, { isPaused = false } = {}): LiveSession {
  const call = useCall();
  const queries = useQueryClient();
  const queryKey = ["session", useProjectId(), sessionId];
  const current = (): SessionState | undefined => queries.getQueryData(queryKey);
  const change = (update: (state: SessionState) => SessionState): void =>
    void queries.setQueryData<SessionState>(queryKey, (state) => state && update(state));

  const { data: state, error } = useQuery({
    queryKey,
    queryFn: async ({ signal }) => {
      const snapshot = await call("sessions.get", { sessionId }, { signal });
      return { ...snapshot, turns: await turnsFor(call, snapshot, snapshot.items) };
    },
    staleTime: "static",
    structuralSharing: false,
  });

  const refusal = useStream("sessions.events", state && !isPaused ? { sessionId } : null, {
    cursor: () => ({ after: current()?.sequence }),
    onEvent: (event) => event.type !== "end" && change((held) => foldSession(held, event, UNBOUNDED)),
  });

  const older = useMutation({
    mutationFn: async () => {
      const before = current();
      if (!before || !hasOlder(before)) return;
      const cursor = String(before.items[0]?.number ?? before.itemCount + 1);
      const { items } = await call("sessions.items", { sessionId, cursor, limit: PAGE_MAX_ITEMS });
      const turns = await turnsFor(call, current() ?? before, items);
      change((held) => ({ ...held, items: joined(items, held.items), turns: joined(turns, held.turns) }));
    },
    retry: (_, failure) => isUnavailable(failure),
    retryDelay: retryDelayMs,
  });

  return {
    state,
    error: error ?? refusal ?? null,
    hasOlder: state !== undefined && hasOlder(state),
    isLoadingOlder: older.isPending,
    olderError: older.error,
    loadOlder: () => older.isPending || older.mutate(),
  };
}
