import type { ScheduleOutcome, ScheduleView } from "../../core/operations/schedules.ts";
import { nameOfSchedule } from "../../core/schedules/config.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatTable, show } from "../output.ts";
import { type OpenProject, openProject, type SharedOptions } from "../projects.ts";

interface ScheduleOptions extends SharedOptions {
  forMe?: boolean;
  times?: number;
}

export function listSchedules(
  { client, projectId }: OpenProject,
  { forMe, times }: ScheduleOptions = {},
): Promise<ScheduleView[]> {
  return Array.fromAsync(
    paginate((forMe ? client.ownSchedules : client.schedules).list, { projectId, times, limit: 200 }),
  );
}

/** On the schedule's own clock, which is how its author thinks of it. Swedish has ISO's order. */
function formatTime({ timezone: timeZone = "UTC", at }: ScheduleView, time: string): string {
  const local = new Date(time).toLocaleString("sv-SE", { timeZone });
  return at === undefined ? local.slice(0, -3) : `${local} UTC`;
}

export function describeNextTime(schedule: ScheduleView): string {
  const {
    nextTimes: [next],
    timezone = "",
    at,
  } = schedule;
  return next ? `${formatTime(schedule, next)} ${timezone}` : `none: ${at} has passed`;
}

function formatOutcome(schedule: ScheduleView, { scheduledFor, status, runId, reason }: ScheduleOutcome): string {
  return `${formatTime(schedule, scheduledFor)} ${status}: ${runId ?? reason}`;
}

function rowsOf(schedule: ScheduleView, times: number): string[][] {
  const { workflowName, memberId = "the project", nextTimes, last, suspension } = schedule;
  const [first = "never", ...later] = nextTimes.slice(0, times).map((time) => formatTime(schedule, time));
  const state = suspension ? `Suspended. ${suspension}` : last ? formatOutcome(schedule, last) : "";
  return [[workflowName, memberId, nameOfSchedule(schedule), first, state], ...later.map((time) => ["", "", "", time])];
}

export async function schedules(options: ScheduleOptions): Promise<void> {
  const items = await listSchedules(await openProject(options), options);
  const rows = items.flatMap((schedule) => rowsOf(schedule, options.times ?? 1));
  show(options, { items }, formatTable(["WORKFLOW", "FOR", "SCHEDULE", "NEXT", "LAST"], rows, "No enabled schedules."));
}
