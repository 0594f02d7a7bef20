import { hasName } from "../../core/access/access.ts";
import { refuse } from "../../core/errors.ts";
import type { ToolView } from "../../core/operations/triggers.ts";
import type { ToolRoute } from "../../core/routing.ts";
import { passes } from "../../core/triggers/where.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";
import { startRun } from "../runs/start.ts";
import { shapeOf } from "./schemas.ts";

function viewOf(name: string, { target: { workflow }, ...config }: ToolRoute): ToolView {
  const { description, title = workflow.displayName, readOnly = false } = config;
  const { destructive = !readOnly, idempotent = readOnly, openWorld = true } = config;
  const { inputSchema, outputSchema } = shapeOf(workflow);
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

  call: ({ name, arguments: given = {}, waitMs }, { project, principal }) => {
    return project.withRouting(async ({ tools }) => {
      const { target, where } = tools.get(name) ?? {};
      if (!target || !hasName(principal.access.workflows, target.workflow.name))
        refuse("not_found", `This project has no enabled tool "${name}" that you have access to.`);
      const input = shapeOf(target.workflow).inputOf(given);
      if (!passes(where, input))
        refuse("invalid_input", `The tool "${name}" takes only arguments that match ${JSON.stringify(where)}.`);
      return startRun(project, target, input, { source: "tool", toolName: name, principal, waitMs });
    });
  },
};
