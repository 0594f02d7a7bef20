// Reading the JSON Schemas that zod and the builder make.

export const HOLE_KEYWORD = "x-hole";

/** The keywords that bear on a type. */
export interface SchemaNode {
  $ref?: string;
  $defs?: Record<string, SchemaNode>;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: SchemaNode[];
  oneOf?: SchemaNode[];
  allOf?: SchemaNode[];
  items?: SchemaNode | boolean;
  prefixItems?: SchemaNode[];
  properties?: Record<string, SchemaNode>;
  additionalProperties?: SchemaNode | boolean;
  required?: string[];
  description?: string;
  [HOLE_KEYWORD]?: string;
}

export function targetOfRef(root: SchemaNode, ref: string): SchemaNode {
  return ref === "#" ? root : (root.$defs?.[ref.slice("#/$defs/".length)] ?? {});
}

/** The plain nodes that a node stands for. */
export function branchesOf(
  root: SchemaNode,
  node: SchemaNode | boolean | undefined,
  seen = new Set<object>(),
): SchemaNode[] {
  if (typeof node !== "object" || seen.has(node)) return [];
  seen.add(node);
  if (node[HOLE_KEYWORD] !== undefined) return [node];
  const inner = node.$ref ? [targetOfRef(root, node.$ref)] : (node.anyOf ?? node.oneOf ?? node.allOf);
  return inner ? inner.flatMap((one) => branchesOf(root, one, seen)) : [node];
}

const EXAMPLES: Record<string, unknown> = { string: "test", number: 1, integer: 1, boolean: true };

/** `given`, with an example of whatever the schema requires and it lacks. */
export function completed(
  root: SchemaNode,
  node: SchemaNode | boolean | undefined,
  given: unknown,
  above: SchemaNode[] = [],
): unknown {
  const [branch = {}] = branchesOf(root, node).filter((one) => !above.includes(one));
  const { properties = {}, required = [], prefixItems = [] } = branch;
  const [type = ""] = [branch.type ?? []].flat();
  const inner = (child: SchemaNode | boolean | undefined, value: unknown): unknown =>
    completed(root, child, value, [...above, branch]);
  if (type === "object" && (given === undefined || Object(given).constructor === Object)) {
    const fields: Record<string, unknown> = { ...Object(given) };
    return { ...fields, ...Object.fromEntries(required.map((name) => [name, inner(properties[name], fields[name])])) };
  }
  if (given !== undefined) return given;
  if (type === "array") return prefixItems.map((item) => inner(item, undefined));
  return branch.const ?? branch.enum?.[0] ?? EXAMPLES[type] ?? null;
}
