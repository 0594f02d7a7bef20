import type { Run } from "../../core/engine/run.ts";

export const isLive = (run: Run | undefined): boolean => run !== undefined && run.endedAtMs === undefined;

/** How many of a shard's runs have not ended. Keeping it costs a write, so that begins only when someone first asks. */
export class LiveCount {
  readonly #sql: SqlStorage;
  readonly #countAll: () => number;
  #count: number | undefined;
  #savedCount: number | undefined;

  constructor(sql: SqlStorage, countAll: () => number) {
    this.#sql = sql;
    this.#countAll = countAll;
    this.#count = sql.exec<{ count: number }>("SELECT count FROM live_count").toArray()[0]?.count;
    this.#savedCount = this.#count;
  }

  get(): number {
    this.#count ??= this.#countAll();
    return this.#count;
  }

  note(run: Run, before: Run | undefined): void {
    if (this.#count !== undefined) this.#count += Number(isLive(run)) - Number(isLive(before));
  }

  save(): void {
    if (this.#count === this.#savedCount) return;
    this.#sql.exec("INSERT OR REPLACE INTO live_count VALUES (1, ?)", this.#count);
    this.#savedCount = this.#count;
  }
}
