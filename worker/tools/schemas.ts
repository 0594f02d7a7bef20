// A workflow's schemas as a tool's. Arguments and structured results are objects, and a client that dislikes one
// schema may drop every tool, so these keep to what the strictest clients and their models' APIs accept.
import type { JsonSchema, WorkflowManifest } from "../../core/manifest.ts";

/** The only field of a result whose run goes on. */
export const HANDLE_FIELD = "pendingRun";
/** What `toolContent` puts a workflow's blocks under. */
export const CONTENT_FIELD = "toolContent";

const HANDLE = {
  type: "object",
  description: "Only while the run goes on, in place of the result. Give its runId to wait_for_run.",
  properties: { runId: { type: "string" }, status: { type: "string" } },
  required: ["runId", "status"],
};

/** Anthropic's API refuses any other name of an argument. */
const ARGUMENT_NAME = /^[\w.-]{1,64}$/;

interface Schema extends JsonSchema {
  type?: string | string[];
  anyOf?: Schema[];
  $ref?: string;
  $defs?: Record<string, Schema>;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  prefixItems?: Schema[];
}

/** A tool's schemas, and how values pass between it and its workflow. */
export interface ToolShape {
  inputSchema: JsonSchema;
  inputOf(given: unknown): unknown;
  /** Absent where the type says nothing, or the result may be content. */
  outputSchema?: JsonSchema;
  wrapsResult: boolean;
}

const SCHEMA_MAPS = new Set(["properties", "patternProperties", "$defs"]);
const SCHEMA_PLACES = new Set(["anyOf", "items", "prefixItems", "additionalProperties"]);

const mapValues = (object: object, change: (value: Schema, key: string) => unknown): Schema =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** OpenAI and Gemini refuse an array without `items`, and a validator of draft 7 applies that to a whole tuple. */
function portable(given: Schema): Schema {
  const schema = mapValues(given, (value, keyword) => {
    if (SCHEMA_MAPS.has(keyword)) return mapValues(value, portable);
    if (!SCHEMA_PLACES.has(keyword)) return value;
    return Array.isArray(value) ? value.map(portable) : portable(value);
  });
  if (![schema.type].flat().includes("array")) return schema;
  const { prefixItems, items } = schema;
  return { ...schema, items: prefixItems ? { anyOf: prefixItems.concat(items ?? []) } : (items ?? {}) };
}

function optionsOf(schema: Schema, definitions: Schema["$defs"]): Schema[] {
  if (schema.$ref) return optionsOf(definitions?.[schema.$ref.replace("#/$defs/", "")] ?? {}, definitions);
  return schema.anyOf?.flatMap((option) => optionsOf(option, definitions)) ?? [schema];
}

const saysNothing = (schema: Schema): boolean => Object.keys(schema).every((keyword) => keyword === "description");

function inputShapeOf({ $defs, ...schema }: Schema): Pick<ToolShape, "inputSchema" | "inputOf"> {
  const all = optionsOf(schema, $defs);
  const options = all.filter(({ type }) => type !== "null");
  const isOptional = options.length < all.length;
  const [only = {}] = options;
  const isObject = only.type === "object" || saysNothing(only);
  // No union is allowed at the root, not even one of objects.
  if (options.length > 1 || !isObject || !Object.keys(only.properties ?? {}).every((key) => ARGUMENT_NAME.test(key)))
    return {
      inputSchema: { type: "object", properties: { input: schema }, required: isOptional ? [] : ["input"], $defs },
      inputOf: (given) => Reflect.get(Object(given), "input"),
    };
  return {
    inputSchema: { type: "object", properties: {}, ...only, ...(isOptional && { required: [] }), $defs },
    inputOf: (given) =>
      options.length === 0 || (isOptional && Object.keys(Object(given)).length === 0) ? null : given,
  };
}

function outputShapeOf({ $defs, ...schema }: Schema): Pick<ToolShape, "outputSchema" | "wrapsResult"> {
  if (saysNothing(schema) || optionsOf(schema, $defs).some(({ properties }) => properties?.[CONTENT_FIELD]))
    return { wrapsResult: false };
  const wrapsResult = schema.type !== "object" || schema.properties?.[HANDLE_FIELD] !== undefined;
  const wrapped: Schema = { type: "object", properties: { result: schema }, required: ["result"] };
  const { required, properties, ...rest } = wrapsResult ? wrapped : schema;
  // A client checks every answer that is no error against this, and a handle is one.
  const anyOf = required && [{ required }, { required: [HANDLE_FIELD] }];
  return {
    wrapsResult,
    outputSchema: { ...rest, properties: { ...properties, [HANDLE_FIELD]: HANDLE }, anyOf, $defs },
  };
}

const shapes = new WeakMap<WorkflowManifest, ToolShape>();

export function shapeOf(workflow: WorkflowManifest): ToolShape {
  const shape = shapes.get(workflow) ?? {
    ...inputShapeOf(portable(workflow.inputSchema)),
    ...outputShapeOf(portable(workflow.outputSchema)),
  };
  shapes.set(workflow, shape);
  return shape;
}
