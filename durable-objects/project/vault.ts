import type { SecretView } from "../../core/operations/secrets.ts";
import type { Sealer } from "../../core/sealing.ts";

/** A project's named values of one kind, sealed at rest. */
export class Vault {
  readonly #sql: SqlStorage;
  readonly #sealer: Sealer;
  readonly #projectId: string;
  readonly #kind: string;

  constructor(sql: SqlStorage, sealer: Sealer, projectId: string, kind: "secret" | "webhook_token") {
    this.#sql = sql;
    this.#sealer = sealer;
    this.#projectId = projectId;
    this.#kind = kind;
  }

  get(name: string): string | undefined {
    const [row] = this.#sql
      .exec<{ value: string }>("SELECT value FROM sealed WHERE kind = ? AND name = ?", this.#kind, name)
      .toArray();
    return row && this.#sealer.open(row.value, this.#purpose(name));
  }

  set(name: string, value: string, nowMs: number): void {
    this.#sql.exec(
      "INSERT OR REPLACE INTO sealed (kind, name, value, updated_at) VALUES (?, ?, ?, ?)",
      this.#kind,
      name,
      this.#sealer.seal(value, this.#purpose(name)),
      nowMs,
    );
  }

  delete(name: string): boolean {
    return this.#sql.exec("DELETE FROM sealed WHERE kind = ? AND name = ?", this.#kind, name).rowsWritten > 0;
  }

  list(): SecretView[] {
    return this.#sql
      .exec<{ name: string; updated_at: number }>(
        "SELECT name, updated_at FROM sealed WHERE kind = ? ORDER BY name",
        this.#kind,
      )
      .toArray()
      .map(({ name, updated_at }) => ({ name, updatedAt: new Date(updated_at).toISOString() }));
  }

  #purpose(name: string): string {
    return `${this.#kind} ${name} of ${this.#projectId}`;
  }
}
