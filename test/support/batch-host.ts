// A shard's side of one batch step, in memory, with a clock that jumps whenever nothing else can happen.
import { AsyncLocalStorage } from "node:async_hooks";
import { RETRY_AFTER_MS } from "../../core/bundle.ts";
import { runBatch } from "../../core/executor/batch/batch.ts";
import { rowsOf } from "../../core/executor/batch/item-pages.ts";
import type { DriverResult, Scope, StepHost } from "../../core/executor/step-host.ts";
import { cut } from "../../core/json.ts";
import { type BatchProgress, type Bucket, Call, type ItemPage, type StepRecord } from "../../core/protocol/calls.ts";
import type { Job } from "../../core/protocol/link.ts";

const READ_RECORDS = 7;
const scopes = new AsyncLocalStorage<Scope>();

export const limited = (ms: number) => Object.assign(new Error("limited"), { [RETRY_AFTER_MS]: ms });
export const bucket = { globalKey: "api", capacity: 50, refillRatePerSecond: 100 };

/** As the builder wraps a "use step" function. */
export function useStep<Args extends unknown[], Result>(name: string, body: (...args: Args) => Promise<Result>) {
  return (...args: Args) => scopes.getStore()?.aroundCall?.({ name }, args, () => body(...args)) ?? body(...args);
}

export function batchStep(options: object) {
  return (value: unknown) => scopes.getStore()?.callBatchStep?.(options, value);
}

export class BatchShard {
  nowMs = 1_000_000;
  readonly records = new Map<string, StepRecord>();
  readonly pages: ItemPage[] = [];
  readonly calls: Call[] = [];
  readonly endings: (DriverResult | { type: "killed" })[] = [];
  progress: BatchProgress | undefined;
  /** Makes this a retry of another run's failed items. */
  retriedPages: ItemPage[] | undefined;
  writeMs = 1;
  reserve = (_buckets: Bucket[]) => 0;
  /** Called before a write is stored, and again before it is answered. */
  onWrite = () => {};
  kill = () => {};
  askToYield = () => {};
  #sequence = 0;
  #timers = new Set<{ atMs: number; callback(): void }>();

  get history() {
    return this.pages.flatMap(({ items }) => rowsOf(items));
  }

  sleep = (ms: number) => new Promise<void>((resolve) => this.#setTimer(ms, resolve));

  /** Gives leases until the step ends. */
  // biome-ignore lint/suspicious/noExplicitAny: Tests assert its shape.
  async run(options: object, input: unknown = null): Promise<any> {
    for (;;) {
      const ending = await this.#lease(options, input);
      this.endings.push(ending);
      if (ending.type === "returned") return ending.value;
      if (ending.type === "suspended") this.nowMs = Math.max(this.nowMs, ending.untilMs ?? 0);
      if (this.endings.length > 2000) throw new Error("The batch does not end.");
    }
  }

  async #lease(options: object, input: unknown) {
    const controller = new AbortController();
    const { signal } = controller;
    this.kill = () => controller.abort(new Error("killed"));
    const job = { runId: "run", step: 0, epoch: this.endings.length, caller: { id: "ada" } } as Job;
    if (this.#sequence > 0) job.recordSequence = this.#sequence;
    if (this.retriedPages) job.failedItemsOnly = true;
    const never = new Promise<never>(() => {});
    const mask = (text: string) => cut(text.replaceAll("hunter2", "***"), 8192);
    const host: StepHost = {
      nowIn: () => ({}),
      job,
      signal,
      call: async (request) => {
        if (signal.aborted) return never;
        const call = Call.parse(request);
        this.calls.push(call);
        await this.sleep(call.type === "write" ? this.writeMs : 1);
        if (call.type === "write") this.onWrite();
        if (signal.aborted) return never;
        const reply = this.#answer(call);
        if (call.type === "write") this.onWrite();
        return signal.aborted ? never : (reply as never);
      },
      onNotify: (listener) => {
        this.askToYield = () => listener(true);
      },
      inScope: (scope, callback) => scopes.run(scope, callback),
      trace: () => {},
      describeError: (thrown) => ({ name: String(Object(thrown).name), message: mask(String(Object(thrown).message)) }),
      forTrace: mask,
      nowMs: () => this.nowMs,
      setTimer: (delayMs, callback) => this.#setTimer(delayMs, callback),
    };
    let isOver = false;
    const ending = runBatch(options, input, host).finally(() => {
      isOver = true;
    });
    ending.catch(() => {});
    for (await new Promise(setImmediate); !isOver && !signal.aborted; await new Promise(setImmediate))
      this.#fireTimers();
    this.#timers.clear();
    return signal.aborted ? ({ type: "killed" } as const) : ending;
  }

  #setTimer(delayMs: number, callback: () => void) {
    const timer = { atMs: this.nowMs + delayMs, callback };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  #fireTimers() {
    if (this.#timers.size === 0) throw new Error("The batch waits for nothing.");
    this.nowMs = Math.max(this.nowMs, Math.min(...[...this.#timers].map(({ atMs }) => atMs)));
    for (const timer of [...this.#timers]) if (timer.atMs <= this.nowMs && this.#timers.delete(timer)) timer.callback();
  }

  #answer(call: Call) {
    switch (call.type) {
      case "write":
        for (const name of call.remove ?? []) this.records.delete(name);
        for (const { name, json } of call.put ?? []) {
          this.records.delete(name);
          this.records.set(name, { name, json, sequence: ++this.#sequence });
        }
        this.pages.push(...(call.itemPages ?? []));
        this.progress = call.progress ?? this.progress;
        return {};
      case "read": {
        const records = [...this.records.values()].filter(({ sequence }) => sequence > call.afterSequence);
        return { records: records.slice(0, READ_RECORDS), hasMore: records.length > READ_RECORDS };
      }
      case "reserve":
        return { waitMs: this.reserve(call.buckets) };
      case "block":
        return {};
      case "failed_items": {
        const pages = this.retriedPages?.filter(({ failed, lastOrdinal }) => failed && lastOrdinal > call.afterOrdinal);
        return { pages: pages?.slice(0, 2) };
      }
    }
  }
}

export const range = (count: number) => Array.from({ length: count }, (_, index) => index);

/** A batch's `source` that gives `valueAt(0)` and on, keyed by place. */
export function counting(count: number, valueAt: (index: number) => unknown = (index) => index) {
  const source = {
    initialize: () => ({ snapshot: null, cursor: 0, estimatedCount: count }),
    readPage({ cursor, limit }: { cursor: number; limit: number }) {
      const end = Math.min(cursor + limit, count);
      const items = range(end - cursor).map((index) => ({ key: `k${cursor + index}`, value: valueAt(cursor + index) }));
      return { items, nextCursor: end, done: end === count };
    },
  };
  return () => ({ source, config: null });
}
