import { hasName } from "../../core/access/access.ts";
import { refuse } from "../../core/errors.ts";
import type { ToolView } from "../../core/operations/triggers.ts";
import type { ToolRoute } from "../../core/routing.ts";
import { passes } from "../../core/triggers/where.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";
import { startRun } from "../runs/start.ts";
import { reachRun, schemaOfPaths } from "./reach.ts";
import { shapeOf } from "./schemas.ts";

function viewOf(name: string, { target: { workflow }, reach, ...config }: ToolRoute): ToolView {
  const { description, title = reach ? undefined : workflow.displayName, readOnly = false } = config;
  const { destructive = !readOnly, idempotent = readOnly, openWorld = true } = config;
  const { inputSchema, outputSchema } = reach
    ? { inputSchema: schemaOfPaths(reach.key.map((path) => path.split("."))) }
    : shapeOf(workflow);
  const hints = { readOnly, destructive, idempotent, openWorld };
  return { name, title, description, ...hints, workflowName: workflow.name, inputSchema, outputSchema };
}

export const toolHandlers: Handlers<"tools"> = {
  list: async (page, { project, principal: { access } }) => {
    const tools = [...(await project.freshRouting()).tools].filter(([, { target }]) =>
      hasName(access.workflows, target.workflow.name),
    );
    return pageByName(
      tools.map(([name, tool]) => viewOf(name, tool)),
      page,
    );
  },

  call: ({ name, arguments: given = {}, idempotencyKey, waitMs }, { project, principal }) => {
    return project.withRouting(async ({ tools }) => {
      const tool = tools.get(name);
      if (!tool || !hasName(principal.access.workflows, tool.target.workflow.name))
        refuse("not_found", `This project has no enabled tool "${name}" that you have access to.`);
      const { target, where, reach } = tool;
      const input = reach ? given : shapeOf(target.workflow).inputOf(given);
      if (!passes(where, input))
        refuse("invalid_input", `The tool "${name}" takes only arguments that match ${JSON.stringify(where)}.`);
      if (reach) return reachRun(project, principal, tool, input, idempotencyKey);
      return startRun(project, target, input, { source: "tool", toolName: name, principal, idempotencyKey, waitMs });
    });
  },
};
