import type { Run } from "../../core/engine/run.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { slotOfRun } from "../../core/ids.ts";
import { cut } from "../../core/json.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { Routing, Target } from "../../core/routing.ts";
import type { Runs } from "../../durable-objects/runs/runs.ts";
import { type Handlers, refuseCursor } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { listRuns, readLog, runFromHistory } from "./history.ts";
import { startRun } from "./start.ts";
import { listedViewOf, viewOfLogEntry, viewOfRun } from "./view.ts";

function refuseUnknownRun(runId: string): never {
  refuse("not_found", `This project has no run "${runId}".`);
}

function shardOfRun(project: ProjectHandle, runId: string): DurableObjectStub<Runs> {
  return project.shardOfSlot(slotOfRun(runId) ?? refuseUnknownRun(runId));
}

/** A run leaves its shard only after history has it, so asking in this order cannot miss it. */
async function orFromHistory(project: ProjectHandle, runId: string, inShard: Run | undefined): Promise<Run> {
  return inShard ?? (await runFromHistory(project, runId)) ?? refuseUnknownRun(runId);
}

function targetOf({ workflows }: Routing, name: string): Target {
  if (!workflows) refuse("not_found", `There is no workflow "${name}": this project has not been deployed yet.`);
  const target = workflows.get(name);
  if (target) return target;
  const known = cut([...workflows.keys()].join(", "), 500) || "none";
  refuse("not_found", `There is no workflow "${name}" in the live deployment. It has: ${known}.`);
}

export const runHandlers: Handlers<"runs"> = {
  start: (
    { workflowName, input, correlationKey, onConflict, idempotencyKey, waitMs },
    { project, principal: { caller } },
  ) => {
    const options = { source: "api", caller, correlationKey, onConflict, idempotencyKey, waitMs } as const;
    return project.withRouting(async (routing) => startRun(project, targetOf(routing, workflowName), input, options));
  },

  get: async ({ runId, waitMs }, { project }) => {
    const inShard = await shardOfRun(project, runId).get(runId, waitMs);
    return viewOfRun(project, await orFromHistory(project, runId, inShard));
  },

  cancel: async ({ runId, reason }, { project }) => {
    const inShard = await shardOfRun(project, runId).cancel(runId, reason);
    return viewOfRun(project, await orFromHistory(project, runId, inShard));
  },

  list: async ({ workflow, status, limit, cursor }, { project }) => {
    if (cursor && slotOfRun(cursor) === undefined) refuseCursor();
    await Promise.all(project.allShards().map(async (shard) => unwrap(await shard.flushHistory())));
    const runs = await listRuns(project, { workflow, status, beforeId: cursor, limit: limit + 1 });
    return toPage(runs.map(listedViewOf), limit, ({ id }) => id);
  },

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
