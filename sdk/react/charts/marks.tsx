// What a chart draws, where an interval is 1 wide and the whole scale is 1 high.
import type { ReactNode } from "react";
import type { Tone } from "../kit/index.ts";

export interface Series {
  tone: Tone;
  /** One for each interval. Null where there is nothing to measure. */
  values: (number | null)[];
}

interface MarksProps {
  series: (Series & { name: string })[];
  top: number;
}

/** So that one among thousands still shows. */
const BAR_MIN_HEIGHT = 0.03;

/** Up to the next number with one digit that is not 0. */
export function roundTop(highest: number): number {
  if (highest <= 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(highest));
  return Math.ceil(highest / unit) * unit;
}

export function Bars({ series, top }: MarksProps): ReactNode {
  const floors: number[] = [];
  return series.map(({ name, tone, values }) => {
    const bars = values.map((value, index) => {
      if (!value) return "";
      const height = Math.max(value / top, BAR_MIN_HEIGHT);
      const floor = floors[index] ?? 1;
      floors[index] = floor - height;
      return `M${index + 0.15} ${floor}v${-height}h0.7v${height}z`;
    });
    return <path key={name} className="fw-chart-bars" data-tone={tone} d={bars.join("")} />;
  });
}

export function Lines({ series, top }: MarksProps): ReactNode {
  return series.map(({ name, tone, values }) => {
    const points = values.map((value, index) => (value === null ? "" : `${index + 0.5} ${1 - value / top}`));
    const line = points.map((point, index) => point && `${points[index - 1] ? "L" : "M"}${point}`);
    const dots = points.map((point, index) => (point && !points[index - 1] && !points[index + 1] ? `M${point}h0` : ""));
    return (
      <g key={name} className="fw-chart-line" data-tone={tone}>
        <path d={line.join("")} strokeWidth={1.5} />
        <path d={dots.join("")} strokeWidth={5} />
      </g>
    );
  });
}
