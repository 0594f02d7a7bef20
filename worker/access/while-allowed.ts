import type { StreamedEvent } from "../../core/operations/contract.ts";

/** With the time for which access is remembered, these two keep a revoked caller's stream under 30 seconds. */
const RECHECK_MS = 5000;
/** Events pass for this long after a check is due, so that one which has to ask the directory delays none. */
const GRACE_MS = 2000;

/** Ends a stream once `check` refuses. Its reader then opens it again, and is told why. */
export async function* whileAllowed(
  events: AsyncIterable<StreamedEvent>,
  check: () => Promise<unknown>,
): AsyncGenerator<StreamedEvent> {
  const iterator = events[Symbol.asyncIterator]();
  // Streams that were opened together would otherwise all miss the same memory at once, and each ask the directory.
  let checkAtMs = Date.now() + Math.random() * RECHECK_MS;
  let isAllowed = true;
  let timer: ReturnType<typeof setTimeout> | null = null;
  let wake = (): void => {};
  async function recheck(): Promise<void> {
    isAllowed = await check().then(Boolean, () => false);
    [checkAtMs, timer] = [Date.now() + RECHECK_MS, null];
    wake();
  }
  try {
    for (;;) {
      let hasCome = false;
      const come = (): void => {
        hasCome = true;
        wake();
      };
      const next = iterator.next();
      next.then(come, come);
      while (isAllowed && (!hasCome || Date.now() > checkAtMs + GRACE_MS)) {
        timer ??= setTimeout(recheck, Math.max(0, checkAtMs - Date.now()));
        await new Promise<void>((resolve) => (wake = resolve));
      }
      if (!isAllowed) return yield { type: "end", reason: "expired" } as StreamedEvent;
      const result = await next;
      if (result.done) return;
      yield result.value;
    }
  } finally {
    if (timer) clearTimeout(timer);
    // Not awaited: it comes back only with the stream's next event.
    void iterator.return?.();
  }
}
