import { type AlertEvent, raiseAlerts } from "../../core/alerts.ts";
import { mayPass } from "../../core/engine/deliveries.ts";
import { slotOfRun } from "../../core/ids.ts";
import type { Activation, ActivationResult } from "../../core/protocol/activations.ts";
import type { Enablement, Routing } from "../../core/routing.ts";
import { overlapOf } from "../../core/schedules/config.ts";
import { passes } from "../../core/triggers/where.ts";
import type { Env } from "../../durable-objects/env.ts";
import { errorBodyOf } from "../http/route.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { startFor } from "./fire.ts";

/** While this many runs wait behind the first, a schedule that queues skips its times. */
const QUEUED_MAX_COUNT = 10;

/** About three minutes. A time that waits may be the last for a year. */
const TRIES_BEFORE_ALERT = 8;

export function enablementOf(
  { enablements }: Routing,
  { workflowName, memberId }: Pick<Activation, "workflowName" | "memberId">,
): Enablement | undefined {
  return enablements.find(({ workflow, member }) => workflow.name === workflowName && member?.id === memberId);
}

/** A shard keeps a run until it has ended, so this needs no database. */
async function liveOf(project: ProjectHandle, runIds: string[]): Promise<string[]> {
  const runs = await Promise.all(runIds.map(async (id) => project.shardOfSlot(slotOfRun(id) ?? 0).get(id, 0)));
  return runs.flatMap((run) => (run && run.endedAtMs === undefined ? run.id : []));
}

/** Why it starts nothing, where that is what its author asked for. */
function exemptionOf({ config, input }: Activation, liveRunIds: string[]): string | undefined {
  if (!passes(config.where, input)) return "It does not match the binding's where.";
  if (overlapOf(config) === "skip" && liveRunIds.length > 0) return `The earlier run ${liveRunIds[0]} was still live.`;
  return undefined;
}

function obstacleOf({ isOvertaken }: Activation, liveRunIds: string[]): string | undefined {
  if (isOvertaken) return "It had not started when the next time came.";
  if (liveRunIds.length > QUEUED_MAX_COUNT)
    return `${QUEUED_MAX_COUNT} runs were already queued behind ${liveRunIds[0]}.`;
  return undefined;
}

async function activate(env: Env, project: ProjectHandle, activation: Activation): Promise<ActivationResult> {
  const { scheduleId, config, input, runIds } = activation;
  const overlap = overlapOf(config);
  let liveRunIds: string[] | undefined;
  try {
    liveRunIds = overlap === "allow" ? [] : await liveOf(project, runIds);
    const options = {
      obstacle: exemptionOf(activation, liveRunIds) ?? obstacleOf(activation, liveRunIds),
      queueKey: overlap === "queue" ? scheduleId : undefined,
    };
    const runId = await project.withRouting(async (routing) => {
      const enablement = enablementOf(routing, activation);
      const event = { kind: "schedule", id: input.activationId, input } as const;
      return enablement && (await startFor(env, project, event, enablement, options))?.runIds[0];
    });
    return runId
      ? { status: "fired", runId, liveRunIds }
      : { status: "skipped", reason: "Its enablement was suspended.", liveRunIds };
  } catch (error) {
    const { code, message } = errorBodyOf(error);
    return { status: mayPass(code) ? "waiting" : "skipped", reason: message, liveRunIds };
  }
}

/** A member's own schedule is no matter for the project's channels. */
function alertsOf(activation: Activation, result: ActivationResult): AlertEvent[] {
  const { workflowName, memberId, input, tries } = activation;
  if (memberId || result.status === "fired" || exemptionOf(activation, result.liveRunIds ?? [])) return [];
  const isWaiting = result.status === "waiting";
  if (isWaiting && tries !== TRIES_BEFORE_ALERT) return [];
  const message = `Its time ${input.scheduledFor} ${isWaiting ? "still waits" : "was skipped"}. ${result.reason}`;
  return [{ kind: "schedule.failed", subject: workflowName, origin: result.status, message }];
}

export async function fireSchedules(env: Env, projectId: string, due: Activation[]): Promise<ActivationResult[]> {
  const project = await ProjectHandle.open(env, projectId);
  await project.freshRouting();
  const outcomes = await Promise.all(
    due.map(async (activation) => ({ activation, result: await activate(env, project, activation) })),
  );
  await raiseAlerts(
    project,
    outcomes.flatMap(({ activation, result }) => alertsOf(activation, result)),
  );
  return outcomes.map(({ result }) => result);
}
