import { newId } from "../../core/ids.ts";
import type { Alert } from "../../core/protocol/alerts.ts";

/** Past either, the oldest alert goes, also if a receiver has not taken it. */
export const RECENT_MAX_COUNT = 1000;
const KEPT_MS = 30 * 86_400_000;

export class RecentAlerts {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  add(told: Omit<Alert, "id" | "createdAt">, nowMs: number): Alert {
    const alert = { id: newId("alr"), ...told, createdAt: new Date(nowMs).toISOString() };
    const row = [alert.id, alert.kind, nowMs, JSON.stringify(alert)];
    this.#sql.exec("INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?)", ...row);
    this.#sql.exec("DELETE FROM alerts WHERE position <= last_insert_rowid() - ?", RECENT_MAX_COUNT);
    return alert;
  }

  get(id: string): Alert | undefined {
    return this.#read("WHERE id = ?", id)[0];
  }

  /** Newest first. Nothing is older than an alert that has gone. */
  list(kinds: string[], beforeId: string | undefined, limit: number): Alert[] {
    return this.#read(
      `WHERE kind IN (SELECT value FROM json_each(?1))
         AND (?2 = '' OR position < (SELECT position FROM alerts WHERE id = ?2)) ORDER BY position DESC LIMIT ?3`,
      JSON.stringify(kinds),
      beforeId ?? "",
      limit,
    );
  }

  countSince(kind: Alert["kind"], sinceMs: number): number {
    const query = "SELECT count(*) AS count FROM alerts WHERE kind = ? AND created_at > ?";
    return this.#sql.exec<{ count: number }>(query, kind, sinceMs).one().count;
  }

  nextExpiryAtMs(): number | undefined {
    const [oldest] = this.#sql.exec<{ created_at: number }>("SELECT created_at FROM alerts ORDER BY position LIMIT 1");
    return oldest && oldest.created_at + KEPT_MS;
  }

  dropExpired(nowMs: number): void {
    if ((this.nextExpiryAtMs() ?? Infinity) <= nowMs)
      this.#sql.exec("DELETE FROM alerts WHERE created_at <= ?", nowMs - KEPT_MS);
  }

  #read(clauses: string, ...values: (string | number)[]): Alert[] {
    const rows = this.#sql.exec<{ alert: string }>(`SELECT alert FROM alerts ${clauses}`, ...values);
    return Array.from(rows, ({ alert }) => JSON.parse(alert));
  }
}
