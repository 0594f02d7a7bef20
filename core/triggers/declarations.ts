// Writes work-triggers.d.ts, which tells the type checker of the operator's kinds of trigger and the project's own.

import type { JsonSchema, ProjectKind } from "../manifest.ts";
import { HOLE_KEYWORD, type SchemaNode, targetOfRef } from "../schema-nodes.ts";

export const DECLARATIONS_FILE = "work-triggers.d.ts";

export interface OperatorKind {
  name: string;
  description?: string;
  payloadSchema: JsonSchema;
  configSchema: JsonSchema;
  outputSchema?: JsonSchema;
}

function commentOf(description: string | undefined): string {
  return description ? `/** ${description.replaceAll("*/", "*\\/")} */ ` : "";
}

function typeOf(root: SchemaNode, node: SchemaNode | boolean = root, refs: string[] = ["#"]): string {
  if (typeof node === "boolean") return node ? "unknown" : "never";
  const inner = (child: SchemaNode | boolean): string => typeOf(root, child, refs);
  const joined = (types: string[], operator: string): string =>
    types.length > 1 ? `(${types.join(` ${operator} `)})` : (types[0] ?? "never");
  const { $ref, type, items = true, prefixItems, properties = {}, additionalProperties, required = [] } = node;
  const alternatives = node.anyOf ?? node.oneOf;
  if (node[HOLE_KEYWORD] !== undefined) return `Hole<${JSON.stringify(node[HOLE_KEYWORD])}>`;
  // A type that holds itself is left unchecked from there on.
  if ($ref) return refs.includes($ref) ? "any" : typeOf(root, targetOfRef(root, $ref), [...refs, $ref]);
  if ("const" in node) return JSON.stringify(node.const);
  if (node.enum)
    return joined(
      node.enum.map((value) => JSON.stringify(value)),
      "|",
    );
  if (alternatives) return joined(alternatives.map(inner), "|");
  if (node.allOf) return joined(node.allOf.map(inner), "&");
  if (Array.isArray(type))
    return joined(
      type.map((one) => inner({ ...node, type: one })),
      "|",
    );
  if (type === "integer") return "number";
  if (type === "array" && !prefixItems) return `Array<${inner(items)}>`;
  if (type === "array" && prefixItems)
    return `[${[...prefixItems.map(inner), ...(node.items ? [`...Array<${inner(items)}>`] : [])].join(", ")}]`;
  if (type !== "object") return type ?? "unknown";
  const fields = Object.entries(properties).map(
    ([name, field]) =>
      `${commentOf(field.description)}${JSON.stringify(name)}${required.includes(name) ? "" : "?"}: ${inner(field)}`,
  );
  const rest = additionalProperties ? [`Record<string, ${inner(additionalProperties)}>`] : [];
  return joined([`{ ${fields.join("; ")} }`, ...rest], "&");
}

/** `root` leads from the file's own folder to the project's. */
export function declareTriggerKinds(operators: OperatorKind[], projects: ProjectKind[], root: string): string {
  const members = [
    ...operators.map(({ name, description, payloadSchema, configSchema, outputSchema = {} }) => {
      const types = `config: ${typeOf(configSchema)}; payload: ${typeOf(payloadSchema)}; output: ${typeOf(outputSchema)}`;
      return `${commentOf(description)}${JSON.stringify(name)}: { ${types} };`;
    }),
    // The files that define them call `trigger` too, so only the innermost types may refer to those, or all are circular.
    ...projects.map(({ name, description, file, exportName }) => {
      const value = `(typeof import(${JSON.stringify(`${root}/${file}`)}))[${JSON.stringify(exportName)}]`;
      const types = `config: unknown; payload: TypesOf<${value}>["payload"]; output: TypesOf<${value}>["output"]`;
      return `${commentOf(description)}${JSON.stringify(name)}: { ${types} };`;
    }),
  ];
  return [
    "// Written by Foldwork at each deploy. Changes here are lost.",
    'import type { Hole, TypesOf } from "foldwork/workflow";',
    "",
    'declare module "foldwork/workflow" {',
    "  interface TriggerKinds {",
    ...members.map((member) => `    ${member}`),
    "  }",
    "}",
    "",
  ].join("\n");
}
