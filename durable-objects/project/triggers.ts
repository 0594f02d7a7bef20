// What a project's enabled workflows offer to the outside, worked out from their manifests.

import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { nameOfTrigger } from "../../core/manifest.ts";
import type { DeploymentView } from "../../core/operations/deployments.ts";
import type { Enablement, Routing, Target, WebhookRoute } from "../../core/routing.ts";
import { secretNamesOf } from "../../core/webhooks/config.ts";
import { differencesOf } from "../../core/webhooks/differences.ts";
import type { Deployment } from "./deployments.ts";

export function projectsOwn(enablements: Enablement[]): Target[] {
  return enablements.filter(({ member }) => !member);
}

/** The builder has made sure that bindings which share a name agree on their settings. */
export function webhooksOf(
  enablements: Enablement[],
): Map<string, Pick<WebhookRoute, "config" | "targets" | "member">> {
  const webhooks: ReturnType<typeof webhooksOf> = new Map();
  for (const target of enablements) {
    const { member, workflow } = target;
    for (const { kind, config } of workflow.triggers) {
      if (kind !== "webhook") continue;
      // A member's workflows may be pinned to commits that do not agree.
      const key = member ? `${config.name}~${sha256Hex(`${member.id} ${workflow.name}`).slice(0, 24)}` : config.name;
      const webhook = webhooks.get(key) ?? { config, member, targets: [] };
      if (webhook.targets.at(-1) !== target) webhook.targets.push(target);
      webhooks.set(key, webhook);
    }
  }
  return webhooks;
}

/** A webhook has one set of settings, so a workflow that joins a stale one could lose the `verify` that it asks for. */
export function checkSharedWebhooks(workflowName: string, enabled: Target[]): void {
  const bindings = enabled.flatMap(({ workflow }) =>
    workflow.triggers.flatMap(({ kind, config }) => (kind === "webhook" ? { owner: workflow.name, config } : [])),
  );
  for (const { config } of bindings.filter(({ owner }) => owner === workflowName)) {
    const other = bindings.find(
      (one) => one.config.name === config.name && differencesOf(one.config, config).length > 0,
    );
    if (other)
      refuse(
        "wrong_state",
        `${workflowName} shares the webhook "${config.name}" with ${other.owner}, which is enabled with its earlier settings. Disable ${other.owner} first, or enable both with a deploy.`,
      );
  }
}

export function toolsOf(enabled: Target[]): Routing["tools"] {
  const tools: Routing["tools"] = new Map();
  for (const target of enabled) {
    for (const binding of target.workflow.triggers) {
      if (binding.kind !== "tool") continue;
      tools.set(nameOfTrigger(binding, target.workflow.name), { ...binding.config, reach: binding.reach, target });
    }
  }
  return tools;
}

export function viewOfDeployment(
  { id, commitSha, manifest }: Deployment,
  enabled: Target[],
  isSecretSet: (name: string) => boolean,
): DeploymentView {
  const current = new Set(
    enabled.filter(({ deploymentId }) => deploymentId === id).map(({ workflow }) => workflow.name),
  );
  const needed = new Set([
    ...manifest.secrets.filter(({ required }) => required).map(({ name }) => name),
    ...[...webhooksOf(enabled).values()].flatMap(({ config }) => secretNamesOf(config)),
  ]);
  return {
    id,
    commitSha,
    workflows: manifest.workflows.map((workflow) => ({
      name: workflow.name,
      triggers: workflow.triggers.map((binding) => ({
        kind: binding.kind,
        name: nameOfTrigger(binding, workflow.name),
      })),
      enabled: current.has(workflow.name),
    })),
    staleEnablements: enabled
      .filter(({ deploymentId }) => deploymentId !== id)
      .map((target) => ({ workflowName: target.workflow.name, commitSha: target.commitSha })),
    missingSecrets: [...needed].filter((name) => !isSecretSet(name)).sort(),
  };
}
