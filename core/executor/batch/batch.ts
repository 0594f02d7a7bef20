// Drives a batch under one lease. The source, the items and the sink work side by side around one ledger. The lease
// ends when the batch has finished or failed, when it is asked to yield, or when all that is left is a long wait.
import * as z from "zod";
import { BATCH_MAX_CONCURRENCY, MIB } from "../../limits.ts";
import { checked, fatal } from "../settings.ts";
import type { Driver, DriverResult, StepHost } from "../step-host.ts";
import { CHUNK_ITEMS, FAILED } from "./items.ts";
import { Ledger } from "./ledger.ts";
import { HOLD_MAX_MS, Pacer, type PacerOwner } from "./pacer.ts";
import { type HasProcess, Processor } from "./processor.ts";
import { nothingRestored, type Restored, restore } from "./records.ts";
import { type Sink, SinkWriter } from "./sink.ts";
import { type HasSource, SourceReader } from "./source.ts";

const DEFAULT_CONCURRENCY = 10;

/** Paging waits while this much lies between the oldest item that is not done with and the newest. */
export const BACKLOG_MAX_ITEMS = 50_000;
const BACKLOG_MAX_CHARACTERS = 32 * MIB;

/** No item starts while a save has been under way for longer, which bounds what a crash makes run again. */
const SAVE_PATIENCE_MS = 250;

const Callback = z.custom((value) => typeof value === "function", "must be a function");

const Shape = z.object({
  source: Callback,
  process: Callback,
  concurrency: z.int().min(1).max(BATCH_MAX_CONCURRENCY).optional(),
  failurePolicy: z
    .object({ mode: z.enum(["continue", "fail_fast"]), maxFailures: z.int().min(0).optional() })
    .optional(),
  sink: z
    .object({
      concurrency: z.int().min(1).max(BATCH_MAX_CONCURRENCY).optional(),
      initialize: Callback.optional(),
      writeBatch: Callback,
      finalize: Callback,
    })
    .optional(),
});

type Options = Pick<z.infer<typeof Shape>, "concurrency" | "failurePolicy"> & HasSource & HasProcess & { sink?: Sink };

export const runBatch: Driver = async (options, input, host) => {
  checked(Shape, options, "defineBatch");
  const askedToYield = new Promise<void>((resolve) => host.onNotify((shouldYield) => shouldYield && resolve()));
  const startedMs = host.nowMs();
  const restored = host.job.recordSequence === undefined ? nothingRestored() : await restore(host);
  host.signal.throwIfAborted();
  const batch = new Batch(options as Options, input, host, restored);
  // It works for as long as restoring took, or a large batch in a busy project could spend every lease on restoring.
  const worksUntilMs = 2 * host.nowMs() - startedMs;
  askedToYield.then(() => batch.yieldFrom(worksUntilMs));
  return batch.run();
};

/** How many failed items fail the batch. */
function failingCountOf({ failurePolicy }: Options): number {
  return (failurePolicy?.maxFailures ?? (failurePolicy?.mode === "fail_fast" ? 0 : Number.POSITIVE_INFINITY)) + 1;
}

class Batch implements PacerOwner {
  readonly #host: StepHost;
  readonly #ledger: Ledger;
  readonly #pacer: Pacer;
  readonly #source: SourceReader;
  readonly #processor: Processor;
  readonly #sink: SinkWriter | undefined;
  readonly #readAheadItems: number;
  readonly #failingCount: number;
  readonly #ending = Promise.withResolvers<DriverResult>();
  #failure: { error: unknown } | undefined;
  #savingSinceMs: number | undefined;
  #yieldAtMs = Number.POSITIVE_INFINITY;

  constructor(options: Options, input: unknown, host: StepHost, restored: Restored) {
    const { concurrency = DEFAULT_CONCURRENCY, sink } = options;
    this.#host = host;
    this.#ledger = new Ledger(host, restored, sink !== undefined);
    this.#pacer = new Pacer(host, this);
    this.#readAheadItems = concurrency + CHUNK_ITEMS;
    this.#failingCount = failingCountOf(options);
    const shared = { host, input, ledger: this.#ledger, pacer: this.#pacer };
    this.#source = new SourceReader(shared, options, restored.encodedKeys.splice(0));
    this.#processor = new Processor(shared, options, concurrency);
    this.#sink =
      sink && new SinkWriter(shared, sink, Number.isFinite(this.#failingCount), restored.settledAfterSequence);
  }

  async run(): Promise<DriverResult> {
    const { signal } = this.#host;
    const onAbort = (): void => this.#abandon(signal.reason);
    signal.addEventListener("abort", onAbort);
    const { failure } = this.#ledger.position;
    if (failure) this.fail(Object.assign(new Error(), failure));
    this.#pacer.poke();
    try {
      return await this.#ending.promise;
    } finally {
      this.#pacer.close();
      signal.removeEventListener("abort", onAbort);
    }
  }

  yieldFrom(atMs: number): void {
    this.#yieldAtMs = Math.min(this.#yieldAtMs, atMs);
    if (this.#yieldAtMs <= this.#host.nowMs()) this.#pacer.isStopping = true;
    this.#pacer.requestTurn();
  }

  /** What is in flight finishes and is recorded first. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    this.yieldFrom(0);
  }

  pump(): void {
    if (this.#ledger.counts[FAILED] >= this.#failingCount && !this.#failure) this.fail(this.#policyError());
    if (this.#pacer.isStopping) return;
    if (this.#savingSinceMs === undefined || this.#host.nowMs() - this.#savingSinceMs < SAVE_PATIENCE_MS)
      this.#processor.pump();
    if (this.#processor.unstartedCount < this.#readAheadItems && this.#hasRoom()) this.#source.pump();
    this.#sink?.pump();
  }

  onTurn(): void {
    const ledger = this.#ledger;
    const pacer = this.#pacer;
    const processor = this.#processor;
    if (this.#sink?.finished) {
      this.#finish(this.#sink.finished);
      return;
    }
    if (this.#yieldAtMs <= this.#host.nowMs()) pacer.isStopping = true;
    if (ledger.needsSave(false)) this.#save(false);
    this.pump();
    const nowMs = this.#host.nowMs();
    const checkAtMs = processor.checkTimes(nowMs);
    const startAtMs = processor.nextStartAtMs;
    const wakeAtMs = pacer.isStopping ? Number.POSITIVE_INFINITY : Math.min(startAtMs, pacer.parkedUntilMs);
    if (pacer.isBusy || processor.isBusy || wakeAtMs - nowMs <= HOLD_MAX_MS) {
      pacer.wakeAt(checkAtMs);
      if (pacer.isStopping) return;
      pacer.wakeAt(Math.min(pacer.parkedUntilMs, this.#yieldAtMs));
      if (startAtMs > nowMs) pacer.wakeAt(startAtMs);
    } else if (!pacer.hasTurnComing) this.#endLease(wakeAtMs);
  }

  /** Nothing is in flight. */
  #endLease(wakeAtMs: number): void {
    const ledger = this.#ledger;
    if (this.#failure) ledger.fail(this.#host.describeError(this.#failure.error));
    if (ledger.needsSave(true)) this.#save(true);
    else if (this.#failure) this.#ending.reject(this.#failure.error);
    else if (!this.#sink && ledger.isAllSettled) this.#finish({});
    else
      this.#ending.resolve({ type: "suspended", untilMs: Number.isFinite(wakeAtMs) ? Math.ceil(wakeAtMs) : undefined });
  }

  #finish(rest: { artifact?: unknown }): void {
    this.#ending.resolve({ type: "returned", value: { summary: this.#ledger.summary, ...rest } });
  }

  #abandon(reason: unknown): void {
    this.#pacer.close();
    this.#processor.abort(reason);
    this.#ending.reject(reason);
  }

  #save(isLast: boolean): void {
    if (this.#savingSinceMs !== undefined) return;
    this.#savingSinceMs = this.#host.nowMs();
    this.#pacer.spawn(async () => {
      try {
        const { settled, pages } = await this.#ledger.save(isLast);
        this.#savingSinceMs = undefined;
        if (!this.#failure) this.#sink?.offer(settled, pages);
      } catch (error) {
        this.#abandon(error);
      }
    });
  }

  #hasRoom(): boolean {
    const count = this.#ledger.items.length + (this.#sink?.backlog ?? 0);
    const characters = this.#ledger.characters + (this.#sink?.characters ?? 0);
    // However large its items are, a sink needs a whole chunk.
    return count < CHUNK_ITEMS || (count < BACKLOG_MAX_ITEMS && characters < BACKLOG_MAX_CHARACTERS);
  }

  #policyError(): Error {
    const count = this.#ledger.counts[FAILED];
    const item = this.#processor.lastFailed;
    const last = item ? ` Item ${JSON.stringify(item.key)} failed with: ${JSON.parse(item.detail).message}` : "";
    const message = `The batch's failure policy stopped it after ${count} failed ${count === 1 ? "item" : "items"}.${last}`;
    return fatal(Object.assign(new Error(message), { name: "BatchFailedError" }));
  }
}
