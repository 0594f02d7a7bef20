// Runs counted in history. A run's id holds its time, so each index that serves a search also serves a period.
import { and, gte, lt, type SQL, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { runIdBoundAt } from "../../core/ids.ts";
import type { RunTally, StatsPeriod } from "../../core/operations/run-stats.ts";
import { runs } from "../../core/schema/region.ts";
import { onlyRunsOf } from "../access/principal.ts";
import type { Handlers } from "../operations/handler.ts";
import { conditionOf, flushAllHistory } from "./search.ts";

/** Only the newest are counted, so that a chart cannot hold up a region's database. */
const COUNTED_MAX_RUNS = 100_000;

const MINUTE_MS = 60_000;

const INTERVALS: Record<StatsPeriod, [count: number, lengthMs: number]> = {
  "1h": [60, MINUTE_MS],
  "24h": [48, 30 * MINUTE_MS],
  "7d": [56, 180 * MINUTE_MS],
  "30d": [60, 720 * MINUTE_MS],
};

/** The row with no `place` is of the whole period. */
type Row = { place: number | null; count: number; failed: number; durations: number[] | null; oldest_ms: number };

function countingOf(condition: SQL | undefined, fromMs: number, intervalMs: number): SQL {
  return sql`
    SELECT place, count(*)::integer AS count, (count(*) FILTER (WHERE status = 'failed'))::integer AS failed,
      percentile_disc(ARRAY[0.5, 0.95]) WITHIN GROUP (ORDER BY greatest(ended_at_ms - at_ms, 0)::float8)
        FILTER (WHERE status IN ('completed', 'failed')) AS durations,
      min(at_ms)::float8 AS oldest_ms
    FROM (
      SELECT *, ((at_ms - ${fromMs}::bigint) / ${intervalMs}::bigint)::integer AS place FROM (
        SELECT ('x' || substr(id, 5, 12))::bit(48)::bigint AS at_ms, status, ended_at_ms
        FROM ${runs} WHERE ${condition} ORDER BY id DESC LIMIT ${COUNTED_MAX_RUNS}
      ) AS newest
    ) AS placed
    GROUP BY ROLLUP (place)`;
}

function tallyOf(row: Row | undefined): RunTally {
  const [p50Ms = null, p95Ms = null] = row?.durations ?? [];
  return { count: row?.count ?? 0, failed: row?.failed ?? 0, p50Ms, p95Ms };
}

export const runStatsHandlers: Handlers<"runStats"> = {
  get: async ({ period, ...filter }, { project, principal }) => {
    const [length, intervalMs] = INTERVALS[period];
    const lastMs = Math.min(filter.until ? Date.parse(filter.until) - 1 : Infinity, Date.now());
    const endMs = (Math.floor(lastMs / intervalMs) + 1) * intervalMs;
    const fromMs = endMs - length * intervalMs;
    const condition = and(
      conditionOf(project.projectId, { ...filter, callerId: onlyRunsOf(principal, "runs:read") }),
      gte(runs.id, runIdBoundAt(fromMs)),
      lt(runs.id, runIdBoundAt(endMs)),
    );
    await flushAllHistory(project);
    const { rows } = await query(project.database().execute<Row>(countingOf(condition, fromMs, intervalMs)));
    const byPlace = new Map(rows.map((row) => [row.place, row]));
    const whole = byPlace.get(null);
    return {
      total: tallyOf(whole),
      intervalMs,
      intervals: Array.from({ length }, (_, place) => ({
        at: new Date(fromMs + place * intervalMs).toISOString(),
        ...tallyOf(byPlace.get(place)),
      })),
      countedSince: whole?.count === COUNTED_MAX_RUNS ? new Date(whole.oldest_ms).toISOString() : undefined,
    };
  },
};
