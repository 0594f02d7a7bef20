// What makes a start happen only once: the correlation keys of live runs, and receipts for idempotency keys.
import type { KeyStore, Receipt } from "../../core/engine/store.ts";

export class Keys implements KeyStore {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** Ids sort in the order of their making. With a bare parameter as its limit, SQLite plans a query again each time. */
  holdersOf(key: string, limit: number): string[] {
    const query = "SELECT run_id FROM keys WHERE key = ? ORDER BY run_id LIMIT ? + 0";
    return this.#sql
      .exec<{ run_id: string }>(query, key, limit)
      .toArray()
      .map(({ run_id }) => run_id);
  }

  hold(key: string, runId: string): void {
    this.#sql.exec("INSERT INTO keys (key, run_id) VALUES (?, ?)", key, runId);
  }

  release(key: string, runId: string): void {
    this.#sql.exec("DELETE FROM keys WHERE key = ? AND run_id = ?", key, runId);
  }

  receipt(key: string): Receipt | undefined {
    const query = "SELECT digest, answer, expires_at AS expiresAtMs FROM receipts WHERE key = ?";
    return this.#sql.exec<{ [Field in keyof Receipt]: Receipt[Field] }>(query, key).toArray()[0];
  }

  saveReceipt(key: string, { digest, answer, expiresAtMs }: Receipt): void {
    const query = "INSERT OR REPLACE INTO receipts (key, digest, answer, expires_at) VALUES (?, ?, ?, ?)";
    this.#sql.exec(query, key, digest, answer, expiresAtMs);
  }

  dropExpiredReceipts(nowMs: number): void {
    this.#sql.exec(
      "DELETE FROM receipts WHERE key IN (SELECT key FROM receipts WHERE expires_at <= ? LIMIT 20000)",
      nowMs,
    );
  }
}
