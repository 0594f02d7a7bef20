// What history has yet to hear of: which runs changed, and their new log entries. One row serves a whole commit.
import type { LogEntry } from "../../core/engine/run.ts";
import { KIB } from "../../core/limits.ts";

/** A row is closed past this, so that even one more full entry in three-byte characters keeps it under 2 MB. */
const ROW_MAX_CHARACTERS = 256 * KIB;

/** Log entries by run, oldest first. A run that changed without a new entry has an empty list. */
export type Changes = Map<string, LogEntry[]>;

type Change = [runId: string, entry?: LogEntry];

export class Outbox {
  /** The last row written, and the last one delivered. */
  lastId: number;
  deliveredId: number;
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
    const { first, last } = sql
      .exec<{ first: number | null; last: number | null }>(
        "SELECT (SELECT min(id) FROM outbox) AS first, (SELECT max(id) FROM outbox) AS last",
      )
      .one();
    this.lastId = last ?? 0;
    this.deliveredId = (first ?? 1) - 1;
  }

  get isEmpty(): boolean {
    return this.deliveredId === this.lastId;
  }

  add(changes: Changes): void {
    for (const row of rowsOf(changes)) this.#append(row);
  }

  oldest(maxCharacters: number): { changes: Changes; throughId: number } {
    const changes: Changes = new Map();
    let throughId = this.deliveredId;
    let characters = 0;
    for (const [id, text] of this.#sql.exec("SELECT id, changes FROM outbox ORDER BY id").raw<[number, string]>()) {
      for (const [runId, entry] of JSON.parse(text) as Change[]) {
        const entries = changes.get(runId) ?? [];
        if (entry) entries.push(entry);
        changes.set(runId, entries);
      }
      throughId = id;
      characters += text.length;
      if (characters >= maxCharacters) break;
    }
    return { changes, throughId };
  }

  remove(throughId: number): void {
    this.#sql.exec("DELETE FROM outbox WHERE id <= ?", throughId);
    this.deliveredId = throughId;
  }

  /** Keeps what Postgres refused out of the way of the rows behind it. */
  setAside(changes: Changes, retryAtMs: number): void {
    for (const row of rowsOf(changes)) {
      this.#sql.exec("INSERT INTO refused_outbox (retry_at, changes) VALUES (?, ?)", retryAtMs, row);
    }
  }

  requeueDue(nowMs: number): void {
    const due = this.#sql.exec<{ changes: string }>(
      "DELETE FROM refused_outbox WHERE rowid IN (SELECT rowid FROM refused_outbox WHERE retry_at <= ? LIMIT 16) RETURNING changes",
      nowMs,
    );
    for (const { changes } of due.toArray()) this.#append(changes);
  }

  nextRetryAtMs(): number | undefined {
    const { at } = this.#sql.exec<{ at: number | null }>("SELECT min(retry_at) AS at FROM refused_outbox").one();
    return at ?? undefined;
  }

  #append(row: string): void {
    this.#sql.exec("INSERT INTO outbox (id, changes) VALUES (?, ?)", ++this.lastId, row);
  }
}

function* rowsOf(changes: Changes): Generator<string> {
  let row = "";
  for (const [runId, entries] of changes) {
    const parts: Change[] = entries.length > 0 ? entries.map((entry) => [runId, entry]) : [[runId]];
    for (const part of parts) {
      row += `${row ? "," : "["}${JSON.stringify(part)}`;
      if (row.length < ROW_MAX_CHARACTERS) continue;
      yield `${row}]`;
      row = "";
    }
  }
  if (row) yield `${row}]`;
}
