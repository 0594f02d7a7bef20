// A flow's records. A result reaches the flow only by being read back from the shard, in the shard's order, so the
// first run and every replay see the same results in the same order.
import { VALUE_MAX_BYTES } from "../../limits.ts";
import type { RunError } from "../../operations/runs.ts";
import type { StepRecord, WriteCall } from "../../protocol/calls.ts";
import type { StepHost } from "../step-host.ts";

/** Where a step stands between two attempts. It is stored under the step's name until the result replaces it. */
export interface Progress {
  attempt: number;
  notBeforeMs: number;
}

export type FlowRecord = { value?: unknown; error?: undefined } | { error: RunError; next?: Progress };

type Put = NonNullable<WriteCall["put"]>[number];
type Opening = NonNullable<WriteCall["open"]>[number];

export class Ledger {
  seenSequence = 0;
  /** Of all that was ever read, as a measure of what the flow may hold. */
  characters = 0;
  /** The shard may have records past `seenSequence`. */
  isBehind = false;
  #isSyncing = false;
  readonly #unwritten: (Put | Opening)[] = [];
  readonly #progress = new Map<string, Progress>();
  /** Results that the flow has not been given. */
  readonly #results = new Map<string, FlowRecord>();
  /** Their names in order from `#head` on, but for those that were passed over. */
  #order: string[] = [];
  #head = 0;
  readonly #passedOver = new Set<string>();
  readonly #claimedLate: string[] = [];
  readonly #claims = new Map<string, (record: FlowRecord) => void>();
  #answerableClaims = 0;

  get isSynced(): boolean {
    return !this.#isSyncing && !this.isBehind && this.#unwritten.length === 0;
  }

  /** Whether the flow has asked for a result that is here. */
  get owesResult(): boolean {
    return this.#answerableClaims > 0;
  }

  isClaimed(name: string): boolean {
    return this.#claims.has(name);
  }

  hasResult(name: string): boolean {
    return this.#results.has(name);
  }

  progressOf(name: string): Progress | undefined {
    return this.#progress.get(name);
  }

  claim(name: string, receive: (record: FlowRecord) => void): void {
    this.#claims.set(name, receive);
    if (this.#results.has(name)) this.#answerableClaims++;
    if (this.#passedOver.delete(name)) this.#claimedLate.push(name);
  }

  add(entry: Put | Opening): void {
    this.#unwritten.push(entry);
  }

  /**
   * Gives the flow its next result, if it has asked for it. A record that it never asks for, as after a change of its
   * code, would hold up the rest, so `mayPassOver` puts such records aside.
   */
  deliver(mayPassOver: () => boolean): boolean {
    if (!this.owesResult) return false;
    const name = this.#claimedLate.shift() ?? this.#nextClaimed(mayPassOver);
    if (name === undefined) return false;
    this.#claims.get(name)?.(this.#results.get(name) as FlowRecord);
    this.#claims.delete(name);
    this.#results.delete(name);
    this.#answerableClaims--;
    return true;
  }

  /** Writes what has gathered and reads what is new. Gives nothing if there is no need, or a sync is under way. */
  sync(host: StepHost): Promise<void> | undefined {
    if (this.#isSyncing || this.isSynced) return undefined;
    this.#isSyncing = true;
    this.isBehind = false;
    const write = this.#takeWrite();
    const writing = write && host.call(write);
    return Promise.all([writing, host.call({ type: "read", afterSequence: this.seenSequence })]).then(([, page]) => {
      for (const record of page.records) this.#take(record);
      this.isBehind ||= page.hasMore;
      this.#isSyncing = false;
    });
  }

  #nextClaimed(mayPassOver: () => boolean): string | undefined {
    const headName = (): string => this.#order[this.#head] as string;
    if (!this.#claims.has(headName()) && !mayPassOver()) return undefined;
    for (; !this.#claims.has(headName()); this.#head++) this.#passedOver.add(headName());
    const name = headName();
    if (++this.#head === this.#order.length) {
      this.#order = [];
      this.#head = 0;
    }
    return name;
  }

  #takeWrite(): WriteCall | undefined {
    let characters = 0;
    const pastEnd = this.#unwritten.findIndex((entry, index) => {
      characters += "json" in entry ? entry.json.length + entry.name.length : sizeOfOpening(entry);
      return index > 0 && characters > VALUE_MAX_BYTES;
    });
    const entries = this.#unwritten.splice(0, pastEnd < 0 ? this.#unwritten.length : pastEnd);
    if (entries.length === 0) return undefined;
    return {
      type: "write",
      put: entries.filter((entry) => "json" in entry),
      open: entries.filter((entry) => "wait" in entry),
    };
  }

  #take({ name, sequence, json }: StepRecord): void {
    this.seenSequence = sequence;
    this.characters += name.length + json.length;
    const record: FlowRecord = JSON.parse(json);
    if (record.error && record.next) {
      this.#progress.set(name, record.next);
      return;
    }
    this.#progress.delete(name);
    this.#results.set(name, record);
    this.#order.push(name);
    if (this.#claims.has(name)) this.#answerableClaims++;
  }
}

function sizeOfOpening({ name, wait, input = "" }: Opening): number {
  return name.length + JSON.stringify(wait).length + input.length;
}
