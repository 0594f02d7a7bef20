import { z } from "zod";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

const NEXT_TIMES_MAX_COUNT = 100;

export const ScheduleOutcome = z.object({
  scheduledFor: z.string(),
  status: z.enum(["fired", "skipped", "waiting"]).describe("A waiting one is tried again until the next time comes"),
  runId: z.string().optional(),
  reason: z.string().optional().describe("Why it was skipped, or waits"),
});
export type ScheduleOutcome = z.infer<typeof ScheduleOutcome>;

export const ScheduleView = z.object({
  id: z.string(),
  workflowName: z.string(),
  memberId: z.string().optional().describe("Absent for the project's own"),
  cron: z.string().optional(),
  timezone: z.string().optional(),
  overlap: z.enum(["skip", "queue", "allow"]).optional(),
  at: z.string().optional(),
  nextTimes: z.array(z.string()).describe("In UTC. Empty once `at` has passed"),
  last: ScheduleOutcome.nullable().describe("What came of its latest time"),
  suspension: z.string().optional().describe("Why a member's times are skipped for now"),
});
export type ScheduleView = z.infer<typeof ScheduleView>;

const input = z.strictObject({
  ...inProject,
  ...paged,
  times: z.coerce.number<number>().int().min(1).max(NEXT_TIMES_MAX_COUNT).default(3).describe("How many next times"),
});

export const schedules = {
  list: contract({
    summary: "List the enabled schedules of the project and of its members, with their next times",
    method: "GET",
    path: `${PROJECT_PATH}/schedules`,
    permission: "automations:read",
    input,
    output: pageOf(ScheduleView),
  }),
};

export const ownSchedules = {
  list: contract({
    summary: "List the schedules of your own enablements",
    method: "GET",
    path: `${PROJECT_PATH}/own-schedules`,
    permission: "project",
    input,
    output: pageOf(ScheduleView),
  }),
};
