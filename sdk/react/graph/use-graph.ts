import type { UseQueryResult } from "@tanstack/react-query";
import type { GraphView } from "../../../core/operations/graphs.ts";
import type { RunView } from "../../../core/operations/runs.ts";
import { useOperation } from "../operations.ts";

export interface GraphChoice {
  workflowName: string;
  /** A commit that has been deployed. By default the live one. A run is always drawn at its own. */
  commitSha?: string;
  run?: RunView;
}

export function useGraph({ workflowName, commitSha, run }: GraphChoice): UseQueryResult<GraphView> {
  // A run that is moved gets another commit, and so another graph.
  const at = run ? { runId: run.id, commitSha: run.commitSha } : { commitSha };
  return useOperation("graphs.get", { workflowName, ...at }, { isImmutable: at.commitSha !== undefined });
}
