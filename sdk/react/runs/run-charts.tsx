import { memo, type ReactNode } from "react";
import type { RunStats, RunTally, StatsPeriod } from "../../../core/operations/run-stats.ts";
import { Chart, type ChartProps } from "../charts/chart.tsx";
import { formatCount, formatDuration, type Tone } from "../kit/index.ts";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY_AND_CLOCK = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export const RunCharts = memo(function RunCharts({
  stats,
  period,
}: {
  stats: RunStats;
  period: StatsPeriod;
}): ReactNode {
  const axis = {
    times: stats.intervals.map(({ at }) => Date.parse(at)),
    formatTime: (period === "1h" ? CLOCK : DAY_AND_CLOCK).format,
  };
  const series = (name: string, tone: Tone, field: keyof RunTally): ChartProps["series"][number] => ({
    name,
    tone,
    values: stats.intervals.map((interval) => interval[field]),
    overall: stats.total[field],
  });
  return (
    <>
      <Chart
        title="Volume"
        kind="bars"
        {...axis}
        format={formatCount}
        series={[series("started", "accent", "count")]}
      />
      <Chart
        title="Failures"
        kind="bars"
        {...axis}
        format={formatCount}
        series={[series("failed", "danger", "failed")]}
      />
      <Chart
        title="Duration"
        kind="lines"
        {...axis}
        format={formatDuration}
        series={[series("median", "accent", "p50Ms"), series("p95", "warning", "p95Ms")]}
      />
    </>
  );
});
