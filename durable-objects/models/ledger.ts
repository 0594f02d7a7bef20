// A row for each call, with every count that a price applies to, and sums by day that change in the same transaction.
import type { ModelCall, Reading } from "../../core/models/call.ts";
import { NANO_PER_USD, NO_TOKENS, type Tokens } from "../../core/models/price.ts";
import type { ModelCallView, ProjectTotal, UsageReport } from "../../core/operations/model-costs.ts";
import type { ModelUsage } from "../../core/sessions/state.ts";

export interface Days {
  from?: string;
  through?: string;
}

type Counts = Pick<Tokens, keyof Tokens> & { revision: number; costNano: number | null };
type Row = Counts & Pick<ModelCallView, "id" | "at" | "sessionId" | "turnId" | "callerId" | "agent" | "model">;

const GROUPS_MAX_COUNT = 200;

const SUMMED = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "unpricedCalls"] as const;
const SUMS = `${SUMMED.map((name) => `total(${name}) AS ${name}`)}, total(costNano) / ${NANO_PER_USD} AS costUsd`;
const ADDITIONS = ["calls", ...SUMMED, "costNano"].map((name) => `${name} = ${name} + excluded.${name}`).join();

function usageOf({ input, output, cacheRead, cacheWrite, cacheWrite1h, costNano }: Counts): ModelUsage {
  return {
    inputTokens: input,
    outputTokens: output,
    cacheReadTokens: cacheRead,
    cacheWriteTokens: cacheWrite + cacheWrite1h,
    costUsd: (costNano ?? 0) / NANO_PER_USD,
    unpricedCalls: costNano === null ? 1 : 0,
  };
}

export class Ledger {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** Gives the call's usage as it now stands, and by how much its charge has changed, unless the reading is old. */
  put(
    call: ModelCall,
    reading: Reading,
    costNano: number | null,
    untoldNano: number,
  ): { usage: ModelUsage; addedNano?: number } {
    const { projectId, id, sessionId, turnId, callerId, agent, model } = call;
    const { revision, isComplete, tokens = NO_TOKENS } = reading;
    const [before] = this.#sql.exec<Row & { untoldNano: number }>(
      "SELECT * FROM calls WHERE projectId = ? AND id = ?",
      projectId,
      id,
    );
    if (before && before.revision >= revision) return { usage: usageOf(before) };

    const at = new Date(call.atMs).toISOString();
    this.#sql.exec(
      "INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      ...[projectId, id, at, sessionId, turnId, callerId, agent, model, revision, Number(isComplete)],
      ...[tokens.input, tokens.output, tokens.cacheRead, tokens.cacheWrite, tokens.cacheWrite1h, costNano, untoldNano],
    );
    const usage = usageOf({ ...tokens, revision, costNano });
    const addedNano = (costNano ?? 0) - (before?.costNano ?? 0);
    this.#sql.exec(
      `INSERT INTO days (projectId, day, model, calls, ${SUMMED}, costNano) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET ${ADDITIONS}`,
      ...[projectId, at.slice(0, 10), model, before ? 0 : 1],
      ...SUMMED.map((name) => usage[name] - (before ? usageOf(before)[name] : 0)),
      addedNano,
    );
    return { usage, addedNano: addedNano + untoldNano - (before?.untoldNano ?? 0) };
  }

  calls(projectId: string, sessionId: string | undefined, before: string | undefined, limit: number): ModelCallView[] {
    const rows = this.#sql.exec<Row & { isComplete: number }>(
      `SELECT * FROM calls ${sessionId ? "INDEXED BY calls_by_session WHERE sessionId = ? AND" : "WHERE"}
       projectId = ? AND id < ? ORDER BY id DESC LIMIT ?`,
      ...(sessionId ? [sessionId] : []),
      ...[projectId, before ?? "~", limit],
    );
    return rows.toArray().map((row) => {
      const { id, at, sessionId, turnId, callerId, agent, model } = row;
      const { unpricedCalls, costUsd, ...counts } = usageOf(row);
      const cost = { cacheWrite1hTokens: row.cacheWrite1h, costUsd: unpricedCalls ? null : costUsd };
      return {
        id,
        at,
        sessionId,
        turnId,
        callerId,
        agent,
        model,
        ...counts,
        ...cost,
        isComplete: row.isComplete === 1,
      };
    });
  }

  report(days: Days, projectId?: string): UsageReport {
    const [where, ...values] = whereOf(days, projectId);
    const total = this.#sql.exec<ModelUsage>(`SELECT ${SUMS} FROM days ${where}`, ...values).one();
    return { total, byModel: this.#totalsBy("model", days, projectId) };
  }

  byProject(days: Days): ProjectTotal[] {
    return this.#totalsBy("projectId", days);
  }

  #totalsBy<Key extends "model" | "projectId">(
    key: Key,
    days: Days,
    projectId?: string,
  ): (ModelUsage & { calls: number } & Record<Key, string>)[] {
    const [where, ...values] = whereOf(days, projectId);
    return this.#sql
      .exec<ModelUsage & { calls: number } & Record<Key, string>>(
        `SELECT ${key}, sum(calls) AS calls, ${SUMS} FROM days ${where}
         GROUP BY ${key} ORDER BY costUsd DESC, ${key} LIMIT ${GROUPS_MAX_COUNT}`,
        ...values,
      )
      .toArray();
  }
}

function whereOf({ from = "", through = "~" }: Days, projectId: string | undefined): [string, ...string[]] {
  const inDays = "WHERE day BETWEEN ? AND ?";
  return projectId ? [`${inDays} AND projectId = ?`, from, through, projectId] : [inDays, from, through];
}
