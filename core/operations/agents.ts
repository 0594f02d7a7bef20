import { z } from "zod";
import { AgentFile } from "../agents/definition.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

export const AgentView = AgentFile.extend({
  name: z.string().optional(),
  description: z.string().optional(),
  definition: AgentFile.shape.definition.describe("For a caller who holds program:read"),
});
export type AgentView = z.infer<typeof AgentView>;

export const agents = {
  list: contract({
    summary: "List the agents on main that you may talk to, with the reason for each that cannot be used",
    method: "GET",
    path: `${PROJECT_PATH}/agents`,
    permission: "project",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(AgentView),
  }),
};
