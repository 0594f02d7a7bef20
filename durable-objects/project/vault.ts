import type { SecretView } from "../../core/operations/secrets.ts";
import type { ResealCount, Sealer } from "../../core/sealing.ts";

const RESEAL_MAX_VALUES = 200;

/** A project's named values of one kind, sealed at rest. */
export class Vault {
  readonly #sql: SqlStorage;
  readonly #sealer: Sealer;
  readonly #projectId: string;
  readonly #kind: string;

  constructor(sql: SqlStorage, sealer: Sealer, projectId: string, kind: "secret" | "webhook_token" | "alert_channel") {
    this.#sql = sql;
    this.#sealer = sealer;
    this.#projectId = projectId;
    this.#kind = kind;
  }

  get(name: string): string | undefined {
    const sealed = this.#sealed(name);
    return sealed && this.#sealer.open(sealed, this.#purpose(name));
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

  /** A bounded number of values. When each was last set stays as it is. */
  reseal(): ResealCount {
    const stale = this.#sql
      .exec<{ name: string }>(
        "SELECT name FROM sealed WHERE kind = ? AND instr(value, ?) != 1",
        this.#kind,
        this.#sealer.prefix,
      )
      .toArray();
    let resealed = 0;
    for (const { name } of stale) {
      const value = this.#sealer.reseal(this.#sealed(name) ?? "", this.#purpose(name));
      if (!value) continue;
      this.#sql.exec("UPDATE sealed SET value = ? WHERE kind = ? AND name = ?", value, this.#kind, name);
      if (++resealed === RESEAL_MAX_VALUES) break;
    }
    return { resealed, left: stale.length - resealed };
  }

  #sealed(name: string): string | undefined {
    return this.#sql
      .exec<{ value: string }>("SELECT value FROM sealed WHERE kind = ? AND name = ?", this.#kind, name)
      .toArray()[0]?.value;
  }

  #purpose(name: string): string {
    return `${this.#kind} ${name} of ${this.#projectId}`;
  }
}
