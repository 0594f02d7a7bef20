import type { RecordStore, StoredRecord } from "../../core/engine/store.ts";
import { KIB } from "../../core/limits.ts";
import { blobsOf } from "../../core/values.ts";

/** A longer record takes several rows, each under 2 MB even in three-byte characters. */
const PART_MAX_CHARACTERS = 512 * KIB;

/** What a record costs a reply besides its value. */
const RECORD_OVERHEAD_BYTES = 64;

function* partsOf(value: string): Generator<string> {
  for (let from = 0; from < value.length; ) {
    // Half a surrogate pair would not come back from SQLite.
    const to = from + PART_MAX_CHARACTERS + ((value.codePointAt(from + PART_MAX_CHARACTERS - 1) ?? 0) > 0xffff ? 1 : 0);
    yield value.slice(from, to);
    from = to;
  }
}

export class Records implements RecordStore {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  has(runId: string, name: string): boolean {
    const query = "SELECT 1 FROM records WHERE run_id = ? AND name = ? LIMIT 1";
    return this.#sql.exec(query, runId, JSON.stringify(name)).toArray().length > 0;
  }

  put(runId: string, { name, sequence, value }: StoredRecord): void {
    this.remove(runId, [name]);
    for (const part of partsOf(value)) {
      const query = "INSERT INTO records (run_id, name, sequence, part) VALUES (?, ?, ?, ?)";
      this.#sql.exec(query, runId, JSON.stringify(name), sequence, part);
    }
  }

  remove(runId: string, names: string[]): void {
    for (const name of names)
      this.#sql.exec("DELETE FROM records WHERE run_id = ? AND name = ?", runId, JSON.stringify(name));
  }

  read(runId: string, afterSequence: number, maxBytes: number): { records: StoredRecord[]; hasMore: boolean } {
    const query = "SELECT name, sequence, part FROM records WHERE run_id = ? AND sequence > ? ORDER BY sequence, id";
    const records: StoredRecord[] = [];
    let bytes = 0;
    for (const [name, sequence, part] of this.#sql.exec(query, runId, afterSequence).raw<[string, number, string]>()) {
      const last = records.at(-1);
      if (last?.sequence === sequence) {
        last.value += part;
      } else {
        if (bytes >= maxBytes) return { records, hasMore: true };
        records.push({ name: JSON.parse(name), sequence, value: part });
        bytes += blobsOf(part).reduce((sum, blob) => sum + blob.bytes, name.length + RECORD_OVERHEAD_BYTES);
      }
      bytes += part.length;
    }
    return { records, hasMore: false };
  }

  clear(runId: string): void {
    this.#sql.exec("DELETE FROM records WHERE run_id = ?", runId);
  }

  keepUntil(runId: string, atMs: number): void {
    this.#sql.exec("INSERT OR REPLACE INTO kept_records (run_id, expires_at) VALUES (?, ?)", runId, atMs);
  }

  inherit(fromRunId: string, runId: string): number | undefined {
    if (this.#sql.exec("DELETE FROM kept_records WHERE run_id = ?", fromRunId).rowsWritten === 0) return undefined;
    this.#sql.exec("UPDATE records SET run_id = ? WHERE run_id = ?", runId, fromRunId);
    const query = "SELECT max(sequence) AS last FROM records WHERE run_id = ?";
    return this.#sql.exec<{ last: number | null }>(query, runId).one().last ?? undefined;
  }

  dropExpired(nowMs: number): void {
    const query = `DELETE FROM kept_records
      WHERE run_id IN (SELECT run_id FROM kept_records WHERE expires_at <= ? LIMIT 100) RETURNING run_id`;
    for (const { run_id } of this.#sql.exec<{ run_id: string }>(query, nowMs).toArray()) this.clear(run_id);
  }
}
