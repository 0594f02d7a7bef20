// Operations on many runs at once, live streams, and the purge of old runs.
import { z } from "zod";
import { PAGE_MAX_ITEMS, STREAM_MAX_MS } from "../limits.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf, streamOf } from "./contract.ts";
import { inRun, LogEntryView, MoveForce, RunFilter, RunStatus, RunView } from "./runs.ts";

const Failure = z.object({ code: z.string(), message: z.string() });

export const BulkAction = z.enum(["pause", "resume", "cancel", "move", "retry"]);
export type BulkAction = z.infer<typeof BulkAction>;

export const BulkOutcome = z.object({
  runId: z.string(),
  status: RunStatus.describe("Afterwards; of a run that was refused, as it was found"),
  retryRunId: z.string().optional().describe("The linked run that a retry gave"),
  error: Failure.optional().describe("Why this run was refused"),
});
export type BulkOutcome = z.infer<typeof BulkOutcome>;

export const bulk = {
  apply: contract({
    summary: "Pause, resume, cancel, move or retry one page of the runs that a filter finds, oldest first",
    method: "POST",
    path: `${PROJECT_PATH}/runs/bulk`,
    permission: "runs:write",
    input: z.strictObject({
      ...inProject,
      action: BulkAction,
      filter: RunFilter.default({}),
      runIds: z
        .array(inRun.runId.regex(/^run_[0-9a-f]+$/, "must be a run's id"))
        .min(1)
        .max(PAGE_MAX_ITEMS)
        .optional()
        .describe("Only these, whatever their status"),
      all: z.boolean().default(false).describe("Needed with no filter and no runIds"),
      reason: z.string().max(1000).optional().describe("For cancel"),
      force: MoveForce,
      deployment: z.enum(["own", "live"]).default("own").describe("For retry"),
      failedItems: z.boolean().default(false).describe("For retry"),
      ...paged,
    }),
    output: pageOf(BulkOutcome),
  }),
};

export const RunSummary = RunView.pick({
  id: true,
  workflowName: true,
  status: true,
  source: true,
  isDraft: true,
  correlationKey: true,
  step: true,
  attempt: true,
  parentRunId: true,
  progress: true,
  error: true,
  createdAt: true,
  endedAt: true,
});
export type RunSummary = z.infer<typeof RunSummary>;

const StatusEvent = z.object({ type: z.literal("status"), run: RunSummary });
const LogEvent = z.object({ type: z.literal("log"), id: z.string(), entry: LogEntryView });
export const EndEvent = z.object({
  type: z.literal("end"),
  reason: z
    .enum(["run_ended", "expired", "too_slow", "interrupted"])
    .describe("After any but run_ended, open the stream again"),
});
export type EndEvent = z.infer<typeof EndEvent>;

export const ProjectEvent = z.discriminatedUnion("type", [StatusEvent, EndEvent]);
export type ProjectEvent = z.infer<typeof ProjectEvent>;

export const RunStreamEvent = z.discriminatedUnion("type", [StatusEvent, LogEvent, EndEvent]);
export type RunStreamEvent = z.infer<typeof RunStreamEvent>;

export const DeliveryEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("delivery"), deliveryId: z.string() }),
  EndEvent,
]);
export type DeliveryEvent = z.infer<typeof DeliveryEvent>;

export const durationMs = z.coerce
  .number<number>()
  .min(1000)
  .max(STREAM_MAX_MS)
  .default(STREAM_MAX_MS)
  .describe("The stream ends after this");

export const events = {
  ofProject: contract({
    summary: "Stream the status changes of all runs, from now on",
    method: "GET",
    path: `${PROJECT_PATH}/events`,
    permission: "runs:read",
    input: z.strictObject({ ...inProject, durationMs }),
    output: streamOf(ProjectEvent),
  }),
  ofOwnRuns: contract({
    summary: "Stream the status changes of the runs that you started, and of their children, from now on",
    method: "GET",
    path: `${PROJECT_PATH}/own-events`,
    permission: "project",
    input: z.strictObject({ ...inProject, durationMs }),
    output: streamOf(ProjectEvent),
  }),
  ofDeliveries: contract({
    summary: "Stream the ids of the delivery log's new entries, from now on",
    method: "GET",
    path: `${PROJECT_PATH}/delivery-events`,
    permission: "webhooks:read",
    input: z.strictObject({ ...inProject, durationMs }),
    output: streamOf(DeliveryEvent),
  }),
  ofOwnDeliveries: contract({
    summary: "Stream the ids of new deliveries to your own webhooks, from now on",
    method: "GET",
    path: `${PROJECT_PATH}/own-delivery-events`,
    permission: "project",
    input: z.strictObject({ ...inProject, durationMs }),
    output: streamOf(DeliveryEvent),
  }),
  ofRun: contract({
    summary: "Stream a run's log entries and status changes, until it ends",
    method: "GET",
    path: `${PROJECT_PATH}/runs/:runId/events`,
    permission: "own_runs:read",
    input: z.strictObject({
      ...inRun,
      lastEventId: z
        .string()
        .regex(/^\d{1,9}$/, "must be the id of a log event")
        .optional()
        .describe("Go on after this log event. The header Last-Event-ID takes its place"),
      durationMs,
    }),
    output: streamOf(RunStreamEvent),
  }),
};

export const SweepReport = z.object({
  purged: z.int().describe("How many runs"),
  failures: z.array(Failure.extend({ projectId: z.string() })).describe("Projects that are left to the next sweep"),
  nextCursor: z.string().nullable(),
});
export type SweepReport = z.infer<typeof SweepReport>;

export const retention = {
  sweep: contract({
    summary: "Purge a bounded number of the runs that are past their retention. Go on until nextCursor is null",
    method: "POST",
    path: "/api/retention/sweep",
    permission: "operator",
    input: z.strictObject({
      organizationId: z
        .string()
        .regex(/^org_[0-9a-f]{24}$/, "must be an organization's id")
        .optional(),
      asOf: z.iso
        .datetime({ offset: true })
        .optional()
        .describe("Purge now what would be due at this time. Needs organizationId"),
      cursor: paged.cursor,
    }),
    output: SweepReport,
  }),
};
