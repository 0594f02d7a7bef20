// What the edge and the shards keep of a project. The Project object owns it, and raises `version` with each change.

import type { DeploymentPlan } from "./engine/run.ts";
import type { ProjectKind, ToolConfig, WorkflowManifest } from "./manifest.ts";
import type { McpSettings } from "./mcp.ts";
import type { Reach } from "./triggers/reach.ts";
import type { WebhookConfig } from "./webhooks/config.ts";

/** A workflow of one deployment. */
export interface Target {
  deploymentId: string;
  commitSha: string;
  workflow: WorkflowManifest;
}

/** The member whose access an enablement's runs have, as that member stood when enabling it. */
export interface Enabler {
  id: string;
  isOwner: boolean;
}

export interface Enablement extends Target {
  /** Absent for the project's own. */
  member?: Enabler;
}

export interface WebhookRoute {
  /** Each member's enablements have URLs of their own, so that nobody is sent another's deliveries. */
  member?: Enabler;
  config: WebhookConfig;
  token: string;
  /** The values of the secrets that its config names, where they are set. */
  secrets: Map<string, string | undefined>;
  targets: Target[];
}

export interface ToolRoute extends ToolConfig {
  reach?: Reach;
  target: Target;
}

export interface Routing {
  version: number;
  organizationId: string;
  name: string;
  /** The shard of each slot. */
  slots: number[];
  /** Of the live deployment, if there is one. */
  workflows?: Map<string, Target>;
  triggerKinds?: ProjectKind[];
  enablements: Enablement[];
  /** By the name in their URL. */
  webhooks: Map<string, WebhookRoute>;
  tools: Map<string, ToolRoute>;
  mcp?: McpSettings;
}

export interface ShardSettings {
  version: number;
  organizationId: string;
  shardCount: number;
  /** Of the organization's policy. */
  maxConcurrentJobs?: number;
  maxActiveRuns?: number;
  /** All that can start new runs. */
  deployments: DeploymentPlan[];
}
