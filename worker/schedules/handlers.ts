import { toPage } from "../../core/operations/contract.ts";
import type { Operations, OutputOf, ParsedInputOf } from "../../core/operations/index.ts";
import type { ScheduleView } from "../../core/operations/schedules.ts";
import { overlapOf } from "../../core/schedules/config.ts";
import { nextTimesOf, type Schedule } from "../../core/schedules/schedule.ts";
import { principalOfEnabler, suspensionOf } from "../enablements/standing.ts";
import type { Handlers, ProjectContext } from "../operations/handler.ts";
import { enablementOf } from "../triggers/schedule.ts";

type List = Operations["schedules"]["list"];

async function viewOf({ env, project }: ProjectContext, schedule: Schedule, times: number): Promise<ScheduleView> {
  const { id, workflowName, memberId, config, last = null } = schedule;
  const { cron, timezone, at } = config;
  const overlap = cron === undefined ? undefined : overlapOf(config);
  const enablement = enablementOf(project.routing, schedule);
  const suspension =
    enablement?.member && suspensionOf(await principalOfEnabler(env, project, enablement.member), enablement.workflow);
  const nextTimes = nextTimesOf(schedule, times);
  return { id, workflowName, memberId, cron, timezone, overlap, at, nextTimes, last, suspension };
}

async function list(
  { limit, cursor = "", times }: ParsedInputOf<List>,
  context: ProjectContext,
  memberId?: string,
): Promise<OutputOf<List>> {
  const { project } = context;
  const [rows] = await Promise.all([project.project().schedules(cursor, limit + 1, memberId), project.freshRouting()]);
  const { items, nextCursor } = toPage(rows, limit, ({ key }) => key);
  return { items: await Promise.all(items.map(({ schedule }) => viewOf(context, schedule, times))), nextCursor };
}

export const scheduleHandlers: Handlers<"schedules"> = { list: (input, context) => list(input, context) };

export const ownScheduleHandlers: Handlers<"ownSchedules"> = {
  list: (input, context) => list(input, context, context.principal.caller.id),
};
