import { z } from "zod";
import { Caller } from "../caller.ts";
import { KEY_MAX_CHARACTERS, WAIT_MAX_MS } from "../limits.ts";
import { WorkflowName } from "../names.ts";
import { TraceEntry } from "../protocol/trace.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

export const RunStatus = z.enum([
  "pending",
  "running",
  "waiting",
  "paused",
  "canceling",
  "completed",
  "failed",
  "canceled",
]);
export type RunStatus = z.infer<typeof RunStatus>;

export function hasEnded(status: RunStatus): boolean {
  return status === "completed" || status === "failed" || status === "canceled";
}

export const RunError = z.object({ name: z.string(), message: z.string(), stack: z.string().optional() });
export type RunError = z.infer<typeof RunError>;

export const RunView = z.object({
  id: z.string(),
  workflowName: z.string(),
  status: RunStatus,
  commitSha: z.string(),
  deploymentId: z.string(),
  source: z.enum(["api", "webhook", "tool"]),
  caller: Caller,
  correlationKey: z.string().nullable(),
  step: z.int().describe("The step that it is at, or ended at, from 0"),
  attempt: z.int().describe("The attempt at that step, from 1"),
  input: z.unknown().optional(),
  result: z.unknown().optional().describe("null until it has completed"),
  error: RunError.nullable().describe("Why it failed or was canceled"),
  omitted: z
    .array(z.enum(["input", "result", "error"]))
    .optional()
    .describe("In a list: what is too large to show. An error then holds only its start. Get the run for all of it"),
  createdAt: z.iso.datetime(),
  endedAt: z.iso.datetime().nullable(),
});
export type RunView = z.infer<typeof RunView>;

const entryPlace = { sequence: z.int(), at: z.iso.datetime(), step: z.int(), attempt: z.int() };
const [LogEntry, CallEntry] = TraceEntry.options;

export const LogEntryView = z.discriminatedUnion("type", [
  LogEntry.omit({ atMs: true }).extend(entryPlace),
  CallEntry.omit({ atMs: true }).extend(entryPlace),
  z.object({
    type: z.literal("attempt"),
    ...entryPlace,
    status: z.enum(["succeeded", "failed", "lost", "canceled"]),
    durationMs: z.number(),
    result: z.string().optional().describe("As JSON, cut when long"),
    error: RunError.optional().describe("Cut when long"),
  }),
]);
export type LogEntryView = z.infer<typeof LogEntryView>;

const Key = z.string().min(1).max(KEY_MAX_CHARACTERS);
export const WaitMs = z.coerce.number<number>().min(0).max(WAIT_MAX_MS);
const inRun = { ...inProject, runId: z.string().max(100) };

export const runs = {
  start: contract({
    summary: "Start a run. With waitMs, answer once it has ended or the time is up",
    method: "POST",
    path: `${PROJECT_PATH}/workflows/:workflowName/runs`,
    permission: "runs:write",
    input: z.strictObject({
      ...inProject,
      workflowName: z.string().max(500),
      input: z.unknown().optional(),
      correlationKey: Key.optional().describe("Unique among the workflow's live runs"),
      onConflict: z.enum(["ignore", "error", "restart"]).default("ignore"),
      idempotencyKey: Key.optional().describe("A repeat within 30 days gives the first run"),
      waitMs: WaitMs.default(0),
    }),
    output: RunView,
  }),
  get: contract({
    summary: "Get a run. With waitMs, answer once it has ended or the time is up",
    method: "GET",
    path: `${PROJECT_PATH}/runs/:runId`,
    permission: "runs:read",
    input: z.strictObject({ ...inRun, waitMs: WaitMs.default(0) }),
    output: RunView,
  }),
  list: contract({
    summary: "List runs, newest first",
    method: "GET",
    path: `${PROJECT_PATH}/runs`,
    permission: "runs:read",
    input: z.strictObject({ ...inProject, workflow: WorkflowName.optional(), status: RunStatus.optional(), ...paged }),
    output: pageOf(RunView),
  }),
  cancel: contract({
    summary: "Cancel a run. One that has ended stays as it is",
    method: "POST",
    path: `${PROJECT_PATH}/runs/:runId/cancel`,
    permission: "runs:write",
    input: z.strictObject({ ...inRun, reason: z.string().max(1000).optional() }),
    output: RunView,
  }),
  logs: contract({
    summary: "List a run's attempts, traced calls and console output, oldest first",
    method: "GET",
    path: `${PROJECT_PATH}/runs/:runId/logs`,
    permission: "runs:read",
    input: z.strictObject({
      ...inRun,
      limit: paged.limit,
      cursor: z
        .string()
        .regex(/^\d{1,9}$/, "must be an entry's sequence number")
        .optional(),
      waitMs: WaitMs.default(0).describe("How long to wait for an entry after the cursor"),
    }),
    output: pageOf(LogEntryView).extend({
      status: RunStatus.describe("Once this is an end and nextCursor is null, no more entries will come"),
    }),
  }),
};
