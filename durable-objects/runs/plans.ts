// The shard's copy of what the engine needs from the project's deployments.
import type { DeploymentPlan, WorkflowPlan } from "../../core/engine/run.ts";
import { invariant } from "../../core/errors.ts";
import type { ShardSettings } from "../../core/routing.ts";

export type PinnedPlan = WorkflowPlan & { commitSha: string };

export class Plans {
  projectVersion: number;
  readonly #storage: DurableObjectStorage;
  readonly #parsed = new Map<string, Map<string, PinnedPlan>>();

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
    this.projectVersion = storage.kv.get<number>("project_version") ?? 0;
  }

  /** A deployment stays while a run is pinned to it. */
  update({ version, deployments }: ShardSettings, pinnedIds: string[]): void {
    if (version <= this.projectVersion) return;
    const { sql, kv } = this.#storage;
    for (const plan of deployments) {
      sql.exec("INSERT OR IGNORE INTO deployments (id, plan) VALUES (?, ?)", plan.id, JSON.stringify(plan));
    }
    const kept = new Set([...deployments.map(({ id }) => id), ...pinnedIds]);
    sql.exec("DELETE FROM deployments WHERE id NOT IN (SELECT value FROM json_each(?))", JSON.stringify([...kept]));
    kv.put("project_version", version);
    this.projectVersion = version;
    this.#parsed.clear();
  }

  get(deploymentId: string, workflowName: string): PinnedPlan {
    const plan = (this.#parsed.get(deploymentId) ?? this.#load(deploymentId)).get(workflowName);
    invariant(plan, `${deploymentId} has no workflow ${workflowName}`);
    return plan;
  }

  #load(deploymentId: string): Map<string, PinnedPlan> {
    const row = this.#storage.sql.exec<{ plan: string }>("SELECT plan FROM deployments WHERE id = ?", deploymentId);
    const { commitSha, workflows }: DeploymentPlan = JSON.parse(row.one().plan);
    const plans = new Map(workflows.map((workflow) => [workflow.name, { ...workflow, commitSha }]));
    this.#parsed.set(deploymentId, plans);
    return plans;
  }
}
