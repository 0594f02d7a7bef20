import {
  Ban,
  CircleCheck,
  CircleDashed,
  CirclePause,
  CircleX,
  Clock,
  LoaderCircle,
  type LucideIcon,
} from "lucide-react";
import type { ReactNode } from "react";
import { humanize } from "./format.ts";

export type Tone = "neutral" | "accent" | "success" | "warning" | "danger";

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="fw-badge" data-tone={tone}>
      {children}
    </span>
  );
}

const LOOKS: [statuses: string[], tone: Tone, icon: LucideIcon][] = [
  [["running", "working", "preparing", "canceling"], "accent", LoaderCircle],
  [["completed", "succeeded", "approved", "resumed"], "success", CircleCheck],
  [["waiting", "uncertain", "timed_out"], "warning", Clock],
  [["paused", "suspended"], "warning", CirclePause],
  [["failed", "lost", "rejected"], "danger", CircleX],
  [["canceled", "interrupted", "rolled_back", "skipped", "expired"], "neutral", Ban],
];

/** Of a run, an attempt, an item or a turn. Its icon differs too, so it does not rest on colour. */
export function Status({ status, isIconOnly }: { status: string; isIconOnly?: boolean }): ReactNode {
  const [, tone = "neutral", Icon = CircleDashed] = LOOKS.find(([statuses]) => statuses.includes(status)) ?? [];
  return (
    <span className="fw-status" data-tone={tone}>
      <Icon className={Icon === LoaderCircle ? "fw-spin" : undefined} />
      <span className={isIconOnly ? "fw-unseen" : undefined}>{humanize(status)}</span>
    </span>
  );
}
