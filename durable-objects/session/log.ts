// A session's storage. A commit is one row of events, however many it has. The state is in memory, and is rebuilt from
// the last snapshot and the few rows after it, so a long session opens as fast as a short one.
import { invariant } from "../../core/errors.ts";
import { KIB, MIB } from "../../core/limits.ts";
import type { Advance } from "../../core/sessions/engine/advance.ts";
import type { Past, Standing, Work } from "../../core/sessions/engine/change.ts";
import { foldItem, foldSession, foldTurn } from "../../core/sessions/fold.ts";
import type { SessionEvent, SessionItem, SessionState, Turn } from "../../core/sessions/state.ts";
import { Shelf } from "./shelf.ts";

/** A row is closed past this, which with one more event keeps it under SQLite's 2 MB. */
const ROW_MAX_CHARACTERS = 128 * KIB;
const SNAPSHOT_PART_BYTES = MIB;

/** Past either, a new snapshot is taken. */
const TAIL_MAX_EVENTS = 500;
const TAIL_MAX_CHARACTERS = 2 * MIB;

/** A page of events ends with the row that passes this. */
const PAGE_MAX_CHARACTERS = 256 * KIB;

/** The last report of a runner that has been taken. */
export interface Taken {
  runnerId: string;
  through: number;
}

/** What every commit may change beside the log, kept together since each row written is billed. */
interface Head {
  work: Work;
  taken?: Taken;
}

export class Log implements Past, Standing {
  readonly items: Shelf<SessionItem>;
  readonly turns: Shelf<Turn>;
  readonly #storage: DurableObjectStorage;
  #head: Head | undefined;
  #state: SessionState | undefined;
  #tail = { events: 0, characters: 0 };
  #unwritten: SessionEvent[] = [];

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
    this.items = new Shelf(storage.sql, "items", () => this.#state?.items ?? []);
    this.turns = new Shelf(storage.sql, "turns", () => this.#state?.turns ?? []);
    this.#head = storage.kv.get<Head>("head");
    if (this.#head) this.#load();
  }

  get exists(): boolean {
    return this.#head !== undefined;
  }

  get state(): SessionState {
    invariant(this.#state, "the session does not exist");
    return this.#state;
  }

  get work(): Work {
    invariant(this.#head, "the session does not exist");
    return this.#head.work;
  }

  get taken(): Taken | undefined {
    return this.#head?.taken;
  }

  /** The next Log on this storage does not exist. */
  disown(): void {
    this.#storage.kv.delete("head");
  }

  turn(id: string): Turn | undefined {
    return this.turns.get(id);
  }

  item(id: string): SessionItem | undefined {
    return this.items.get(id);
  }

  itemsBackwards(): Iterable<SessionItem> {
    return this.items.backwards();
  }

  *turnsBegunFrom(ordinal: number): Generator<Turn> {
    let left = this.work.begunCount - ordinal + 1;
    for (const turn of this.turns.backwards()) {
      if ((turn.ordinal ?? 0) < ordinal) continue;
      yield turn;
      if (--left === 0) return;
    }
  }

  /** As a JSON array, from the start of the row that holds the event after `sequence`. */
  pageAfter(sequence: number): string {
    let page = "";
    const query = "SELECT events FROM log WHERE through > ? ORDER BY through";
    for (const { events } of this.#storage.sql.exec<{ events: string }>(query, sequence)) {
      page += page ? `,${events}` : events;
      if (page.length > PAGE_MAX_CHARACTERS) break;
    }
    return `[${page}]`;
  }

  /** `write` calls `add` for each advance. All is stored or nothing is. Gives the new rows, each a JSON array. */
  commit(write: () => void, taken = this.taken): string[] {
    const [head, state, tail] = [this.#head, this.#state, { ...this.#tail }];
    try {
      return this.#storage.transactionSync(() => {
        write();
        this.#head = { work: this.work, taken };
        if (JSON.stringify(this.#head) !== JSON.stringify(head)) this.#storage.kv.put("head", this.#head);
        const rows = this.#writeRows();
        if (this.#tail.events > TAIL_MAX_EVENTS || this.#tail.characters > TAIL_MAX_CHARACTERS) this.#takeSnapshot();
        return rows;
      });
    } catch (error) {
      [this.#head, this.#state, this.#tail] = [head, state, tail];
      throw error;
    } finally {
      this.#unwritten = [];
    }
  }

  add({ work, events }: Advance): void {
    this.#head = { ...this.#head, work };
    for (const event of events) {
      const { items = [], turns = [] } = this.#state ?? {};
      this.#state = foldSession(this.#state, event);
      this.#unwritten.push(event);
      if (event.type === "item_added") this.items.follow(items, event.item.id, (item) => item);
      else if (event.type === "turn_added") this.turns.follow(turns, event.turn.id, (turn) => turn);
      else if (event.type === "turn_changed") this.turns.follow(turns, event.turnId, (turn) => foldTurn(turn, event));
      else if ("itemId" in event) this.items.follow(items, event.itemId, (item) => foldItem(item, event));
    }
  }

  #writeRows(): string[] {
    const rows: string[] = [];
    let row = "";
    for (const event of this.#unwritten) {
      row += `${row && ","}${JSON.stringify(event)}`;
      if (row.length < ROW_MAX_CHARACTERS && event !== this.#unwritten.at(-1)) continue;
      this.#storage.sql.exec("INSERT INTO log VALUES (?, ?)", event.sequence, row);
      this.#tail.characters += row.length;
      rows.push(`[${row}]`);
      row = "";
    }
    this.#tail.events += this.#unwritten.length;
    return rows;
  }

  #takeSnapshot(): void {
    const { sql } = this.#storage;
    const bytes = new TextEncoder().encode(JSON.stringify(this.#state));
    sql.exec("DELETE FROM snapshot");
    for (let at = 0; at < bytes.length; at += SNAPSHOT_PART_BYTES)
      sql.exec("INSERT INTO snapshot VALUES (?, ?)", at, bytes.slice(at, at + SNAPSHOT_PART_BYTES).buffer);
    this.#tail = { events: 0, characters: 0 };
  }

  #load(): void {
    const { sql } = this.#storage;
    const parts = sql.exec<{ bytes: ArrayBuffer }>("SELECT bytes FROM snapshot ORDER BY part").toArray();
    if (parts.length > 0)
      this.#state = JSON.parse(Buffer.concat(parts.map(({ bytes }) => Buffer.from(bytes))).toString());
    const query = "SELECT events FROM log WHERE through > ? ORDER BY through";
    for (const row of sql.exec<{ events: string }>(query, this.#state?.sequence ?? 0)) {
      const events: SessionEvent[] = JSON.parse(`[${row.events}]`);
      for (const event of events) this.#state = foldSession(this.#state, event);
      this.#tail.events += events.length;
      this.#tail.characters += row.events.length;
    }
  }
}
