// The index of what waits for a person in a project. Call what changes it inside a transaction.
import { audienceOf, type Indexed, placeOf, type Span, type Waiting, type WaitingChange } from "../../core/inbox.ts";
import type { PushOutbox } from "./push-outbox.ts";

/** No call is under way for so long, so an older version need not be remembered. */
const VERSION_KEPT_MS = 3_600_000;

export class Waitlist {
  readonly #sql: SqlStorage;
  readonly #kv: SyncKvStorage;
  readonly #pushes: PushOutbox;

  constructor({ sql, kv }: DurableObjectStorage, pushes: PushOutbox) {
    this.#sql = sql;
    this.#kv = kv;
    this.#pushes = pushes;
  }

  /** Rises with each change. */
  get revision(): number {
    return this.#kv.get<number>("waitlist revision") ?? 0;
  }

  get isEmpty(): boolean {
    return this.#sql.exec("SELECT 1 FROM waiting LIMIT 1").toArray().length === 0;
  }

  apply(owner: string, changes: WaitingChange[], nowMs: number): void {
    for (const change of changes) {
      const known = this.#read("WHERE id = ?", change.id)[0];
      if (known) this.#remove(known);
      if (change.kind !== "ended") this.#add(owner, { ...change, sinceMs: known?.sinceMs ?? this.#pushes.note(nowMs) });
    }
    if (changes.length > 0) this.#kv.put("waitlist revision", this.revision + 1);
  }

  /** With all that waits in that owner. */
  replace(owner: string, all: Waiting[], versionMs: number, nowMs: number): void {
    this.#sql.exec("DELETE FROM owners WHERE version_ms < ?", nowMs - VERSION_KEPT_MS);
    const query = "INSERT INTO owners VALUES (?1, ?2) ON CONFLICT DO UPDATE SET version_ms = ?2 WHERE ?2 > version_ms";
    if (this.#sql.exec(query, owner, versionMs).rowsWritten === 0) return;
    const before = new Map(this.#read("WHERE owner = ?", owner).map(({ sinceMs: _, ...one }) => [one.id, one]));
    const changed = all.filter((one) => JSON.stringify(one) !== JSON.stringify(before.get(one.id)));
    for (const { id } of all) before.delete(id);
    this.apply(owner, [...changed, ...Array.from(before.keys(), (id) => ({ kind: "ended" as const, id }))], nowMs);
  }

  get(id: string): Indexed | undefined {
    return this.#read("WHERE id = ?", id)[0];
  }

  /** Newest first. It reads no more than `limit` rows for each of `keys`, however many wait for others. */
  find(keys: string[], { after = "", before = "~" }: Span, limit: number): Indexed[] {
    const query = "SELECT place FROM audience WHERE key = ? AND place > ? AND place < ? ORDER BY place DESC LIMIT ?";
    const rows = keys.flatMap((key) => this.#sql.exec<{ place: string }>(query, key, after, before, limit).toArray());
    const places = [...new Set(rows.map(({ place }) => place))].sort().reverse().slice(0, limit);
    return places.flatMap((place) => this.get(place.slice(place.indexOf(".") + 1)) ?? []);
  }

  #add(owner: string, entry: Indexed): void {
    this.#sql.exec("INSERT INTO waiting VALUES (?, ?, ?)", entry.id, owner, JSON.stringify(entry));
    for (const key of audienceOf(entry))
      this.#sql.exec("INSERT OR IGNORE INTO audience VALUES (?, ?)", key, placeOf(entry));
  }

  #remove(entry: Indexed): void {
    this.#sql.exec("DELETE FROM waiting WHERE id = ?", entry.id);
    for (const key of audienceOf(entry))
      this.#sql.exec("DELETE FROM audience WHERE key = ? AND place = ?", key, placeOf(entry));
  }

  #read(clause: string, value: string): Indexed[] {
    const rows = this.#sql.exec<{ entry: string }>(`SELECT entry FROM waiting ${clause}`, value);
    return Array.from(rows, ({ entry }) => JSON.parse(entry));
  }
}
