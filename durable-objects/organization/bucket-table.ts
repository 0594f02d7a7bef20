import type { BucketState, BucketStore } from "../../core/engine/budgets.ts";

/** One sweep drops no more, so that callers are not kept waiting. */
const SWEEP_MAX_BUCKETS = 5000;

export class BucketTable implements BucketStore {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  get(key: string): BucketState | undefined {
    const [row] = this.#sql.exec<{ state: string }>("SELECT state FROM buckets WHERE key = ?", key);
    return row && JSON.parse(row.state);
  }

  set(key: string, state: BucketState): void {
    this.#sql.exec("INSERT OR REPLACE INTO buckets VALUES (?, ?, ?)", key, JSON.stringify(state), state.forgetAtMs);
  }

  /** Drops buckets that are full and idle, and tells when the next one will be. */
  sweep(nowMs: number): number | undefined {
    this.#sql.exec(
      "DELETE FROM buckets WHERE key IN (SELECT key FROM buckets WHERE forget_at <= ? LIMIT ?)",
      nowMs,
      SWEEP_MAX_BUCKETS,
    );
    return this.#sql.exec<{ at: number | null }>("SELECT min(forget_at) AS at FROM buckets").one().at ?? undefined;
  }
}
