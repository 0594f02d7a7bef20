// A hole is a place in a kind's payload. The workflow's input type, at the same place, is what fills it.
import type { JsonSchema } from "../manifest.ts";
import { branchesOf, HOLE_KEYWORD, type SchemaNode } from "../schema-nodes.ts";

/** A field's name; or any item of a list; or any value of a record. */
type Step = string | typeof ITEM | typeof VALUE;
const ITEM = 0;
const VALUE = 1;

export interface FilledHole {
  name: string;
  /** Such as `input.items[].fields`. */
  place: string;
  /** Absent where the workflow has no type there. */
  schema?: JsonSchema;
}

function childrenOf({
  properties = {},
  prefixItems = [],
  items,
  additionalProperties,
}: SchemaNode): [Step, SchemaNode][] {
  const children: [Step, SchemaNode | boolean | undefined][] = [
    ...Object.entries(properties),
    ...[...prefixItems, items].map((item): [Step, typeof item] => [ITEM, item]),
    [VALUE, additionalProperties],
  ];
  return children.filter((child): child is [Step, SchemaNode] => typeof child[1] === "object");
}

function holesIn(root: SchemaNode, node: SchemaNode, path: Step[], above: SchemaNode[]): [string, Step[]][] {
  return branchesOf(root, node).flatMap((branch): [string, Step[]][] => {
    const name = branch[HOLE_KEYWORD];
    if (name !== undefined) return [[name, path]];
    if (above.includes(branch)) return [];
    return childrenOf(branch).flatMap(([step, child]) => holesIn(root, child, [...path, step], [...above, branch]));
  });
}

function isTyped(node: SchemaNode): boolean {
  return "type" in node || "const" in node || "enum" in node;
}

export function fillHoles(payloadSchema: JsonSchema, inputSchema: JsonSchema): FilledHole[] {
  const input: SchemaNode = inputSchema;
  return holesIn(payloadSchema, payloadSchema, [], []).map(([name, path]) => {
    let found = branchesOf(input, input);
    for (const step of path) {
      // One set for all, or unions that share their parts would multiply at each step.
      const seen = new Set<object>();
      found = found.flatMap(childrenOf).flatMap(([at, child]) => (at === step ? branchesOf(input, child, seen) : []));
    }
    const place = `input${path.map((step) => (typeof step === "string" ? `.${step}` : "[]")).join("")}`;
    if (found.length === 0 || !found.every(isTyped)) return { name, place };
    return { name, place, schema: { ...(found.length === 1 ? found[0] : { anyOf: found }), $defs: input.$defs } };
  });
}
