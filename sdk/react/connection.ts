// Whether the server can be reached. It is down while any query or stream is waiting to try again.
import { type ErrorCode, Refusal } from "../../core/errors.ts";

export const hasCode = (error: unknown, ...codes: ErrorCode[]): boolean =>
  error instanceof Refusal && codes.includes(error.code);

export const isUnavailable = (error: unknown): boolean => hasCode(error, "unavailable");

export const isWithdrawn = (error: unknown): boolean => hasCode(error, "not_found", "forbidden");

/** Jittered, so that pages do not all come back at once. */
export function retryDelayMs(failures: number): number {
  return Math.min(250 * 2 ** failures, 5000) * (0.75 + Math.random() / 2);
}

export class Connection {
  readonly #failing = new Set<unknown>();
  readonly #listeners = new Set<() => void>();

  readonly isUp = (): boolean => this.#failing.size === 0;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  report(source: unknown, isFailing: boolean): void {
    const wasUp = this.isUp();
    if (isFailing) this.#failing.add(source);
    else this.#failing.delete(source);
    if (wasUp !== this.isUp()) for (const listener of this.#listeners) listener();
  }
}
