// What a batch knows, and the one place that saves it. Items are settled in source order: an item is settled once it
// and all before it have ended and that has been saved. Only settled items reach history and the sink.
//
// One save is in flight at a time, and what happens meanwhile gathers behind it. A save writes how things stand then,
// so an item that is read, processed and settled between two saves is written only once.
import { byteLength } from "../../json.ts";
import { KIB, MIB } from "../../limits.ts";
import type { RunError } from "../../operations/runs.ts";
import type { BatchProgress, WriteCall } from "../../protocol/calls.ts";
import type { StepHost } from "../step-host.ts";
import { itemPagesOf, rowCharactersOf } from "./item-pages.ts";
import {
  CHUNK_ITEMS,
  type Ending,
  FAILED,
  type FinishedCall,
  type Item,
  newItem,
  SKIPPED,
  SUCCEEDED,
} from "./items.ts";
import {
  itemRecords,
  keyRecords,
  type Note,
  noteRecords,
  type Page,
  type Position,
  type Put,
  type Restored,
  settledRecords,
} from "./records.ts";

/** History's pages go in one write with the position, so a save settles no more than this. */
const SETTLE_MAX_CHARACTERS = 512 * KIB;

/** Less than a chunk is settled only this often, which keeps history's pages from being tiny. */
const SETTLE_INTERVAL_MS = 1000;

/** A write has one record, or no more than this. */
const WRITE_MAX_BYTES = MIB;

export class Ledger {
  readonly position: Position;
  /** The items that are not settled, in order. */
  readonly items: Item[];
  /** Of their values and endings. */
  characters = 0;
  /** Of all items, by ending. */
  readonly counts: [number, number, number];
  readonly #host: StepHost;
  readonly #hasSink: boolean;
  readonly #values: Map<string, string>;
  readonly #changedValues = new Set<string>();
  #openPages: Page[];
  #lastNoteNumber: number;
  #storedCount: number;
  #notes: Note[] = [];
  #removals: string[] = [];
  #waiters: (() => void)[] = [];
  #isChanged = false;
  #settledAtMs = 0;

  constructor(host: StepHost, restored: Restored, hasSink: boolean) {
    this.#host = host;
    this.#hasSink = hasSink;
    this.position = restored.position;
    this.items = restored.items;
    this.#values = restored.values;
    this.#openPages = restored.openPages;
    this.#lastNoteNumber = restored.lastNoteNumber;
    this.#storedCount = this.position.readCount;
    this.counts = [...this.position.counts];
    for (const { value, detail, ending } of this.items) {
      this.characters += value.length + detail.length;
      if (ending !== undefined) this.counts[ending]++;
    }
  }

  get summary(): Omit<BatchProgress, "estimatedCount" | "consistency"> {
    const { counts, position } = this;
    return {
      total: position.readCount,
      succeeded: counts[SUCCEEDED],
      failed: counts[FAILED],
      skipped: counts[SKIPPED],
    };
  }

  get isAllSettled(): boolean {
    return this.position.isSourceDone && this.items.length === 0;
  }

  needsSave(isLast: boolean): boolean {
    return this.#isChanged || (isLast && this.items[0]?.ending !== undefined);
  }

  /** For whoever changes `position`. */
  touch(): void {
    this.#isChanged = true;
  }

  /** Resolves once everything up to now is durable. */
  saved(): Promise<void> {
    this.touch();
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  get(name: string): string | undefined {
    return this.#values.get(name);
  }

  set(name: string, json: string): void {
    this.#values.set(name, json);
    this.#changedValues.add(name);
    this.touch();
  }

  remove(name: string): void {
    this.#removals.push(name);
    this.touch();
  }

  add(key: string, value: string): void {
    this.items.push(newItem(this.position.readCount++, key, value));
    this.characters += value.length;
    this.touch();
  }

  end(item: Item, ending: Ending, detail: string): void {
    item.ending = ending;
    item.detail = detail;
    item.calls = undefined;
    this.characters += detail.length;
    this.counts[ending]++;
    this.note(item);
  }

  /** Of a finished call, or else of the item's ending or next attempt. */
  note(item: Item, call?: FinishedCall): void {
    this.#notes.push({ item, call });
    this.touch();
  }

  /** Gives the items that it settled, with their pages. */
  async save(isLast: boolean): Promise<{ settled: Item[]; pages: Page[] }> {
    const { position } = this;
    const waiters = this.#waiters.splice(0);
    const fresh = position.failure ? [] : this.items.slice(this.#storedCount - position.settledCount);
    this.#storedCount = position.readCount;
    this.#isChanged = false;
    const settled = this.#settle(isLast);
    const isOpen = ({ ordinal }: Item): boolean => ordinal >= position.settledCount;

    const settledPages = this.#hasSink && !position.failure ? settledRecords(settled) : [];
    const itemPages = itemRecords(fresh.filter(isOpen));
    const notes = this.#notes.filter(({ item, call }) => isOpen(item) && !(call && item.ending !== undefined));
    const notePages = noteRecords(notes, () => ++this.#lastNoteNumber);
    this.#notes = [];
    const remove = this.#removals.splice(0);
    this.#openPages = [...this.#openPages, ...[...itemPages, ...notePages].map(withoutText)].filter(
      ({ name, endOrdinal }) => endOrdinal > position.settledCount || !remove.push(name),
    );

    const values = [...this.#changedValues].map((name) => ({ name, json: this.#values.get(name) as string }));
    this.#changedValues.clear();
    const keys = position.isSourceDone ? [] : keyRecords(fresh);
    const commit = { name: "position", json: JSON.stringify(position) };
    const progress = { ...this.summary, estimatedCount: position.estimatedCount, consistency: position.consistency };
    const history = itemPagesOf(settled, this.#host);
    const writes = writesOf([...values, ...keys, ...itemPages, ...settledPages], commit, notePages);
    for (const [index, put] of writes.entries()) {
      const write: WriteCall = { type: "write", put: put.map(({ name, json }) => ({ name, json })) };
      if (put.includes(commit)) Object.assign(write, { progress, itemPages: history });
      if (index === writes.length - 1) write.remove = remove;
      await this.#host.call(write);
    }
    for (const resolve of waiters) resolve();
    return { settled, pages: settledPages.map(withoutText) };
  }

  /** From here on, settling passes over items that have not ended, so that history shows all that have. */
  fail(error: RunError): void {
    if (!this.position.failure) this.touch();
    this.position.failure ??= error;
    for (const item of this.items.splice(0)) if (item.ending !== undefined) this.items.push(item);
  }

  #settle(isLast: boolean): Item[] {
    const { items, position } = this;
    let count = 0;
    for (let characters = 0; items[count]?.ending !== undefined; count++) {
      characters += rowCharactersOf(items[count] as Item);
      if (characters <= SETTLE_MAX_CHARACTERS) continue;
      this.touch();
      break;
    }
    const nowMs = this.#host.nowMs();
    const fillsChunk = (position.settledCount % CHUNK_ITEMS) + count >= CHUNK_ITEMS;
    const isAll = position.isSourceDone && count === items.length;
    const isDue = isLast || this.#isChanged || nowMs - this.#settledAtMs >= SETTLE_INTERVAL_MS;
    if (count === 0 || !(fillsChunk || isAll || isDue)) return [];
    const settled = items.splice(0, count);
    for (const item of settled) {
      position.counts[item.ending as Ending]++;
      this.characters -= item.value.length + item.detail.length;
    }
    position.settledCount = (settled.at(-1) as Item).ordinal + 1;
    this.#settledAtMs = nowMs;
    return settled;
  }
}

function withoutText({ name, endOrdinal }: Page): Page {
  return { name, endOrdinal };
}

function writesOf(before: Put[], commit: Put, after: Put[]): Put[][] {
  const puts = [...before, commit, ...after];
  if (3 * puts.reduce((sum, { json }) => sum + json.length, 0) <= WRITE_MAX_BYTES) return [puts];
  const writes: Put[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const put of puts) {
    const size = byteLength(put.json);
    if (bytes + size > WRITE_MAX_BYTES) {
      writes.push([]);
      bytes = 0;
    }
    writes.at(-1)?.push(put);
    bytes += size;
  }
  return writes;
}
