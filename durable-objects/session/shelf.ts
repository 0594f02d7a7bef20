/** A session's items or turns: the latest are in its state, and each gets a row when it leaves that. */
export class Shelf<Entry extends { id: string; number: number }> {
  readonly #sql: SqlStorage;
  readonly #table: "items" | "turns";
  readonly #held: () => Entry[];

  constructor(sql: SqlStorage, table: "items" | "turns", held: () => Entry[]) {
    this.#sql = sql;
    this.#table = table;
    this.#held = held;
  }

  get(id: string): Entry | undefined {
    return this.#held().findLast((entry) => entry.id === id) ?? this.#stored("id = ?", id)[0];
  }

  /** From the newest below that number. Rows are read a few at a time, since each may be large. */
  *backwards(below = Number.MAX_SAFE_INTEGER): Generator<Entry> {
    const held = this.#held().filter(({ number }) => number < below);
    for (let next = below; ; ) {
      while (held.at(-1)?.number === next - 1) {
        next--;
        yield held.pop() as Entry;
      }
      const rows = this.#stored("number < ? ORDER BY number DESC LIMIT 20", next);
      for (const row of rows) {
        while ((held.at(-1)?.number ?? 0) > row.number) yield held.pop() as Entry;
        yield row;
        next = row.number;
      }
      if (rows.length === 0) return yield* held.reverse();
    }
  }

  /** For an event about one entry. `before` is what the state held ahead of it, and `change` gives the entry after it. */
  follow(before: Entry[], id: string, change: (entry: Entry) => Entry): void {
    const held = this.#held();
    const wasHeld = before.some((entry) => entry.id === id);
    if (wasHeld && before.length === held.length) return;
    const heldIds = new Set(held.map((entry) => entry.id));
    const gone = before.filter((entry) => !heldIds.has(entry.id));
    if (!wasHeld && !heldIds.has(id)) gone.push(...this.#stored("id = ?", id));
    for (const entry of gone) {
      const json = JSON.stringify(entry.id === id ? change(entry) : entry);
      this.#sql.exec(`INSERT OR REPLACE INTO ${this.#table} VALUES (?, ?, ?)`, entry.number, entry.id, json);
    }
  }

  #stored(where: string, value: string | number): Entry[] {
    const rows = this.#sql.exec<{ json: string }>(`SELECT json FROM ${this.#table} WHERE ${where}`, value);
    return rows.toArray().map(({ json }) => JSON.parse(json));
  }
}
