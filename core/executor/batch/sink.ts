// Gives settled items to the sink in chunks. Chunk N is always the items from ordinal 100 × N, so one that is written
// again has the same key and the same records.
import { invariant } from "../../errors.ts";
import { cut } from "../../json.ts";
import {
  type BatchContext,
  callWithRetries,
  type HasSettings,
  invocationIdOf,
  type Settings,
  type Shared,
  settingsOf,
} from "./callbacks.ts";
import { CHUNK_ITEMS, type Ending, type Item, newItem, outcomeOf, storable, wrongShape } from "./items.ts";
import { type Page, parseName, type SettledRow, textOf } from "./records.ts";

export interface Sink extends HasSettings {
  concurrency?: number;
  initialize?(call: { context: BatchContext }): unknown;
  writeBatch(call: { chunkKey: string; records: unknown[]; state: unknown; context: BatchContext }): unknown;
  finalize(call: { state: unknown; summary: unknown; context: BatchContext }): unknown;
}

export class SinkWriter {
  /** Set once `finalize` has given it. */
  finished: { artifact: unknown } | undefined;
  /** Of the endings in memory. */
  characters = 0;
  readonly #shared: Shared;
  readonly #sink: Sink;
  readonly #settings: Settings;
  /** A batch that its failure policy could still fail must not have called its sink. */
  readonly #waitsForAll: boolean;
  #isOpen: boolean;
  #state: string | undefined;
  #sunkCount: number;
  /** Items up to here are durable, and those up to `#queuedCount` have been in the queue. */
  #settledCount: number;
  #queuedCount: number;
  readonly #queue: Item[] = [];
  readonly #pages: Page[] = [];
  /** The ends of chunks that were written before an earlier one, by their starts. */
  readonly #written = new Map<number, number>();
  #readSequence: number;
  #inFlight = 0;
  #isOccupied = false;

  constructor(shared: Shared, sink: Sink, waitsForAll: boolean, settledAfterSequence: number) {
    this.#readSequence = settledAfterSequence;
    this.#shared = shared;
    this.#sink = sink;
    this.#settings = settingsOf(sink, shared);
    this.#waitsForAll = waitsForAll;
    const stored = shared.ledger.get("sink");
    const [sunkCount, state]: [number, unknown?] = JSON.parse(stored ?? "[0]");
    this.#isOpen = stored !== undefined;
    this.#state = textOf(state) || undefined;
    this.#sunkCount = sunkCount;
    this.#queuedCount = sunkCount;
    this.#settledCount = shared.ledger.position.settledCount;
  }

  /** How many settled items it should have taken by now. */
  get backlog(): number {
    return this.#waitsForAll ? 0 : this.#shared.ledger.position.settledCount - this.#sunkCount;
  }

  /** What it does not keep, it reads back from the records in its time. */
  offer(items: Item[], pages: Page[]): void {
    const isNext = !this.#waitsForAll && this.#queuedCount === this.#settledCount;
    this.#settledCount += items.length;
    if (isNext) this.#enqueue(items, pages);
  }

  pump(): void {
    const { host, ledger, pacer } = this.#shared;
    const { isSourceDone, readCount } = ledger.position;
    const isAllHere = isSourceDone && this.#settledCount === readCount;
    if (this.#waitsForAll ? !isAllHere : readCount === 0 && !isSourceDone) return;
    while (!this.#isOccupied && !this.finished) {
      const work = this.#nextWork(isAllHere);
      if (!work || !pacer.mayStart(host.nowMs())) return;
      pacer.spawn(work);
    }
  }

  #nextWork(isAllHere: boolean): (() => Promise<void>) | undefined {
    const alone = (work: () => Promise<void>) => async (): Promise<void> => {
      this.#isOccupied = true;
      await work();
      this.#isOccupied = false;
    };
    if (!this.#isOpen) return alone(() => this.#initialize());
    const isFull = this.#queue.length >= CHUNK_ITEMS;
    if (!isFull && this.#queuedCount < this.#settledCount) return alone(() => this.#readBack());
    if (isAllHere && this.#sunkCount === this.#settledCount) return alone(() => this.#finalize());
    // The first chunk goes alone, and shows whether the sink has state.
    const isSerial = this.#state !== undefined || this.#sunkCount === 0;
    const hasRoom = this.#inFlight < (isSerial ? 1 : (this.#sink.concurrency ?? 1));
    if (hasRoom && (isFull || (isAllHere && this.#queue.length > 0))) return () => this.#writeChunk();
    return undefined;
  }

  #enqueue(items: Item[], pages: Page[]): void {
    for (const item of items) {
      item.value = "";
      this.characters += item.detail.length;
      this.#queue.push(item);
    }
    this.#queuedCount += items.length;
    this.#pages.push(...pages);
  }

  async #readBack(): Promise<void> {
    const { records } = await this.#shared.host.call({ type: "read", afterSequence: this.#readSequence });
    invariant(records.length > 0, "a batch's settled items are missing from its records");
    for (const { name, sequence, json } of records) {
      const { kind, number } = parseName(name);
      if (kind === "settled" && number >= this.#settledCount) return;
      this.#readSequence = sequence;
      if (kind !== "settled") continue;
      const items = (JSON.parse(json) as SettledRow[]).map(([key, attempt, ending, detail], index) =>
        Object.assign(newItem(number + index, key, ""), { attempt, ending, detail: textOf(detail) }),
      );
      this.#enqueue(items.slice(this.#queuedCount - number), [{ name, endOrdinal: number + items.length }]);
    }
  }

  async #initialize(): Promise<void> {
    const sink = this.#sink;
    const state =
      sink.initialize &&
      (await callWithRetries(this.#shared, "sink.initialize", this.#settings, (context) =>
        sink.initialize?.({ context }),
      ));
    if (state !== undefined) this.#state = storable(state, "The sink's state");
    this.#store();
    // No chunk may go to what this state names, such as an upload, if a restart could then make another.
    await this.#saved();
    this.#isOpen = true;
  }

  async #writeChunk(): Promise<void> {
    const chunk = this.#queue.splice(0, CHUNK_ITEMS);
    const start = (chunk[0] as Item).ordinal;
    const name = `chunk-${start / CHUNK_ITEMS}`;
    const chunkKey = invocationIdOf(this.#shared.host, name);
    this.#inFlight++;
    const reply = await callWithRetries(this.#shared, name, this.#settings, (context) => {
      const records = chunk.map(({ key, ordinal, attempt, ending, detail }) => ({
        key,
        ordinal,
        attempt,
        outcome: outcomeOf(key, ending as Ending, JSON.parse(detail)),
      }));
      return this.#sink.writeBatch({ chunkKey, records, state: this.#readState(), context });
    });
    const { acknowledgedKeys, state } = Object(reply) as Record<string, unknown>;
    checkAcknowledged(acknowledgedKeys, chunk);
    if (state !== undefined) {
      if (this.#inFlight > 1 || start !== this.#sunkCount)
        throw wrongShape(
          "sink.writeBatch gave state while other chunks were written. Give state from the first chunk on.",
        );
      this.#state = storable(state, "The sink's state");
    }
    this.#inFlight--;
    for (const { detail } of chunk) this.characters -= detail.length;
    this.#written.set(start, start + chunk.length);
    for (let end = this.#written.get(this.#sunkCount); end !== undefined; end = this.#written.get(end)) {
      this.#written.delete(this.#sunkCount);
      this.#sunkCount = end;
    }
    this.#store();
  }

  async #finalize(): Promise<void> {
    const { ledger } = this.#shared;
    // No chunk may be written again after the sink is finalized.
    await this.#saved();
    const artifact = await callWithRetries(this.#shared, "sink.finalize", this.#settings, (context) =>
      this.#sink.finalize({ state: this.#readState(), summary: ledger.summary, context }),
    );
    this.finished = { artifact };
  }

  #saved(): Promise<void> {
    this.#shared.pacer.requestTurn();
    return this.#shared.ledger.saved();
  }

  #readState(): unknown {
    return this.#state === undefined ? undefined : JSON.parse(this.#state);
  }

  #store(): void {
    const { ledger } = this.#shared;
    ledger.set("sink", `[${this.#sunkCount}${this.#state === undefined ? "" : `,${this.#state}`}]`);
    while (this.#pages[0] && this.#pages[0].endOrdinal <= this.#sunkCount)
      ledger.remove((this.#pages.shift() as Page).name);
  }
}

function checkAcknowledged(keys: unknown, chunk: Item[]): void {
  if (!Array.isArray(keys)) throw wrongShape("sink.writeBatch must give {acknowledgedKeys, state?}.");
  if (keys.length === chunk.length && chunk.every(({ key }, index) => keys[index] === key)) return;
  const acknowledged = new Set(keys);
  const missing = chunk.find(({ key }) => !acknowledged.has(key));
  if (!missing && keys.length === chunk.length) return;
  const problem = missing
    ? `${JSON.stringify(cut(missing.key, 100))} is missing`
    : `it gave ${keys.length} for ${chunk.length} records`;
  throw wrongShape(`sink.writeBatch must acknowledge each key of its chunk once, but ${problem}.`);
}
