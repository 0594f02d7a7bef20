// Carries the journal to Postgres, at least once and in batches. A finished run leaves the shard once it is there.
import { reasonOf, sqlStateOf } from "../../core/database.ts";
import { sizeOf } from "../../core/engine/rows.ts";
import { KIB, MIB } from "../../core/limits.ts";
import type { Parcel } from "./history-writer.ts";
import type { Journal, News } from "./journal.ts";
import type { RunStore } from "./store.ts";

/** How long changes gather. A reader never waits for this, since it flushes first. */
const GATHER_MS = 250;
const RETRY_MAX_MS = 5000;
const REFUSED_RETRY_MS = 10 * 60_000;
const BATCH_MAX_CHARACTERS = 512 * KIB;
const REQUEST_MAX_CHARACTERS = 2 * MIB;

/** Bad data, a broken constraint, a program limit or a trigger's exception: the row is at fault, not the database. */
function isRefusedRow(error: unknown): boolean {
  return /^(22|23|54|P0)/.test(sqlStateOf(error) ?? "");
}

export class History {
  readonly #journal: Journal;
  readonly #store: RunStore;
  readonly #write: (parcels: Parcel[]) => Promise<void>;
  #delivery: Promise<void> | undefined;
  #isScheduled = false;
  #failures = 0;

  constructor(journal: Journal, store: RunStore, write: (parcels: Parcel[]) => Promise<void>) {
    this.#journal = journal;
    this.#store = store;
    this.#write = write;
  }

  schedule(): void {
    if (this.#isScheduled || this.#journal.isEmpty) return;
    this.#isScheduled = true;
    setTimeout(() => this.#flushInBackground(), Math.min(GATHER_MS * 2 ** this.#failures, RETRY_MAX_MS));
  }

  /** Resolves once Postgres has all that was committed before the call. */
  async flush(): Promise<void> {
    const wantedId = this.#journal.lastId;
    while (this.#journal.deliveredId < wantedId) {
      this.#delivery ??= this.#deliverOldest().finally(() => {
        this.#delivery = undefined;
      });
      await this.#delivery;
    }
  }

  async #flushInBackground(): Promise<void> {
    try {
      await this.flush();
      this.#failures = 0;
    } catch (error) {
      if (this.#failures++ === 0) console.error(`History waits for its database: ${reasonOf(error)}`);
    }
    this.#isScheduled = false;
    this.schedule();
  }

  async #deliverOldest(): Promise<void> {
    const { news, throughId } = this.#journal.oldest(BATCH_MAX_CHARACTERS);
    while (news.size > 0) await this.#send(this.#takeParcels(news));
    this.#store.trimJournal(throughId);
  }

  #takeParcels(news: News): Parcel[] {
    const parcels: Parcel[] = [];
    let characters = 0;
    for (const [runId, lines] of news) {
      const run = lines[0]?.[0] === "delivery" ? undefined : this.#store.get(runId);
      parcels.push({ runId, lines, run });
      news.delete(runId);
      characters += run ? sizeOf(run) : 0;
      if (characters >= REQUEST_MAX_CHARACTERS) break;
    }
    return parcels;
  }

  async #send(parcels: Parcel[]): Promise<void> {
    try {
      await this.#write(parcels);
    } catch (error) {
      if (!isRefusedRow(error)) throw error;
      await this.#isolateRefused(parcels, error);
      return;
    }
    this.#store.evict(parcels.filter(({ run }) => run?.endedAtMs !== undefined).map(({ runId }) => runId));
  }

  async #isolateRefused(parcels: Parcel[], error: unknown): Promise<void> {
    const [only] = parcels;
    if (only && parcels.length === 1) {
      console.error(`History refused ${only.runId}, which stays in its shard: ${reasonOf(error)}`);
      this.#journal.setAside(only.runId, only.lines, Date.now() + REFUSED_RETRY_MS);
      return;
    }
    const half = Math.ceil(parcels.length / 2);
    await this.#send(parcels.slice(0, half));
    await this.#send(parcels.slice(half));
  }
}
