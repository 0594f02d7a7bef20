// The runs that the shard may have to find by something other than memory: by id after a while, or by their lane.
import { type RunRow, runOf, stateOf } from "../../core/engine/rows.ts";
import { laneOf, type Run, wakeAtMsOf } from "../../core/engine/run.ts";

/** Each workflow has a lane of its own for runs that wait for a lease. */
const READY = "ready ";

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
    const lane = laneOf(run);
    this.#sql.exec(
      `INSERT INTO runs (id, deployment_id, lane, due_at, state, value, input) VALUES (?, ?, ?, ?, ?, ?, ?)
       ON CONFLICT (id) DO UPDATE
       SET lane = excluded.lane, due_at = excluded.due_at, state = excluded.state, value = excluded.value,
         input = excluded.input, deployment_id = excluded.deployment_id`,
      run.id,
      run.deploymentId,
      lane === "ready" ? READY + run.workflowName : (lane ?? null),
      lane === "timer" ? wakeAtMsOf(run) : run.createdAtMs,
      stateOf(run),
      run.value,
      run.input,
    );
  }

  delete(runIds: string[]): void {
    if (runIds.length === 0) return;
    this.#sql.exec("DELETE FROM runs WHERE id IN (SELECT value FROM json_each(?))", JSON.stringify(runIds));
  }

  leased(): Run[] {
    return this.#inLane("leased", -1);
  }

  ready(workflowName: string, limit: number): Run[] {
    return this.#inLane(READY + workflowName, limit);
  }

  due(nowMs: number, limit: number): Run[] {
    return this.#inLane("timer", limit, nowMs);
  }

  /** It hops from lane to lane, so a long backlog costs no more than a short one. */
  *readyWorkflows(): Generator<string> {
    const query = "SELECT lane FROM runs WHERE lane > ? ORDER BY lane LIMIT 1";
    for (let lane: string | undefined = READY; ; ) {
      lane = this.#sql.exec<{ lane: string }>(query, lane).toArray()[0]?.lane;
      if (!lane?.startsWith(READY)) return;
      yield lane.slice(READY.length);
    }
  }

  #inLane(lane: string, limit: number, dueByMs = Number.MAX_SAFE_INTEGER): Run[] {
    const query = "SELECT state, input, value FROM runs WHERE lane = ? AND due_at <= ? ORDER BY due_at, id LIMIT ? + 0";
    return this.#sql.exec<RunRow>(query, lane, dueByMs, limit).toArray().map(runOf);
  }

  nextTimerAtMs(): number | undefined {
    const query = "SELECT due_at FROM runs WHERE lane = 'timer' ORDER BY due_at LIMIT 1";
    return this.#sql.exec<{ due_at: number }>(query).toArray()[0]?.due_at;
  }

  /** It reads every row. */
  liveCount(): number {
    const query = "SELECT count(*) AS count FROM runs WHERE lane IS NOT NULL OR state ->> 'endedAtMs' IS NULL";
    return this.#sql.exec<{ count: number }>(query).one().count;
  }

  deploymentIds(): string[] {
    return this.#sql
      .exec<{ id: string }>("SELECT DISTINCT deployment_id AS id FROM runs")
      .toArray()
      .map(({ id }) => id);
  }
}
