import { MIB } from "../../core/limits.ts";
import type { StreamedEvent } from "../../core/operations/contract.ts";

/** A socket cannot tell how much its reader has taken, so it ends after this, and its reader opens it again. */
const SOCKET_MAX_CHARACTERS = 4 * MIB;

/** The same events as over server-sent events, one in each message. It takes nothing from its reader. */
export function eventSocketResponse(events: AsyncIterable<StreamedEvent>, leaving: AbortController): Response {
  const { 0: webSocket, 1: own } = new WebSocketPair();
  own.accept();
  for (const end of ["close", "error"] as const) own.addEventListener(end, () => leaving.abort());
  async function pump(): Promise<void> {
    let characters = 0;
    for await (const event of events) {
      const text = JSON.stringify(event);
      own.send(text);
      characters += text.length;
      if (characters > SOCKET_MAX_CHARACTERS) return own.send(JSON.stringify({ type: "end", reason: "expired" }));
    }
  }
  // Sending throws once the reader has gone, which ends `events`.
  void pump().then(
    () => own.close(1000),
    () => own.close(1011),
  );
  return new Response(null, { status: 101, webSocket });
}
