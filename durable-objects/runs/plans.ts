// The shard's copy of what the engine needs from the project's deployments.
import type { DeploymentPlan, PinnedPlan } from "../../core/engine/run.ts";
import type { ShardSettings } from "../../core/routing.ts";

/** The rest of the settings. */
export type ProjectFacts = Omit<ShardSettings, "version" | "deployments">;

export class Plans {
  projectVersion: number;
  /** Undefined until the project has sent its settings, which is before any run starts. */
  project: ProjectFacts | undefined;
  readonly #storage: DurableObjectStorage;
  readonly #parsed = new Map<string, Map<string, PinnedPlan>>();

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
    this.projectVersion = storage.kv.get<number>("project_version") ?? 0;
    this.project = storage.kv.get("project");
  }

  /** A deployment stays while a run is pinned to it. */
  update({ version, deployments, ...project }: ShardSettings, pinnedIds: string[]): void {
    if (version <= this.projectVersion) return;
    const { sql, kv } = this.#storage;
    for (const plan of deployments) this.add(plan);
    const kept = new Set([...deployments.map(({ id }) => id), ...pinnedIds]);
    sql.exec("DELETE FROM deployments WHERE id NOT IN (SELECT value FROM json_each(?))", JSON.stringify([...kept]));
    kv.put("project_version", version);
    kv.put("project", project);
    this.projectVersion = version;
    this.project = project;
    this.#parsed.clear();
  }

  add(plan: DeploymentPlan): void {
    this.#storage.sql.exec("INSERT OR IGNORE INTO deployments (id, plan) VALUES (?, ?)", plan.id, JSON.stringify(plan));
  }

  get(deploymentId: string, workflowName: string): PinnedPlan | undefined {
    return (this.#parsed.get(deploymentId) ?? this.#load(deploymentId))?.get(workflowName);
  }

  #load(deploymentId: string): Map<string, PinnedPlan> | undefined {
    const query = "SELECT plan FROM deployments WHERE id = ?";
    const [row] = this.#storage.sql.exec<{ plan: string }>(query, deploymentId).toArray();
    if (!row) return undefined;
    const { commitSha, workflows }: DeploymentPlan = JSON.parse(row.plan);
    const plans = new Map(workflows.map((workflow) => [workflow.name, { ...workflow, commitSha }]));
    this.#parsed.set(deploymentId, plans);
    return plans;
  }
}
