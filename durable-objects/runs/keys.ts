// What makes a start happen only once: the correlation keys of live runs, and receipts for idempotency keys.
import type { Run } from "../../core/engine/run.ts";
import type { KeyStore, Receipt } from "../../core/engine/store.ts";

/** As JSON, since SQLite would change half a surrogate pair and so join two keys. */
function keyOf(workflowName: string, correlationKey: string): string {
  return JSON.stringify([workflowName, correlationKey]);
}

export class Keys implements KeyStore {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  holderOf(workflowName: string, correlationKey: string): string | undefined {
    const query = "SELECT run_id FROM correlation_keys WHERE key = ?";
    return this.#sql.exec<{ run_id: string }>(query, keyOf(workflowName, correlationKey)).toArray()[0]?.run_id;
  }

  hold({ id, workflowName }: Run, correlationKey: string): void {
    this.#sql.exec("INSERT INTO correlation_keys (key, run_id) VALUES (?, ?)", keyOf(workflowName, correlationKey), id);
  }

  release({ workflowName }: Run, correlationKey: string): void {
    this.#sql.exec("DELETE FROM correlation_keys WHERE key = ?", keyOf(workflowName, correlationKey));
  }

  receipt(key: string): Receipt | undefined {
    const [row] = this.#sql
      .exec<{ digest: string | null; run_ids: string; expires_at: number }>(
        "SELECT digest, run_ids, expires_at FROM receipts WHERE key = ?",
        key,
      )
      .toArray();
    return row && { digest: row.digest, runIds: JSON.parse(row.run_ids), expiresAtMs: row.expires_at };
  }

  saveReceipt(key: string, { digest, runIds, expiresAtMs }: Receipt): void {
    this.#sql.exec(
      "INSERT OR REPLACE INTO receipts (key, digest, run_ids, expires_at) VALUES (?, ?, ?, ?)",
      key,
      digest,
      JSON.stringify(runIds),
      expiresAtMs,
    );
  }

  dropExpiredReceipts(nowMs: number): void {
    this.#sql.exec(
      "DELETE FROM receipts WHERE key IN (SELECT key FROM receipts WHERE expires_at <= ? LIMIT 20000)",
      nowMs,
    );
  }
}
