// A build's graphs lie beside its bundle, under their own hash, so that a draft's sandbox cannot replace another build's.
import { createHash } from "node:crypto";
import { refuse } from "../../core/errors.ts";
import { exceedsBytes } from "../../core/json.ts";
import { GRAPHS_MAX_BYTES } from "../../core/limits.ts";
import type { Placement, PlacementEnv } from "../../core/placement.ts";
import type { Build } from "./deployments.ts";
import type { Stores } from "./stores.ts";

type Store = Pick<Placement<PlacementEnv>, "bucket" | "key">;

export const graphsKey = (store: Store, graphsHash: string): string => store.key("bundles", `${graphsHash}.graphs`);

/** Gives their hash. A deploy goes on without them. */
export async function storeGraphs(store: Store, json: string | undefined): Promise<string | undefined> {
  if (json === undefined || exceedsBytes(json, GRAPHS_MAX_BYTES)) return undefined;
  const graphsHash = createHash("sha256").update(json).digest("hex");
  const key = graphsKey(store, graphsHash);
  try {
    if (!(await store.bucket().head(key))) await store.bucket().put(key, json);
    return graphsHash;
  } catch (error) {
    console.error("A build's graphs could not be stored.", error);
    return undefined;
  }
}

/** With neither, the live deployment's. */
export interface BuildChoice {
  deploymentId?: string;
  commitSha?: string;
}

export interface BuiltWorkflow extends Pick<Build, "commitSha" | "graphsHash"> {
  /** Its manifest. RPC's types cannot carry that of a schema. */
  workflowJson: string;
}

function chosenBuild({ deployments, draftBuilds }: Stores, { deploymentId, commitSha }: BuildChoice): Build {
  if (deploymentId !== undefined) return draftBuilds.get(deploymentId) ?? deployments.get(deploymentId);
  if (commitSha === undefined)
    return deployments.live() ?? refuse("not_found", "This project has not been deployed yet.");
  return deployments.buildOf(commitSha) ?? refuse("not_found", `The commit ${commitSha} has not been deployed.`);
}

export function builtWorkflow(stores: Stores, name: string, choice: BuildChoice): BuiltWorkflow {
  const { commitSha, graphsHash, manifest } = chosenBuild(stores, choice);
  const workflow =
    manifest.workflows.find((candidate) => candidate.name === name) ??
    refuse("not_found", `There is no workflow "${name}" at ${commitSha.slice(0, 7)}.`);
  return { commitSha, graphsHash, workflowJson: JSON.stringify(workflow) };
}
