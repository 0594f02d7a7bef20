// The instants at which a schedule is due. Wall times that are reached together, at a clock change, are one instant.
import type { ScheduleConfig } from "./config.ts";
import { parseCron } from "./cron.ts";
import { instantOfReaching, wallTimeReachedBy } from "./time-zone.ts";

export interface Times {
  firstAfter(ms: number): number | undefined;
  /** At that instant, or before it. */
  latestBy(ms: number): number | undefined;
}

export function timesOf({ cron, timezone = "UTC", at = "" }: ScheduleConfig): Times {
  if (cron === undefined) {
    const atMs = Date.parse(at);
    return { firstAfter: (ms) => (atMs > ms ? atMs : undefined), latestBy: (ms) => (atMs <= ms ? atMs : undefined) };
  }
  const wallTimes = parseCron(cron);
  const instantOf = (wall?: Date | null): number | undefined =>
    wall ? instantOfReaching(timezone, wall.getTime()) : undefined;
  return {
    firstAfter: (ms) => instantOf(wallTimes.nextRun(new Date(wallTimeReachedBy(timezone, ms)))),
    latestBy: (ms) => instantOf(wallTimes.previousRuns(1, new Date(wallTimeReachedBy(timezone, ms) + 1))[0]),
  };
}
