// An object's audit entries on their way to Postgres. What a failed delivery leaves goes with the next, and a reader
// of the log flushes first, so no alarm is needed.
import { type AuditEntry, insertAudit } from "../../core/audit.ts";
import { type Database, query } from "../../core/database.ts";

const PREFIX = "audit ";
const DELIVERY_MAX_ENTRIES = 200;
/** Changes that come close together share a delivery. */
const GATHER_MS = 250;

export class AuditOutbox {
  readonly #kv: SyncKvStorage;
  readonly #scopeId: string;
  readonly #database: () => Database;
  #isScheduled = false;

  constructor(kv: SyncKvStorage, scopeId: string, database: () => Database) {
    this.#kv = kv;
    this.#scopeId = scopeId;
    this.#database = database;
  }

  /** Call it inside the transaction of the change. */
  add(entry: AuditEntry): void {
    this.#kv.put(PREFIX + entry.id, entry);
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setTimeout(() => {
      this.#isScheduled = false;
      // `query` has logged why.
      this.flush().catch(() => {});
    }, GATHER_MS);
  }

  async flush(): Promise<void> {
    for (;;) {
      const waiting = new Map(this.#kv.list<AuditEntry>({ prefix: PREFIX, limit: DELIVERY_MAX_ENTRIES }));
      if (waiting.size === 0) return;
      await query(insertAudit(this.#database(), this.#scopeId, [...waiting.values()]));
      for (const key of waiting.keys()) this.#kv.delete(key);
    }
  }
}
