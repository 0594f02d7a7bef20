// What the edge, the shards and their sandboxes are told of a project. Nothing here writes.
import { Declaration, readsOf } from "../../core/access/role.ts";
import { isDraftSlot } from "../../core/ids.ts";
import { QUEUE_WEIGHT_MAX } from "../../core/limits.ts";
import type { SecretsCommand } from "../../core/protocol/link.ts";
import type { Routing, ShardSettings } from "../../core/routing.ts";
import { secretNamesOf } from "../../core/webhooks/config.ts";
import { type Deployment, planOfDeployment, targetsOf } from "./deployments.ts";
import type { Stores } from "./stores.ts";
import { projectsOwn, toolsOf, webhooksOf } from "./triggers.ts";

export interface AgreedDeclaration {
  declaration: Declaration;
  wasAgreed: boolean;
}

function slotsOf({ facts, draftBuilds }: Stores): number[] {
  return [...facts.identity().slots, ...draftBuilds.slots()];
}

export function routingOf(stores: Stores): Routing {
  const { organizationId, name } = stores.facts.identity();
  const live = stores.deployments.live();
  const enablements = stores.enablements.all();
  const webhooks: Routing["webhooks"] = new Map();
  for (const [name, webhook] of webhooksOf(enablements)) {
    const secrets = new Map(secretNamesOf(webhook.config).map((secret) => [secret, stores.secrets.get(secret)]));
    webhooks.set(name, { ...webhook, token: stores.secrets.webhookToken(name), secrets });
  }
  return {
    version: stores.facts.version(),
    organizationId,
    name,
    slots: slotsOf(stores),
    workflows: live && new Map(targetsOf(live).map((target) => [target.workflow.name, target])),
    triggerKinds: live?.manifest.triggerKinds,
    enablements,
    webhooks,
    tools: toolsOf(projectsOwn(enablements)),
    mcp: live?.manifest.mcp,
  };
}

export function shardSettingsOf({ facts, deployments, enablements }: Stores): ShardSettings {
  const ids = new Set([deployments.live()?.id ?? [], enablements.all().map((one) => one.deploymentId)].flat());
  const { organizationId, slots } = facts.identity();
  const { maxConcurrentJobs, maxActiveRuns } = facts.policy();
  return {
    version: facts.version(),
    organizationId,
    shardCount: new Set(slots).size,
    maxConcurrentJobs,
    maxActiveRuns,
    deployments: [...ids].map((id) => planOfDeployment(deployments.get(id))),
  };
}

/** Gives the version that every shard now has. */
export async function tellShards(stores: Stores): Promise<number> {
  const settings = shardSettingsOf(stores);
  await Promise.all([...new Set(slotsOf(stores))].map((index) => stores.placement.shard(index).configure(settings)));
  return settings.version;
}

export function deploymentFor({ deployments, draftBuilds }: Stores, shard: number, id: string): Deployment {
  return isDraftSlot(shard) ? draftBuilds.getInSlot(shard, id) : deployments.get(id);
}

/** Only those that the deployment declares, and none for a draft. */
export function secretsFor(stores: Stores, shard: number, deploymentId: string): SecretsCommand {
  const { facts } = stores;
  const declared = deploymentFor(stores, shard, deploymentId).manifest.secrets;
  const secrets = (isDraftSlot(shard) ? [] : declared).flatMap(({ name }) => {
    const value = stores.secrets.get(name);
    return value === undefined ? [] : { name, value };
  });
  const { queueWeight = facts.identity().isOperator ? QUEUE_WEIGHT_MAX : 1 } = facts.policy();
  return { type: "secrets", deploymentId, projectVersion: facts.version(), secrets, queueWeight };
}

/** What a workflow of a deployment may use, and whether that member, or else the project, ever agreed to that. */
export function declarationOf(
  { deployments, draftBuilds, enablements }: Stores,
  deploymentId: string,
  workflowName: string,
  memberId?: string,
): AgreedDeclaration {
  const deployment = draftBuilds.get(deploymentId) ?? deployments.get(deploymentId);
  const workflow = deployment.manifest.workflows.find(({ name }) => name === workflowName);
  const declaration = Declaration.parse(workflow ?? {});
  return {
    declaration: draftBuilds.isAgents(deploymentId) ? readsOf(declaration) : declaration,
    wasAgreed: enablements.wasAgreed(deployment, workflowName, memberId),
  };
}
