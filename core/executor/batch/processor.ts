// Starts attempts at items, and decides what each one's end means for its item. An item that waits for a retry takes
// no place among those in flight.
import { SKIPPED_ITEM } from "../../bundle.ts";
import { formatDuration } from "../../duration.ts";
import { backoffMs } from "../../engine/change.ts";
import { formatBytes } from "../../limits.ts";
import { isFatal, retryAfterMsOf } from "../settings.ts";
import {
  type BatchContext,
  type HasSettings,
  logFailure,
  type Settings,
  type Shared,
  settingsOf,
} from "./callbacks.ts";
import { BatchItemError, BatchStepLimited, Coalescer } from "./coalescer.ts";
import { ItemAttempt } from "./item-attempt.ts";
import { KEPT_VALUE_MAX_CHARACTERS } from "./item-pages.ts";
import { FAILED, type Item, type ItemError, SKIPPED, SUCCEEDED, storable, wrongShape } from "./items.ts";
import { Permits } from "./permits.ts";

/** The run's log gets the stacks of this many failures a lease. History has every item's error. */
const LOGGED_FAILURES_MAX_COUNT = 20;

export interface HasProcess extends HasSettings {
  process(call: { key: string; item: unknown; context: BatchContext }): unknown;
}

export class Processor {
  /** The item that failed last, under this lease. */
  lastFailed: Item | undefined;
  readonly #shared: Shared;
  readonly #options: HasProcess;
  readonly #concurrency: number;
  readonly #settings: Settings;
  readonly #permits: Permits;
  readonly #coalescer: Coalescer;
  /** In the order of their starts, and so of their deadlines. */
  readonly #running = new Set<ItemAttempt>();
  /** Items that have been begun and are to be tried again, soonest last. */
  readonly #retries: Item[];
  #nextOrdinal: number;
  #loggedFailures = 0;

  constructor(shared: Shared, options: HasProcess, concurrency: number) {
    this.#shared = shared;
    this.#options = options;
    this.#concurrency = concurrency;
    this.#settings = settingsOf(options, shared);
    this.#permits = new Permits(shared, this.#settings.buckets);
    this.#coalescer = new Coalescer(shared, this.#settings.timeoutMs);
    const { items, position } = shared.ledger;
    const begun = items.slice(0, items.findLastIndex(({ ending, dueAtMs }) => ending !== undefined || dueAtMs > 0) + 1);
    this.#nextOrdinal = position.settledCount + begun.length;
    this.#retries = begun
      .filter(({ ending }) => ending === undefined)
      .sort((a, b) => b.dueAtMs - a.dueAtMs || b.ordinal - a.ordinal);
  }

  get isBusy(): boolean {
    return this.#running.size > 0;
  }

  get unstartedCount(): number {
    return this.#shared.ledger.position.readCount - this.#nextOrdinal;
  }

  /** When the next item may start, given room. */
  get nextStartAtMs(): number {
    const dueAtMs = this.unstartedCount > 0 ? 0 : (this.#retries.at(-1)?.dueAtMs ?? Number.POSITIVE_INFINITY);
    return Math.max(dueAtMs, this.#permits.heldUntilMs);
  }

  pump(): void {
    const { host, ledger, pacer } = this.#shared;
    while (this.#running.size < this.#concurrency && !this.#permits.isAsking) {
      const nowMs = host.nowMs();
      if (this.nextStartAtMs > nowMs || !pacer.mayStart(nowMs)) return;
      if (!this.#permits.take(Math.min(this.#concurrency - this.#running.size, this.unstartedCount || 1))) return;
      const isRetryDue = (this.#retries.at(-1)?.dueAtMs ?? Number.POSITIVE_INFINITY) <= nowMs;
      const item = isRetryDue ? this.#retries.pop() : ledger.items[this.#nextOrdinal++ - ledger.position.settledCount];
      this.#start(item as Item, nowMs);
    }
  }

  /** Ends attempts that are out of time and sends groups that have waited enough. Gives when to do so again. */
  checkTimes(nowMs: number): number {
    const { ledger, pacer } = this.#shared;
    for (const attempt of this.#running) {
      if (attempt.deadlineAtMs > nowMs) break;
      const message = `The item timed out: it did not finish within ${formatDuration(this.#settings.timeoutMs)}.`;
      const error = new DOMException(message, "TimeoutError");
      this.#threw(attempt, error);
      attempt.controller.abort(error);
    }
    const isFull = this.#running.size >= this.#concurrency;
    const isDrained = ledger.position.isSourceDone && this.nextStartAtMs === Number.POSITIVE_INFINITY;
    const noneCanJoin =
      (isFull || isDrained || pacer.isStopping) && [...this.#running].every(({ waitingCalls }) => waitingCalls > 0);
    const [oldest] = this.#running;
    const groupDueAtMs = this.#coalescer.sendDue(noneCanJoin ? Number.POSITIVE_INFINITY : nowMs);
    return Math.min(groupDueAtMs, oldest?.deadlineAtMs ?? Number.POSITIVE_INFINITY);
  }

  abort(reason: unknown): void {
    for (const attempt of this.#running) {
      this.#close(attempt);
      attempt.controller.abort(reason);
    }
  }

  #start(item: Item, nowMs: number): void {
    const attempt = new ItemAttempt(this.#shared, this.#coalescer, item, nowMs + this.#settings.timeoutMs);
    this.#running.add(attempt);
    let result: unknown;
    try {
      if (item.value === "") {
        const limit = formatBytes(KEPT_VALUE_MAX_CHARACTERS);
        throw wrongShape(
          `This item cannot be retried alone, as history keeps no value over ${limit}. Start a new run.`,
        );
      }
      result = attempt.run(this.#options);
    } catch (error) {
      result = Promise.reject(error);
    }
    Promise.resolve(result).then(
      (value) => this.#returned(attempt, value),
      (error) => this.#threw(attempt, error),
    );
  }

  #close(attempt: ItemAttempt): void {
    attempt.isOver = true;
    this.#running.delete(attempt);
  }

  #returned(attempt: ItemAttempt, result: unknown): void {
    if (attempt.isOver) return;
    try {
      if (retryAfterMsOf(result) !== undefined) throw result;
      this.#shared.ledger.end(attempt.item, SUCCEEDED, storable(result, "result"));
    } catch (error) {
      this.#threw(attempt, error);
      return;
    }
    this.#close(attempt);
    this.#shared.pacer.poke();
  }

  #threw(attempt: ItemAttempt, error: unknown): void {
    if (attempt.isOver) return;
    this.#close(attempt);
    const { item } = attempt;
    const { host, ledger, pacer } = this.#shared;
    const { retry } = this.#settings;
    const retryAfterMs = retryAfterMsOf(error);
    const skip = (Object(error) as { [SKIPPED_ITEM]?: { reason?: unknown } })[SKIPPED_ITEM];
    if (skip) {
      ledger.end(item, SKIPPED, JSON.stringify(typeof skip.reason === "string" ? host.forTrace(skip.reason) : null));
    } else if (retryAfterMs !== undefined) {
      if (error instanceof BatchStepLimited) this.#permits.hold(host.nowMs() + retryAfterMs);
      else this.#permits.block(retryAfterMs);
      this.#putOff(item, retryAfterMs);
    } else {
      if (this.#loggedFailures++ < LOGGED_FAILURES_MAX_COUNT)
        logFailure(host, `Attempt ${item.attempt} of item ${JSON.stringify(item.key)}`, error);
      if (isFatal(error) || item.attempt >= retry.maxAttempts) {
        ledger.end(item, FAILED, this.#describe(error));
        this.lastFailed = item;
      } else this.#putOff(item, backoffMs(retry, item.attempt++));
    }
    pacer.poke();
  }

  #putOff(item: Item, waitMs: number): void {
    const retries = this.#retries;
    item.dueAtMs = this.#shared.host.nowMs() + waitMs;
    let low = 0;
    for (let high = retries.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((retries[middle] as Item).dueAtMs > item.dueAtMs) low = middle + 1;
      else high = middle;
    }
    retries.splice(low, 0, item);
    this.#shared.ledger.note(item);
  }

  #describe(thrown: unknown): string {
    const { host } = this.#shared;
    const { code } = Object(thrown) as { code?: unknown };
    const error: ItemError = {
      message: host.describeError(thrown).message,
      code: typeof code === "string" ? host.forTrace(code) : undefined,
    };
    if (!(thrown instanceof BatchItemError)) return JSON.stringify(error);
    try {
      return storable({ ...error, retryable: thrown.retryable, details: thrown.details }, "error");
    } catch (problem) {
      return JSON.stringify({ ...error, retryable: thrown.retryable, details: host.describeError(problem).message });
    }
  }
}
