// Following a session. The log is the truth and the socket only a short cut: whenever what it brings does not join on
// to what the reader has, the log is read. So a slow reader holds no memory, and loses nothing.
import { invariant, refuse, unwrap } from "../../core/errors.ts";
import { FOLLOWERS_MAX_COUNT, MIB } from "../../core/limits.ts";
import type { SessionStreamEvent } from "../../core/operations/sessions.ts";
import type { SessionEvent } from "../../core/sessions/state.ts";
import type { Session } from "../../durable-objects/session/session.ts";

const UNREAD_MAX_CHARACTERS = MIB / 4;

class Feed {
  endReason: "expired" | "interrupted" | undefined;
  readonly #socket: WebSocket;
  readonly #expiry: ReturnType<typeof setTimeout>;
  #unread: string[] = [];
  #unreadCharacters = 0;
  #wake: (() => void) | undefined;

  constructor(socket: WebSocket, durationMs: number) {
    this.#socket = socket;
    this.#expiry = setTimeout(() => this.end("expired"), durationMs);
    socket.accept();
    socket.addEventListener("message", ({ data }) => this.#add(String(data)));
    for (const end of ["close", "error"] as const) socket.addEventListener(end, () => this.end("interrupted"));
  }

  /** Empty once it has ended. */
  async next(): Promise<SessionEvent[]> {
    if (this.#unread.length === 0 && !this.endReason) await new Promise<void>((resolve) => (this.#wake = resolve));
    this.#unreadCharacters = 0;
    return this.#unread.splice(0).flatMap((row) => JSON.parse(row));
  }

  end(reason: "expired" | "interrupted"): void {
    if (this.endReason) return;
    this.endReason = reason;
    clearTimeout(this.#expiry);
    this.#socket.close(1000);
    this.#wake?.();
  }

  #add(row: string): void {
    // The newest always stays, and shows the gap.
    if (this.#unreadCharacters > UNREAD_MAX_CHARACTERS) [this.#unread, this.#unreadCharacters] = [[], 0];
    this.#unread.push(row);
    this.#unreadCharacters += row.length;
    this.#wake?.();
  }
}

type ReadLog = (after: number) => Promise<SessionEvent[]>;

async function* eventsOf(
  feed: Feed,
  read: ReadLog,
  first: SessionEvent[],
  after: number,
): AsyncGenerator<SessionStreamEvent> {
  let last = after;
  try {
    for (let [events, isBehind] = [first, first.length > 0]; !feed.endReason; ) {
      for (const event of events) {
        isBehind ||= event.sequence > last + 1;
        if (event.sequence !== last + 1) continue;
        last++;
        yield event;
      }
      events = isBehind ? await read(last) : await feed.next();
      isBehind &&= events.length > 0;
    }
  } catch {
    // The session was reset. Its reader opens the stream again, and is told if anything is wrong.
  } finally {
    feed.end("interrupted");
  }
  yield { type: "end", reason: feed.endReason ?? "interrupted" };
}

export async function follow(
  session: DurableObjectStub<Session>,
  after: number,
  durationMs: number,
  left: AbortSignal | undefined,
): Promise<AsyncIterable<SessionStreamEvent>> {
  const read: ReadLog = async (sequence) => JSON.parse(unwrap(await session.eventsAfter(sequence)));
  // Before the log is read, so that nothing falls between the two.
  const { status, webSocket } = await session.fetch("http://session", { headers: { upgrade: "websocket" } });
  if (status === 429) refuse("over_limit", `This session has ${FOLLOWERS_MAX_COUNT} streams open. Close some first.`);
  invariant(webSocket, "the session did not open a WebSocket");
  const feed = new Feed(webSocket, durationMs);
  left?.addEventListener("abort", () => feed.end("interrupted"));
  try {
    return eventsOf(feed, read, await read(after), after);
  } catch (error) {
    feed.end("interrupted");
    throw error;
  }
}
