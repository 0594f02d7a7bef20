// The shard's runs in SQLite. Within a transaction, changes gather in memory and each run is written once.
import { type RunRow, runOf, stateOf } from "../../core/engine/rows.ts";
import { type Lane, type LogEntry, laneOf, type Run } from "../../core/engine/run.ts";
import type { Receipt, ShardStore } from "../../core/engine/store.ts";
import type { Changes, Outbox } from "./outbox.ts";
import type { PinnedPlan, Plans } from "./plans.ts";

/** As JSON, since SQLite would change half a surrogate pair and so join two keys. */
function keyOf(workflowName: string, correlationKey: string): string {
  return JSON.stringify([workflowName, correlationKey]);
}

function dueAtOf(run: Run): number {
  return run.wakeAtMs ?? run.createdAtMs;
}

export class RunStore implements ShardStore {
  readonly leased = new Map<string, Run>();
  /** Whether the table may hold runs that wait for a lease. */
  hasBacklog: boolean;
  readonly #sql: SqlStorage;
  readonly #plans: Plans;
  readonly #outbox: Outbox;
  /** Changed in this transaction. `stored` is what the table has. */
  #touched = new Map<string, { run: Run; stored: Run | undefined }>();
  #changes: Changes = new Map();

  constructor(sql: SqlStorage, plans: Plans, outbox: Outbox) {
    this.#sql = sql;
    this.#plans = plans;
    this.#outbox = outbox;
    for (const run of this.#inLane("leased", Number.MAX_SAFE_INTEGER, -1)) this.leased.set(run.id, run);
    this.hasBacklog = this.#inLane("ready", Number.MAX_SAFE_INTEGER, 1).length > 0;
  }

  get(runId: string): Run | undefined {
    const known = this.#touched.get(runId)?.run ?? this.leased.get(runId);
    if (known) return known;
    const [row] = this.#sql.exec<RunRow>("SELECT state, input, value FROM runs WHERE id = ?", runId).toArray();
    return row && runOf(row);
  }

  save(run: Run, before: Run | undefined): void {
    const touched = this.#touched.get(run.id);
    if (touched) touched.run = run;
    else this.#touched.set(run.id, { run, stored: before });
    if (!this.#changes.has(run.id)) this.#changes.set(run.id, []);
    if (run.lease) this.leased.set(run.id, run);
    else this.leased.delete(run.id);

    if (run.correlationKey === undefined) return;
    const key = keyOf(run.workflowName, run.correlationKey);
    if (!before) this.#sql.exec("INSERT INTO correlation_keys (key, run_id) VALUES (?, ?)", key, run.id);
    else if (run.endedAtMs !== undefined) this.#sql.exec("DELETE FROM correlation_keys WHERE key = ?", key);
  }

  log(runId: string, entry: LogEntry): void {
    this.#changes.get(runId)?.push(entry);
  }

  ready(limit: number): Run[] {
    if (!this.hasBacklog) {
      const runs: Run[] = [];
      for (const { run } of this.#touched.values()) if (laneOf(run) === "ready" && runs.push(run) === limit) break;
      return runs;
    }
    this.#write();
    const runs = this.#inLane("ready", Number.MAX_SAFE_INTEGER, limit);
    // Any of these that get no lease are written again, which sets it again.
    this.hasBacklog = runs.length === limit;
    for (const run of runs) this.#touched.set(run.id, { run, stored: run });
    return runs;
  }

  due(nowMs: number, limit: number): Run[] {
    this.#write();
    return this.#inLane("timer", nowMs, limit);
  }

  nextTimerAtMs(): number | undefined {
    const next = this.#sql.exec<{ due_at: number }>(
      "SELECT due_at FROM runs WHERE lane = 'timer' ORDER BY due_at LIMIT 1",
    );
    return next.toArray()[0]?.due_at;
  }

  liveRunOfKey(workflowName: string, correlationKey: string): string | undefined {
    const key = keyOf(workflowName, correlationKey);
    return this.#sql.exec<{ run_id: string }>("SELECT run_id FROM correlation_keys WHERE key = ?", key).toArray()[0]
      ?.run_id;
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

  plan(deploymentId: string, workflowName: string): PinnedPlan {
    return this.#plans.get(deploymentId, workflowName);
  }

  /** Ends a transaction's work, and gives the runs that it changed. */
  finish(): Run[] {
    this.#write();
    this.#outbox.add(this.#changes);
    const changed = [...this.#touched.values()].map(({ run }) => run);
    this.#touched = new Map();
    this.#changes = new Map();
    return changed;
  }

  rows(runIds: string[]): Iterable<RunRow> {
    return this.#sql.exec<RunRow>(
      "SELECT state, input, runs.value FROM json_each(?) AS wanted JOIN runs ON runs.id = wanted.value",
      JSON.stringify(runIds),
    );
  }

  evict(runIds: string[]): void {
    this.#sql.exec("DELETE FROM runs WHERE id IN (SELECT value FROM json_each(?))", JSON.stringify(runIds));
  }

  #inLane(lane: Lane, dueByMs: number, limit: number): Run[] {
    const query = "SELECT state, input, value FROM runs WHERE lane = ? AND due_at <= ? ORDER BY due_at, id LIMIT ?";
    return this.#sql.exec<RunRow>(query, lane, dueByMs, limit).toArray().map(runOf);
  }

  #write(): void {
    for (const touched of this.#touched.values()) {
      const { run, stored } = touched;
      const lane = laneOf(run) ?? null;
      if (lane === "ready") this.hasBacklog = true;
      if (run === stored) continue;
      touched.stored = run;
      if (!stored) {
        this.#sql.exec(
          "INSERT INTO runs (id, deployment_id, lane, due_at, state, value, input) VALUES (?, ?, ?, ?, ?, ?, ?)",
          run.id,
          run.deploymentId,
          lane,
          dueAtOf(run),
          stateOf(run),
          run.value,
          run.input,
        );
      } else if (lane === laneOf(stored) && dueAtOf(run) === dueAtOf(stored)) {
        // Naming the indexed columns would rewrite the index at every step.
        this.#sql.exec("UPDATE runs SET state = ?, value = ? WHERE id = ?", stateOf(run), run.value, run.id);
      } else {
        this.#sql.exec(
          "UPDATE runs SET lane = ?, due_at = ?, state = ?, value = ? WHERE id = ?",
          lane,
          dueAtOf(run),
          stateOf(run),
          run.value,
          run.id,
        );
      }
    }
  }
}
