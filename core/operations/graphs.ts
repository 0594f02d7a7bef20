import { z } from "zod";
import { GraphNode } from "../graph/format.ts";
import { contract, inProject, PROJECT_PATH } from "./contract.ts";
import { inRun } from "./runs.ts";

export const GraphView = z.object({
  commitSha: z.string(),
  extent: z
    .enum(["code", "steps", "names"])
    .describe(
      "steps: the code could not be drawn, so there are only triggers and steps. names: only their names, for a caller who may not read the code",
    ),
  nodes: z.array(GraphNode).describe("In reading order. Each is inside the nearest earlier one of less depth"),
});
export type GraphView = z.infer<typeof GraphView>;

export const graphs = {
  get: contract({
    summary: "Get a workflow's code as a graph. Without program:read, only the names of its triggers and steps",
    method: "GET",
    path: `${PROJECT_PATH}/workflows/:workflowName/graph`,
    permission: "project",
    input: z.strictObject({
      ...inProject,
      workflowName: z.string().max(500),
      commitSha: z.string().max(64).optional().describe("In full, of any deployment. The live one by default"),
      runId: inRun.runId.optional().describe("As this run has it, which may be a draft's. It comes before commitSha"),
    }),
    output: GraphView,
  }),
};
