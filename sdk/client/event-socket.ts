import { refuse } from "../../core/errors.ts";
import type { StreamedEvent } from "../../core/operations/contract.ts";

/** Undefined if it does not open. A socket cannot tell why, so the caller then asks by HTTP, which can. */
export async function openEventSocket(
  url: string,
  signal: AbortSignal | undefined,
): Promise<AsyncGenerator<StreamedEvent> | undefined> {
  signal?.throwIfAborted();
  const socket = new WebSocket(url.replace(/^http/, "ws"));
  const arrived: StreamedEvent[] = [];
  let wake = (): void => {};
  const change = (): Promise<void> =>
    new Promise((resolve) => {
      wake = resolve;
    });
  socket.addEventListener("message", ({ data }) => arrived.push(JSON.parse(data)));
  for (const type of ["open", "message", "close"]) socket.addEventListener(type, () => wake());
  const leave = (): void => {
    // Closing one that is still connecting is logged as a fault.
    if (socket.readyState === WebSocket.CONNECTING) socket.addEventListener("open", () => socket.close());
    else socket.close();
    signal?.removeEventListener("abort", leave);
    wake();
  };
  signal?.addEventListener("abort", leave);

  async function* events(): AsyncGenerator<StreamedEvent> {
    try {
      for (;;) {
        for (const event of arrived.splice(0)) {
          signal?.throwIfAborted();
          yield event;
          if (event.type === "end") return;
        }
        signal?.throwIfAborted();
        if (arrived.length > 0) continue;
        if (socket.readyState === WebSocket.CLOSED)
          refuse("unavailable", "The stream was cut before its end. Open it again.");
        await change();
      }
    } finally {
      leave();
    }
  }

  await change();
  signal?.throwIfAborted();
  if (socket.readyState !== WebSocket.CLOSED) return events();
  leave();
  return undefined;
}
