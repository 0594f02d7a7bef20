// The runs that the shard may have to find by something other than memory: by id after a while, or by their lane.
import { type RunRow, runOf, stateOf } from "../../core/engine/rows.ts";
import { type Lane, laneOf, type Run } from "../../core/engine/run.ts";

export class RunTable {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  get(runId: string): Run | undefined {
    const [row] = this.#sql.exec<RunRow>("SELECT state, input, value FROM runs WHERE id = ?", runId).toArray();
    return row && runOf(row);
  }

  put(run: Run): void {
    this.#sql.exec(
      `INSERT INTO runs (id, deployment_id, lane, due_at, state, value, input) VALUES (?, ?, ?, ?, ?, ?, ?)
       ON CONFLICT (id) DO UPDATE
       SET lane = excluded.lane, due_at = excluded.due_at, state = excluded.state, value = excluded.value`,
      run.id,
      run.deploymentId,
      laneOf(run) ?? null,
      run.wakeAtMs ?? run.createdAtMs,
      stateOf(run),
      run.value,
      run.input,
    );
  }

  delete(runIds: string[]): void {
    if (runIds.length === 0) return;
    this.#sql.exec("DELETE FROM runs WHERE id IN (SELECT value FROM json_each(?))", JSON.stringify(runIds));
  }

  /** Soonest first, which for runs that wait for a lease is oldest first. */
  inLane(lane: Lane, limit: number, dueByMs = Number.MAX_SAFE_INTEGER): Run[] {
    const query = "SELECT state, input, value FROM runs WHERE lane = ? AND due_at <= ? ORDER BY due_at, id LIMIT ?";
    return this.#sql.exec<RunRow>(query, lane, dueByMs, limit).toArray().map(runOf);
  }

  nextTimerAtMs(): number | undefined {
    const query = "SELECT due_at FROM runs WHERE lane = 'timer' ORDER BY due_at LIMIT 1";
    return this.#sql.exec<{ due_at: number }>(query).toArray()[0]?.due_at;
  }

  deploymentIds(): string[] {
    return this.#sql
      .exec<{ id: string }>("SELECT DISTINCT deployment_id AS id FROM runs")
      .toArray()
      .map(({ id }) => id);
  }
}
