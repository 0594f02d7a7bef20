// A clock that stands still until it is moved, with the executor's timers on it.
import { AsyncLocalStorage } from "node:async_hooks";

export interface Timer {
  atMs: number;
  /** The attempt that it is for. */
  owner: unknown;
  ring(): void;
}

export class Clock {
  nowMs: number;
  readonly timers = new Set<Timer>();

  constructor(nowMs: number) {
    this.nowMs = nowMs;
  }

  /** Infinity if there is no timer. */
  get nextAtMs(): number {
    let atMs = Number.POSITIVE_INFINITY;
    for (const timer of this.timers) atMs = Math.min(atMs, timer.atMs);
    return atMs;
  }

  /** Gives the function that cancels it. */
  setTimer(delayMs: number, callback: () => void, owner?: unknown): () => void {
    const timer = { atMs: this.nowMs + Math.ceil(delayMs), owner, ring: AsyncLocalStorage.bind(callback) };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  /** Tells whether any was due. Those that they set wait for the next call. */
  ringDue(): boolean {
    const due = [...this.timers].filter(({ atMs }) => atMs <= this.nowMs).sort((a, b) => a.atMs - b.atMs);
    for (const timer of due) if (this.timers.delete(timer)) timer.ring();
    return due.length > 0;
  }
}
