import type { StreamedEvent } from "../../core/operations/contract.ts";

/** Proxies cut a connection that is silent for a minute, and only a write finds that a reader has gone. */
const HEARTBEAT_MS = 15_000;
const HEARTBEAT = ":\n\n";

export const EVENT_STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store, no-transform",
  // Compression would hold events back.
  "content-encoding": "identity",
};

function encode(event: StreamedEvent): string {
  return `event: ${event.type}\n${event.id === undefined ? "" : `id: ${event.id}\n`}data: ${JSON.stringify(event)}\n\n`;
}

/** Server-sent events. One is taken from `events` only when the reader has room for it. */
export function eventStreamResponse(events: AsyncIterable<StreamedEvent>, leaving: AbortController): Response {
  const iterator = events[Symbol.asyncIterator]();
  const encoder = new TextEncoder();
  let stopHeartbeat = (): void => {};
  let isCanceled = false;
  const body = new ReadableStream<Uint8Array>({
    // The headers leave with the first bytes.
    start: (controller) => controller.enqueue(encoder.encode(HEARTBEAT)),
    async pull(controller) {
      const heartbeat = setInterval(() => controller.enqueue(encoder.encode(HEARTBEAT)), HEARTBEAT_MS);
      stopHeartbeat = () => clearInterval(heartbeat);
      const next = await iterator.next().finally(stopHeartbeat);
      if (isCanceled) return;
      if (next.done) controller.close();
      else controller.enqueue(encoder.encode(encode(next.value)));
    },
    cancel() {
      isCanceled = true;
      stopHeartbeat();
      leaving.abort();
      void iterator.return?.();
    },
  });
  return new Response(body, { headers: EVENT_STREAM_HEADERS });
}
