import type { SignalStore } from "../../core/engine/store.ts";
import type { StoredValue } from "../../core/values.ts";

/** Names are stored as JSON, since SQLite would change half a surrogate pair. */
export class Signals implements SignalStore {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  add(runId: string, position: number, signal: string, value: StoredValue): void {
    const query = "INSERT INTO signals (run_id, name, position, value) VALUES (?, ?, ?, ?)";
    this.#sql.exec(query, runId, JSON.stringify(signal), position, value);
  }

  take(runId: string, signal: string): StoredValue | undefined {
    const query = `DELETE FROM signals
      WHERE rowid = (SELECT rowid FROM signals WHERE run_id = ? AND name = ? ORDER BY position LIMIT 1) RETURNING value`;
    return this.#sql.exec<{ value: string }>(query, runId, JSON.stringify(signal)).toArray()[0]?.value;
  }

  clear(runId: string): void {
    this.#sql.exec("DELETE FROM signals WHERE run_id = ?", runId);
  }
}
