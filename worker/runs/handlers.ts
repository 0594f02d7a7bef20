import { viewOfLogEntry } from "../../core/engine/views.ts";
import { unwrap } from "../../core/errors.ts";
import { slotOfRun } from "../../core/ids.ts";
import { toPage } from "../../core/operations/contract.ts";
import { onlyRunsOf } from "../access/principal.ts";
import { type Handlers, refuseCursor } from "../operations/handler.ts";
import { approvalHandlers } from "./approvals.ts";
import { findRun, orFromHistory, shardOfRun, targetOf } from "./find.ts";
import { readLog } from "./history.ts";
import { listItems } from "./items.ts";
import { cancelRun, moveRun, pauseRun, resumeRun, retryRun } from "./operations.ts";
import { flushAllHistory, listRuns } from "./search.ts";
import { signalHandlers } from "./signals.ts";
import { startRun, viewOfStarted } from "./start.ts";
import { listedViewOf, viewOfRun } from "./view.ts";

export const runHandlers: Handlers<"runs"> = {
  start: ({ workflowName, input, correlationKey, onConflict, idempotencyKey, waitMs }, { project, principal }) => {
    const options = { source: "api", principal, correlationKey, onConflict, idempotencyKey, waitMs } as const;
    return project.withRouting(async (routing) =>
      startRun(project, targetOf(routing, workflowName, principal.access.workflows), input, options),
    );
  },

  get: async ({ runId, waitMs }, { project }) => viewOfRun(project, await findRun(project, runId, waitMs)),

  cancel: async ({ runId, reason }, { project }) => viewOfRun(project, await cancelRun(project, runId, reason)),

  pause: async ({ runId }, { project, principal }) =>
    viewOfRun(project, await pauseRun(project, runId, principal.caller)),

  resume: async ({ runId }, { project, principal }) =>
    viewOfRun(project, await resumeRun(project, runId, principal.caller)),

  move: async ({ runId, force }, { project, principal }) =>
    viewOfRun(project, await moveRun(project, runId, principal.caller, force)),

  retry: async ({ runId, ...options }, { project }) => viewOfStarted(project, await retryRun(project, runId, options)),

  ...signalHandlers,
  ...approvalHandlers,

  list: async ({ limit, cursor, ...filter }, { project, principal }) => {
    if (cursor && slotOfRun(cursor) === undefined) refuseCursor();
    await flushAllHistory(project);
    const runs = await listRuns(
      project,
      { ...filter, callerId: onlyRunsOf(principal, "runs:read"), beforeId: cursor },
      limit + 1,
    );
    return toPage(runs.map(listedViewOf), limit, ({ id }) => id);
  },

  items: (request, { project }) => listItems(project, request),

  logs: async ({ runId, limit, cursor, waitMs }, { project }) => {
    const after = Number(cursor ?? 0);
    const shard = shardOfRun(project, runId);
    // The status is read before the entries, so one that has ended comes with all of them.
    const { status } = await orFromHistory(project, runId, await shard.waitForLog(runId, after, waitMs));
    unwrap(await shard.flushHistory());
    const entries = await readLog(project, runId, after, limit + 1);
    return { ...toPage(entries.map(viewOfLogEntry), limit, ({ sequence }) => String(sequence)), status };
  },
};
