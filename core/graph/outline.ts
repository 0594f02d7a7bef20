// The nodes that a manifest gives without any source. The builder draws inside them.
import { formatDuration } from "../duration.ts";
import type { Binding, StepManifest, WorkflowManifest } from "../manifest.ts";
import type { GraphNode } from "./format.ts";

function describeTrigger({ kind, config }: Binding): Pick<GraphNode, "label" | "detail" | "description" | "schedule"> {
  switch (kind) {
    case "webhook":
      return { label: "Webhook", detail: config.name };
    case "tool":
      return { label: "Tool call", detail: config.title ?? config.name, description: config.description };
    case "schedule": {
      const { cron, timezone, at } = config;
      return { label: "Schedule", detail: at ?? `${cron} (${timezone})`, schedule: { cron, timezone, at } };
    }
    case "push":
      return { label: "Push", detail: config.branch ?? "Any branch or tag" };
    case "run.failed":
      return { label: "A run fails", detail: config.workflow ?? "Any workflow" };
    case "operator":
      return { label: "Event", detail: config.name };
  }
}

export function triggerNode(binding: Binding): GraphNode {
  const { kind, config, reach } = binding;
  const node = describeTrigger(binding);
  const settings = config.where === undefined ? undefined : { "Only when": JSON.stringify(config.where) };
  if (!reach) return { kind: "trigger", depth: 0, ...node, icon: kind, settings };
  const label = `${node.label} ${reach.action === "cancel" ? "cancels" : "signals"} a run`;
  return { kind: "interruption", depth: 0, ...node, label, icon: kind, settings };
}

function settingsOf({ retry, timeoutMs }: StepManifest): GraphNode["settings"] {
  return {
    Attempts: String(retry.maxAttempts),
    ...(retry.maxAttempts > 1 && { "First retry after": formatDuration(retry.initialMs) }),
    "Time limit": formatDuration(timeoutMs),
  };
}

export function stepNode(step: StepManifest, index: number): GraphNode {
  const { kind, displayName, description, icon } = step;
  const settings = kind === "boundary" ? settingsOf(step) : undefined;
  return { kind, depth: 0, label: displayName ?? `Step ${index + 1}`, description, icon, settings };
}

export const ON_FAILURE_NODE: GraphNode = { kind: "onFailure", depth: 0, label: "If the run fails or is canceled" };

export function outlineOf({ triggers, steps, hasOnFailure }: WorkflowManifest): GraphNode[] {
  return [...triggers.map(triggerNode), ...steps.map(stepNode), ...(hasOnFailure ? [ON_FAILURE_NODE] : [])];
}
