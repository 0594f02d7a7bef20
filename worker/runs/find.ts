import { hasName, type Names } from "../../core/access/access.ts";
import type { Run } from "../../core/engine/run.ts";
import { refuse } from "../../core/errors.ts";
import { slotOfRun } from "../../core/ids.ts";
import { cut } from "../../core/json.ts";
import type { Routing, Target } from "../../core/routing.ts";
import type { Runs } from "../../durable-objects/runs/runs.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { runFromHistory } from "./history.ts";

export function refuseUnknownRun(runId: string): never {
  refuse("not_found", `This project has no run "${runId}".`);
}

export function shardOfRun(project: ProjectHandle, runId: string): DurableObjectStub<Runs> {
  return project.shardOfSlot(slotOfRun(runId) ?? refuseUnknownRun(runId));
}

/** A run leaves its shard only after history has it, so asking in this order cannot miss it. */
export async function orFromHistory(project: ProjectHandle, runId: string, inShard: Run | undefined): Promise<Run> {
  return inShard ?? (await runFromHistory(project, runId)) ?? refuseUnknownRun(runId);
}

export async function findRun(project: ProjectHandle, runId: string, waitMs = 0): Promise<Run> {
  return orFromHistory(project, runId, await shardOfRun(project, runId).get(runId, waitMs));
}

export function targetOf({ workflows }: Routing, name: string, visible: Names = "*"): Target {
  if (!workflows) refuse("not_found", `There is no workflow "${name}": this project has not been deployed yet.`);
  const target = workflows.get(name);
  if (target) return target;
  const known = cut([...workflows.keys()].filter((known) => hasName(visible, known)).join(", "), 500) || "none";
  refuse("not_found", `There is no workflow "${name}" in the live deployment. It has: ${known}.`);
}
