import { z } from "zod";
import { Caller } from "../caller.ts";
import { KEY_MAX_CHARACTERS, WAIT_MAX_MS } from "../limits.ts";
import { ConflictPolicy } from "../manifest.ts";
import { WorkflowName } from "../names.ts";
import { BatchProgress } from "../protocol/calls.ts";
import { TraceEntry } from "../protocol/trace.ts";
import { RUN_STATUSES } from "../run-statuses.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

export const RunStatus = z.enum(RUN_STATUSES);
export type RunStatus = z.infer<typeof RunStatus>;

export function hasEnded(status: RunStatus): boolean {
  return status === "completed" || status === "failed" || status === "canceled";
}

export const RunError = z.object({ name: z.string(), message: z.string(), stack: z.string().optional() });
export type RunError = z.infer<typeof RunError>;

export const WaitView = z.object({
  id: z.string(),
  kind: z.enum(["pause", "sleep", "approval", "child"]),
  name: z.string().optional().describe("Its name in a flow"),
  signal: z.string().optional(),
  until: z.iso.datetime().optional(),
  childRunId: z.string().optional(),
  title: z.string().optional(),
  details: z.string().optional(),
  approvers: z.array(z.string()).optional(),
});
export type WaitView = z.infer<typeof WaitView>;

export const RunView = z.object({
  id: z.string(),
  workflowName: z.string(),
  status: RunStatus,
  commitSha: z.string(),
  deploymentId: z.string(),
  source: z.enum(["api", "webhook", "tool", "push", "schedule", "run.failed", "operator", "workflow", "retry"]),
  isDraft: z.literal(true).optional().describe("Set for a test run of a draft, and for its children"),
  caller: Caller,
  correlationKey: z.string().nullable(),
  step: z.int().describe("The step that it is at, or ended at, from 0"),
  attempt: z.int().describe("The attempt at that step, from 1"),
  parentRunId: z.string().optional(),
  retryOf: z.string().optional(),
  waits: z.array(WaitView).optional(),
  progress: BatchProgress.optional().describe("Of its latest batch"),
  progressStep: z.int().optional().describe("The step that is that batch"),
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
  z.object({
    type: z.literal("wait"),
    ...entryPlace,
    wait: WaitView.pick({ id: true, kind: true, name: true, signal: true, childRunId: true, title: true }),
    status: z.enum(["opened", "resumed", "timed_out", "approved", "rejected", "completed", "failed"]),
    by: z.string().optional(),
  }),
  z.object({
    type: z.literal("operation"),
    ...entryPlace,
    action: z.enum(["paused", "resumed", "moved"]),
    by: z.string(),
    commitSha: z.string().optional(),
  }),
]);
export type LogEntryView = z.infer<typeof LogEntryView>;

export const ItemStatus = z.enum(["succeeded", "failed", "skipped"]);

export const ItemView = z.object({
  step: z.int(),
  ordinal: z.int().describe("Its place in the source, from 0"),
  key: z.string(),
  attempt: z.int().describe("The attempt that ended it"),
  status: ItemStatus,
  result: z.unknown().optional(),
  resultText: z
    .string()
    .optional()
    .describe("In place of a result that is long or holds a secret: cut and masked JSON"),
  error: z
    .object({
      message: z.string(),
      code: z.string().optional(),
      retryable: z.boolean().optional(),
      details: z.unknown().optional(),
    })
    .optional(),
  reason: z.string().optional().describe("Why it was skipped"),
});
export type ItemView = z.infer<typeof ItemView>;

export const SignalReceipt = z.object({
  status: z.enum(["buffered", "resumed", "discarded"]),
  runId: z.string().optional(),
  pauseId: z.string().optional(),
});
export type SignalReceipt = z.infer<typeof SignalReceipt>;

export const MoveForce = z
  .boolean()
  .default(false)
  .describe("Move a flow or a batch that is under way onto changed code");
export const Key = z.string().min(1).max(KEY_MAX_CHARACTERS);
export const WaitMs = z.coerce.number<number>().min(0).max(WAIT_MAX_MS);
export const inRun = { ...inProject, runId: z.string().max(100) };

const Time = z.iso.datetime({ offset: true });

export const RunFilter = z.strictObject({
  workflow: WorkflowName.optional(),
  status: RunStatus.optional(),
  correlationKey: Key.optional(),
  since: Time.optional().describe("Started at or after this"),
  until: Time.optional().describe("Started before this"),
  error: z.string().min(1).max(1000).optional().describe("Text in its error's name or message"),
});
export type RunFilter = z.infer<typeof RunFilter>;

export const runs = {
  start: contract({
    summary: "Start a run. With waitMs, answer once it has ended or the time is up",
    method: "POST",
    path: `${PROJECT_PATH}/workflows/:workflowName/runs`,
    permission: "workflow",
    input: z.strictObject({
      ...inProject,
      workflowName: z.string().max(500),
      input: z.unknown().optional(),
      correlationKey: Key.optional().describe("Unique among the workflow's live runs"),
      onConflict: ConflictPolicy.optional().describe("The workflow's own by default, or else ignore"),
      idempotencyKey: Key.optional().describe("A repeat within 30 days gives the first run"),
      waitMs: WaitMs.default(0),
    }),
    output: RunView,
  }),
  get: contract({
    summary: "Get a run. With waitMs, answer once it has ended or the time is up",
    method: "GET",
    path: `${PROJECT_PATH}/runs/:runId`,
    permission: "own_runs:read",
    input: z.strictObject({ ...inRun, waitMs: WaitMs.default(0) }),
    output: RunView,
  }),
  list: contract({
    summary: "List runs, newest first. Any run's id serves as a cursor",
    method: "GET",
    path: `${PROJECT_PATH}/runs`,
    permission: "own_runs:read",
    input: z.strictObject({ ...inProject, ...RunFilter.shape, ...paged }),
    output: pageOf(RunView),
  }),
  cancel: contract({
    summary: "Cancel a run. One that has ended stays as it is",
    method: "POST",
    path: `${PROJECT_PATH}/runs/:runId/cancel`,
    permission: "own_runs:write",
    input: z.strictObject({ ...inRun, reason: z.string().max(1000).optional() }),
    output: RunView,
  }),
  cancelByKey: contract({
    summary: "Cancel the live run that has a correlation key, and those queued behind it",
    method: "POST",
    path: `${PROJECT_PATH}/workflows/:workflowName/cancel`,
    permission: "runs:write",
    input: z.strictObject({
      ...inProject,
      workflowName: WorkflowName,
      correlationKey: Key,
      reason: z.string().max(1000).optional(),
    }),
    output: z.object({ run: RunView.nullable() }),
  }),
  signal: contract({
    summary: "Send a signal to the live run that has a correlation key. One that comes early waits for its pause",
    method: "POST",
    path: `${PROJECT_PATH}/workflows/:workflowName/signals`,
    permission: "runs:write",
    input: z.strictObject({
      ...inProject,
      workflowName: WorkflowName,
      correlationKey: Key.optional(),
      runId: inRun.runId.optional().describe("Only this run may get it. With it, the key may be left out"),
      signal: Key,
      idempotencyKey: Key.optional(),
      value: z.unknown().optional(),
    }),
    output: SignalReceipt,
  }),
  answer: contract({
    summary: "Resume a pause by its id",
    method: "POST",
    path: `${PROJECT_PATH}/runs/:runId/pauses/:pauseId/resume`,
    permission: "runs:write",
    input: z.strictObject({ ...inRun, pauseId: z.string().max(100), value: z.unknown().optional() }),
    output: RunView,
  }),
  approve: contract({
    summary: "Answer an approval. Where it names approvers, only they can",
    method: "POST",
    path: `${PROJECT_PATH}/runs/:runId/approvals/:pauseId`,
    permission: "approver",
    input: z.strictObject({ ...inRun, pauseId: z.string().max(100), approved: z.boolean() }),
    output: RunView,
  }),
  approvals: contract({
    summary: "List the open approvals that the caller may answer, newest run first. A page may be short, or empty",
    method: "GET",
    path: `${PROJECT_PATH}/approvals`,
    permission: "approver",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(
      WaitView.extend({ runId: z.string(), ...RunView.pick({ workflowName: true, isDraft: true }).shape }),
    ),
  }),
  pause: contract({
    summary: "Hold a run. A boundary in flight finishes first; signals and timers are kept for it",
    method: "POST",
    path: `${PROJECT_PATH}/runs/:runId/pause`,
    permission: "runs:write",
    input: z.strictObject(inRun),
    output: RunView,
  }),
  resume: contract({
    summary: "Let a held run go on",
    method: "POST",
    path: `${PROJECT_PATH}/runs/:runId/resume`,
    permission: "runs:write",
    input: z.strictObject(inRun),
    output: RunView,
  }),
  move: contract({
    summary:
      "Move a run that is not working to the live deployment, if the steps that it has passed are the same there",
    method: "POST",
    path: `${PROJECT_PATH}/runs/:runId/move`,
    permission: "runs:write",
    input: z.strictObject({ ...inRun, force: MoveForce }),
    output: RunView,
  }),
  retry: contract({
    summary: "Start a linked run from the step where a run failed or was canceled. A repeat gives the same linked run",
    method: "POST",
    path: `${PROJECT_PATH}/runs/:runId/retry`,
    permission: "runs:write",
    input: z.strictObject({
      ...inRun,
      reason: z.string().max(1000).optional(),
      deployment: z.enum(["own", "live"]).default("own"),
      failedItems: z.boolean().default(false).describe("Only the items that failed in its latest batch"),
      waitMs: WaitMs.default(0),
    }),
    output: RunView,
  }),
  items: contract({
    summary: "List the items of a run's batch that have ended, in source order",
    method: "GET",
    path: `${PROJECT_PATH}/runs/:runId/items`,
    permission: "own_runs:read",
    input: z.strictObject({
      ...inRun,
      step: z.coerce.number<number>().int().min(0).max(999_999).optional().describe("Its latest batch by default"),
      status: ItemStatus.optional(),
      ...paged,
    }),
    output: pageOf(ItemView),
  }),
  logs: contract({
    summary: "List a run's attempts, traced calls and console output, oldest first",
    method: "GET",
    path: `${PROJECT_PATH}/runs/:runId/logs`,
    permission: "own_runs:read",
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
