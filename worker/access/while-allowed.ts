import type { StreamedEvent } from "../../core/operations/contract.ts";

/** With the time for which access is remembered, this keeps a revoked caller's stream under 30 seconds. */
const RECHECK_MS = 5000;

/** Ends a stream once `check` refuses. Its reader then opens it again, and is told why. */
export async function* whileAllowed(
  events: AsyncIterable<StreamedEvent>,
  check: () => Promise<unknown>,
): AsyncGenerator<StreamedEvent> {
  const iterator = events[Symbol.asyncIterator]();
  let checkAtMs = Date.now() + RECHECK_MS;
  let timer: ReturnType<typeof setTimeout> | null = null;
  try {
    for (let next = iterator.next(); ; ) {
      const due = new Promise<undefined>((resolve) => {
        timer = setTimeout(() => resolve(undefined), Math.max(0, checkAtMs - Date.now()));
      });
      const result = await Promise.race([next, due]);
      clearTimeout(timer);
      if (result?.done) return;
      if (!result || Date.now() >= checkAtMs) {
        const isAllowed = await check().then(Boolean, () => false);
        if (!isAllowed) return yield { type: "end", reason: "expired" } as StreamedEvent;
        checkAtMs = Date.now() + RECHECK_MS;
      }
      if (!result) continue;
      yield result.value;
      next = iterator.next();
    }
  } finally {
    clearTimeout(timer);
    // Not awaited: it comes back only with the stream's next event.
    void iterator.return?.();
  }
}
