// Starts the runs of an event that the platform itself saw. Events come at least once, and start each run once.
import type { Permission } from "../../core/access/permissions.ts";
import { callerOfProject } from "../../core/caller.ts";
import type { Run } from "../../core/engine/run.ts";
import { ERROR_STATUS, Refusal } from "../../core/errors.ts";
import { inputText } from "../../core/input-text.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { TriggerBinding } from "../../core/manifest.ts";
import type { Enablement } from "../../core/routing.ts";
import { passes } from "../../core/triggers/where.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Started } from "../../durable-objects/runs/runs.ts";
import { principalOfEnabler, suspensionOf } from "../enablements/standing.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { misfitOf } from "../runs/check-input.ts";
import { plannedRunOf, startRuns } from "../runs/start.ts";

export interface TriggerEvent {
  kind: TriggerBinding["kind"] & Run["source"];
  /** The same each time that the event comes. */
  id: string;
  input: unknown;
  /** What a member must hold for their own enablement to hear of it. */
  permission?: Permission;
  /** Whose it is. That member hears of it without the permission. */
  ownerId?: string;
  matches(binding: TriggerBinding, workflowName: string): boolean;
}

interface StartOptions {
  /** Why it is refused, unless the event has started this run before. */
  obstacle?: string;
  /** The run takes this correlation key, and waits for the others that have it. */
  queueKey?: string;
}

/** Undefined for a member who may not hear of it. Call it inside `withRouting`. */
export async function startFor(
  env: Env,
  project: ProjectHandle,
  event: Omit<TriggerEvent, "matches">,
  enablement: Enablement,
  { obstacle, queueKey }: StartOptions = {},
): Promise<Started | undefined> {
  const { kind, id, input } = event;
  const { member, workflow } = enablement;
  const permission = member?.id === event.ownerId ? undefined : event.permission;
  const principal = member && (await principalOfEnabler(env, project, member));
  if (member && (suspensionOf(principal, workflow) || (permission && !principal?.access.permissions.has(permission))))
    return undefined;
  const planned = plannedRunOf(
    enablement,
    input,
    kind,
    principal?.caller ?? callerOfProject("trigger", kind),
    queueKey,
  );
  return startRuns(project, [{ ...planned, enabledAs: workflow.name }], inputText(input, VALUE_MAX_BYTES), {
    receipt: { key: JSON.stringify([kind, id, workflow.name, member?.id]), digest: null },
    isLimited: member !== undefined,
    onConflict: queueKey === undefined ? undefined : "queue",
    misfit: obstacle ?? misfitOf(workflow, input),
  });
}

/** Throws if the event should come again. `project` must have fresh routing, since no shard checks what did not match. */
export function fire(env: Env, project: ProjectHandle, event: TriggerEvent): Promise<void> {
  const isBound = ({ workflow }: Enablement): boolean =>
    workflow.triggers.some(
      (binding) => event.matches(binding, workflow.name) && passes(binding.config.where, event.input),
    );
  return project.withRouting(async ({ enablements }) => {
    for (const enablement of enablements.filter(isBound)) {
      await startFor(env, project, event, enablement).catch((error) => {
        const status = error instanceof Refusal ? ERROR_STATUS[error.code] : 500;
        if (status === 429 || status >= 500) throw error;
        console.error(`A ${event.kind} did not start ${enablement.workflow.name}. ${error.message}`);
      });
    }
  });
}
