import cronstrue from "cronstrue";
import type { ScheduleConfig } from "../../core/schedules/config.ts";
import { tidyCron } from "../../core/schedules/tidy-cron.ts";

/** On the schedule's own clock, or with none on the browser's. */
export function formatDue(at: string, timeZone?: string): string {
  const day = { weekday: "short", day: "numeric", month: "short", year: "numeric" } as const;
  return new Date(at).toLocaleString(undefined, {
    ...day,
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
    timeZone,
  });
}

export function describeSchedule({
  cron,
  timezone,
  at = "",
}: Pick<ScheduleConfig, "cron" | "timezone" | "at">): string {
  if (cron === undefined) return `Once, on ${formatDue(at)}`;
  const zone = timezone?.replaceAll("_", " ");
  try {
    return `${cronstrue.toString(tidyCron(cron), { use24HourTimeFormat: true, verbose: true })} (${zone})`;
  } catch {
    // It cannot read the `+` that asks for both day fields.
    return `At the times of “${cron}” (${zone})`;
  }
}
