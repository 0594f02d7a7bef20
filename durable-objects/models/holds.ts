// What the calls in flight may yet cost. A call goes only while that is less than what is left under each cap, so at
// most one call passes a cap. Holds are in memory, so that a call waits for no disk.
import type { ModelCall } from "../../core/models/call.ts";
import { Waiters } from "../shared/waiters.ts";
import { type Bound, keyOf, scopesOf } from "./caps.ts";

/** For a call whose Worker went away without a word. */
const HOLD_MAX_MS = 15 * 60_000;

export class Holds {
  readonly #nanoByScope = new Map<string, number>();
  readonly #releases = new Map<string, () => void>();
  readonly #waiters = new Waiters();

  leaveRoomUnder(bounds: Bound[]): boolean {
    return bounds.every(({ scope, leftNano }) => (this.#nanoByScope.get(keyOf(scope)) ?? 0) < leftNano);
  }

  add(call: ModelCall, nano: number): void {
    if (nano === 0) return;
    // It also keeps the object from hibernating, and so from forgetting.
    const timer = setTimeout(() => this.release(call.id), HOLD_MAX_MS);
    this.#change(call, nano);
    this.#releases.set(call.id, () => {
      clearTimeout(timer);
      this.#change(call, -nano);
    });
  }

  release(callId: string): void {
    this.#releases.get(callId)?.();
    if (this.#releases.delete(callId)) this.#waiters.wakeAll();
  }

  untilRelease(maxMs: number): Promise<void> {
    return this.#waiters.wait(maxMs);
  }

  #change(call: ModelCall, nano: number): void {
    for (const key of scopesOf(call).map(keyOf)) {
      const held = (this.#nanoByScope.get(key) ?? 0) + nano;
      if (held > 0) this.#nanoByScope.set(key, held);
      else this.#nanoByScope.delete(key);
    }
  }
}
