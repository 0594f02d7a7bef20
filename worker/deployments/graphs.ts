import { hasName } from "../../core/access/access.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { type GraphNode, StoredGraphs } from "../../core/graph/format.ts";
import { outlineOf } from "../../core/graph/outline.ts";
import { isDraftRun } from "../../core/ids.ts";
import { graphsKey } from "../../durable-objects/project/graphs.ts";
import { checkReach } from "../access/authorize.ts";
import type { Handlers } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { findRun } from "../runs/find.ts";

/** A sandbox wrote them, so they may be anything. */
async function loadNodes(project: ProjectHandle, graphsHash: string, name: string): Promise<GraphNode[] | undefined> {
  const object = await project.bucket().get(graphsKey(project, graphsHash));
  const stored = StoredGraphs.safeParse(await object?.json().catch(() => undefined));
  return stored.data?.workflows.find((workflow) => workflow.name === name)?.nodes;
}

export const graphHandlers: Handlers<"graphs"> = {
  get: async ({ workflowName, commitSha: askedSha, runId }, { project, principal }) => {
    const { access, caller } = principal;
    if (runId !== undefined) await checkReach("own_runs:read", principal, project, { runId });
    const run = runId === undefined ? undefined : await findRun(project, runId);
    const readsProgram = access.permissions.has("program:read");
    if (run ? run.workflowName !== workflowName : !readsProgram && !hasName(access.workflows, workflowName))
      refuse(
        "not_found",
        `There is no workflow "${workflowName}" that you have access to${run ? " in that run" : ""}.`,
      );

    const { commitSha, graphsHash, workflowJson } = unwrap(
      await project.project().builtWorkflow(workflowName, { deploymentId: run?.deploymentId, commitSha: askedSha }),
    );
    const outline = outlineOf(JSON.parse(workflowJson));
    // A draft's code is its author's alone, though others see its runs.
    if (!readsProgram || (run && isDraftRun(run.id) && run.caller.id !== caller.id)) {
      const named = outline.filter(({ kind }) => kind !== "onFailure");
      return {
        commitSha,
        extent: "names",
        nodes: named.map(({ kind, depth, label, icon }) => ({ kind, depth, label, icon })),
      };
    }
    const nodes = graphsHash === undefined ? undefined : await loadNodes(project, graphsHash, workflowName);
    return { commitSha, extent: nodes ? "code" : "steps", nodes: nodes ?? outline };
  },
};
