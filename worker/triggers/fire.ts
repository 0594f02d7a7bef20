// Starts the runs of an event that the platform itself saw. Events come at least once, and start each run once.

import type { Permission } from "../../core/access/permissions.ts";
import { type AlertEvent, raiseAlerts } from "../../core/alerts.ts";
import { type Caller, callerOfProject } from "../../core/caller.ts";
import { mayPass } from "../../core/engine/deliveries.ts";
import type { Run } from "../../core/engine/run.ts";
import { type ErrorCode, Refusal } from "../../core/errors.ts";
import { inputText } from "../../core/input-text.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { Binding, TriggerBinding } from "../../core/manifest.ts";
import type { Enablement } from "../../core/routing.ts";
import { passes } from "../../core/triggers/where.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Started } from "../../durable-objects/runs/runs.ts";
import { principalOfEnabler, suspensionOf } from "../enablements/standing.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { misfitOf } from "../runs/check-input.ts";
import { plannedRunOf, startRuns } from "../runs/start.ts";
import { sendEvent } from "./parts.ts";

export interface TriggerEvent {
  kind: TriggerBinding["kind"] & Run["source"];
  /** The same each time that the event comes. */
  id: string;
  input: unknown;
  /** What a member must hold for their own enablement to hear of it. */
  permission?: Permission;
  /** Whose it is. That member hears of it without the permission. */
  ownerId?: string;
  /** Of the input, where a repeat could bring another. */
  digest?: string;
  correlationKey?: string;
  /** The kind by default. */
  callerId?: string;
  matches(binding: TriggerBinding, workflowName: string): boolean;
}

export interface Fired {
  started: { id: string; workflowName: string }[];
  skipped: { workflowName: string; code: ErrorCode; message: string }[];
  /** The enablements whose start waits in the `Line`. */
  waiting: string[];
}

/** For events whose starts may wait for a limit, in order for each enablement, while all else goes on. */
export interface Line {
  /** The enablements for which an earlier event waits. */
  blocked: Set<string>;
  /** Set when the event has come before: all that is left of it is to start these. */
  only?: string[];
}

/** Undefined for a member who may not hear of it. */
async function callerOf(
  env: Env,
  project: ProjectHandle,
  { kind, callerId = kind, permission, ownerId }: Omit<TriggerEvent, "matches">,
  { member, workflow }: Enablement,
): Promise<Caller | undefined> {
  if (!member) return callerOfProject("trigger", callerId);
  const principal = await principalOfEnabler(env, project, member);
  const mayHear = !permission || member.id === ownerId || principal?.access.permissions.has(permission);
  return mayHear && !suspensionOf(principal, workflow) ? principal?.caller : undefined;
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
  const caller = await callerOf(env, project, event, enablement);
  if (!caller) return undefined;
  const planned = plannedRunOf(enablement, input, kind, caller, queueKey ?? event.correlationKey);
  return startRuns(project, [{ ...planned, enabledAs: workflow.name }], inputText(input, VALUE_MAX_BYTES), {
    receipt: { key: JSON.stringify([kind, id, workflow.name, member?.id]), digest: event.digest ?? null },
    isLimited: member !== undefined,
    onConflict: queueKey === undefined ? undefined : "queue",
    misfit: obstacle ?? misfitOf(workflow, input),
  });
}

/** A run that can take no more signals must not hold up the events behind this one. */
async function cancelAndSignal(
  env: Env,
  project: ProjectHandle,
  event: TriggerEvent,
  target: Enablement,
  bindings: Binding[],
): Promise<void> {
  const { kind, id, input } = event;
  const caller = await callerOf(env, project, event, target);
  if (!caller) return;
  const onlyCallerId = target.member?.id;
  const text = inputText(input, VALUE_MAX_BYTES);
  const { results } = await sendEvent(
    project,
    bindings.map((binding) => ({ target, binding })),
    { id, source: kind, caller, onlyCallerId, input, text, identity: ["reach", kind, id, onlyCallerId] },
  );
  for (const { action, workflowName, reason } of results.flatMap(({ actions }) => actions))
    if (action === "skipped") console.error(`A ${kind} did not reach a run of ${workflowName}. ${reason}`);
}

/** Throws if the event should come again. `project` must have fresh routing, since no shard checks what did not match. */
export function fire(env: Env, project: ProjectHandle, event: TriggerEvent, line?: Line): Promise<Fired> {
  return project.withRouting(async ({ enablements }) => {
    const fired: Fired = { started: [], skipped: [], waiting: [] };
    const alerts: AlertEvent[] = [];
    for (const enablement of enablements) {
      const { name: workflowName, triggers } = enablement.workflow;
      const place = JSON.stringify([workflowName, enablement.member?.id]);
      if (line?.only && !line.only.includes(place)) continue;
      const bound = triggers.filter(
        (binding) => event.matches(binding, workflowName) && passes(binding.config.where, event.input),
      );
      const reaching = bound.filter(({ reach }) => reach);
      try {
        if (reaching.length > 0 && !line?.only) await cancelAndSignal(env, project, event, enablement, reaching);
        if (bound.length === reaching.length) continue;
        if (line?.blocked.has(place)) fired.waiting.push(place);
        else {
          const started = await startFor(env, project, event, enablement);
          for (const id of started?.runIds ?? []) fired.started.push({ id, workflowName });
        }
      } catch (error) {
        if (line && error instanceof Refusal && error.code === "over_limit") {
          line.blocked.add(place);
          fired.waiting.push(place);
          continue;
        }
        if (!(error instanceof Refusal) || mayPass(error.code)) throw error;
        fired.skipped.push({ workflowName, code: error.code, message: error.message });
        // Whoever fires an operator's event is told.
        if (event.kind === "operator") continue;
        const message = `A ${event.kind} event did not start ${workflowName}. ${error.message}`;
        if (enablement.member) console.error(message);
        else alerts.push({ kind: "trigger.refused", subject: workflowName, origin: error.code, message });
      }
    }
    await raiseAlerts(project, alerts);
    return fired;
  });
}
