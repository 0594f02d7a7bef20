// A small chart of values over time. Pointing at it, or the arrow keys, put one interval's values in its heading.
import "./chart.css";
import { type PointerEvent, type ReactNode, useState } from "react";
import type { Tone } from "../kit/index.ts";
import { Bars, Lines, roundTop, type Series } from "./marks.tsx";

export interface ChartProps {
  title: string;
  /** Bars are stacked. */
  kind: "bars" | "lines";
  /** When each interval starts, in milliseconds. */
  times: number[];
  series: (Series & { name: string /** Shown while no interval is chosen. */; overall: number | null })[];
  format(value: number): string;
  formatTime(atMs: number): string;
}

export function Chart({ title, kind, times, series, format, formatTime }: ChartProps): ReactNode {
  const [chosen, setChosen] = useState<number>();
  const last = times.length - 1;
  const heights = times.map((_, index) => {
    const values = series.map(({ values }) => values[index] ?? 0);
    return kind === "bars" ? values.reduce((sum, value) => sum + value, 0) : Math.max(...values);
  });
  const top = roundTop(Math.max(...heights));
  const shown = series.map(({ name, tone, values, overall }): [string, Tone, string] => {
    const value = (chosen === undefined ? overall : values[chosen]) ?? null;
    return [name, tone, value === null ? "–" : format(value)];
  });
  const when = chosen === undefined ? "" : formatTime(times[chosen] ?? 0);
  function point({ clientX, currentTarget }: PointerEvent): void {
    const { left, width } = currentTarget.getBoundingClientRect();
    setChosen(Math.max(0, Math.min(last, Math.floor(((clientX - left) / width) * times.length))));
  }
  const Marks = kind === "bars" ? Bars : Lines;
  return (
    <figure className="fw-chart" aria-label={title}>
      <figcaption>
        <span>{title}</span>
        <span>{when}</span>
      </figcaption>
      <div className="fw-chart-values">
        {shown.map(([name, tone, value]) => (
          <span key={name} data-tone={tone}>
            <strong>{value}</strong> <span>{name}</span>
          </span>
        ))}
        {heights.some(Boolean) && <small title="The top of the scale">{format(top)}</small>}
      </div>
      <div
        className="fw-chart-plot"
        onPointerMove={point}
        onPointerDown={point}
        onPointerLeave={() => setChosen(undefined)}
      >
        <svg viewBox={`0 0 ${times.length} 1`} preserveAspectRatio="none" aria-hidden="true">
          {chosen !== undefined && <rect className="fw-chart-chosen" x={chosen} width={1} height={1} />}
          <Marks series={series} top={top} />
        </svg>
        <input
          type="range"
          className="fw-unseen"
          aria-label={`${title} by time`}
          aria-valuetext={`${when || "In all"}: ${shown.map(([name, , value]) => `${value} ${name}`).join(", ")}`}
          min={0}
          max={last}
          value={chosen ?? last}
          onChange={({ target }) => setChosen(target.valueAsNumber)}
          onFocus={() => setChosen(last)}
          onBlur={() => setChosen(undefined)}
        />
      </div>
      <div className="fw-chart-axis">
        <span>{formatTime(times[0] ?? 0)}</span>
        <span>{formatTime(times[last] ?? 0)}</span>
      </div>
    </figure>
  );
}
