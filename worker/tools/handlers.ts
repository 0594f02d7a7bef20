import { hasName } from "../../core/access/access.ts";
import { refuse } from "../../core/errors.ts";
import type { JsonSchema } from "../../core/manifest.ts";
import type { ToolView } from "../../core/operations/triggers.ts";
import type { ToolRoute } from "../../core/routing.ts";
import { passes } from "../../core/triggers/where.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";
import { startRun } from "../runs/start.ts";

/** A tool's arguments are always an object, so any other input goes inside one, as `input`. */
function needsWrapping(schema: JsonSchema): boolean {
  const { type, anyOf, $ref, $defs } = schema as {
    type?: unknown;
    anyOf?: JsonSchema[];
    $ref?: string;
    $defs?: object;
  };
  if (type !== undefined || "const" in schema || "enum" in schema) return type !== "object";
  if ($ref) return Reflect.get($defs ?? {}, $ref.replace("#/$defs/", ""))?.type !== "object";
  return anyOf?.some((option) => option.type !== "null" && needsWrapping({ ...option, $defs })) ?? false;
}

function takesNull({ anyOf }: JsonSchema): boolean {
  return Array.isArray(anyOf) && anyOf.some(({ type }) => type === "null");
}

function inputOf(schema: JsonSchema, given: unknown): unknown {
  if (needsWrapping(schema)) return Reflect.get(Object(given), "input");
  return takesNull(schema) && Object.keys(Object(given)).length === 0 ? null : given;
}

function argumentsSchemaOf(schema: JsonSchema): JsonSchema {
  if (!needsWrapping(schema)) {
    const options = (schema.anyOf as JsonSchema[] | undefined)?.filter(({ type }) => type !== "null");
    const anyOf = options && takesNull(schema) ? [...options, { maxProperties: 0 }] : options;
    return { ...schema, anyOf, type: "object" };
  }
  const { $defs, ...input } = schema;
  if (input.type === "null") return { type: "object" };
  return { type: "object", properties: { input }, required: takesNull(schema) ? [] : ["input"], $defs };
}

function viewOf(name: string, { description, readOnly, target: { workflow } }: ToolRoute): ToolView {
  const inputSchema = argumentsSchemaOf(workflow.inputSchema);
  return { name, title: workflow.displayName, description, readOnly, workflowName: workflow.name, inputSchema };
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
      const input = inputOf(target.workflow.inputSchema, given);
      if (!passes(where, input))
        refuse("invalid_input", `The tool "${name}" takes only arguments that match ${JSON.stringify(where)}.`);
      return startRun(project, target, input, { source: "tool", principal, waitMs });
    });
  },
};
