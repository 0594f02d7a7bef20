import { type ReactNode, useSyncExternalStore } from "react";
import { formatRelative, formatTime } from "./format.ts";

const TICK_MS = 30_000;

const listeners = new Set<() => void>();
let timer: ReturnType<typeof setInterval> | undefined;

/** One timer serves every time on the page. */
function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  timer ??= setInterval(() => {
    for (const each of listeners) each();
  }, TICK_MS);
  return () => {
    listeners.delete(listener);
    if (listeners.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}

export function Time({ at }: { at: string }): ReactNode {
  const atMs = Date.parse(at);
  const read = (): string => formatRelative(atMs, Date.now());
  return (
    <time className="fw-time" dateTime={at} title={formatTime(atMs)}>
      {useSyncExternalStore(subscribe, read, read)}
    </time>
  );
}
