// Takes a batch's rate budget for several items in one call.
import type { Bucket } from "../../protocol/calls.ts";
import type { Shared } from "./callbacks.ts";

/** It takes no more at once than a bucket gains in this time, which leaves other runs their share. */
const RESERVE_AHEAD_SECONDS = 0.1;

export class Permits {
  /** No item starts before this. */
  heldUntilMs = 0;
  isAsking = false;
  readonly #shared: Shared;
  readonly #buckets: Bucket[];
  readonly #mostAtOnce: number;
  #count = 0;
  #hasWaited: boolean;

  constructor(shared: Shared, buckets: Bucket[]) {
    this.#shared = shared;
    this.#buckets = buckets;
    this.#hasWaited = shared.host.job.hasWaited === true;
    const shares = buckets.map(
      ({ capacity, refillRatePerSecond, cost }) =>
        Math.min(capacity, refillRatePerSecond * RESERVE_AHEAD_SECONDS) / cost,
    );
    this.#mostAtOnce = Math.max(1, Math.floor(Math.min(...shares)));
  }

  /** When it has none, it asks for up to `wanted`. */
  take(wanted: number): boolean {
    if (this.#buckets.length === 0) return true;
    if (this.#count > 0) {
      this.#count--;
      return true;
    }
    this.#shared.pacer.spawn(() => this.#ask(Math.min(wanted, this.#mostAtOnce)));
    return false;
  }

  hold(untilMs: number): void {
    this.heldUntilMs = Math.max(this.heldUntilMs, untilMs);
  }

  /** For everyone who draws on these buckets. */
  block(retryAfterMs: number): void {
    const { host, pacer } = this.#shared;
    const untilMs = host.nowMs() + retryAfterMs;
    if (this.#buckets.length === 0 || untilMs <= this.heldUntilMs) return;
    this.hold(untilMs);
    this.#count = 0;
    pacer.spawn(async () => void (await host.call({ type: "block", buckets: this.#buckets, retryAfterMs })));
  }

  async #ask(count: number): Promise<void> {
    const { host } = this.#shared;
    this.isAsking = true;
    const buckets = this.#buckets.map((bucket) => ({ ...bucket, cost: bucket.cost * count }));
    const { waitMs } = await host.call({ type: "reserve", buckets, hasWaited: this.#hasWaited });
    this.isAsking = false;
    this.#hasWaited = waitMs > 0;
    if (waitMs > 0) this.hold(host.nowMs() + waitMs);
    else this.#count = count;
  }
}
