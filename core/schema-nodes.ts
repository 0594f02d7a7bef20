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
  patternProperties?: Record<string, SchemaNode>;
  required?: string[];
  minItems?: number;
  maxItems?: number;
  format?: string;
  default?: unknown;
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

/** Past this the rest is left out, since types that share their parts can stand for a value of any size. */
const EXAMPLE_MAX_VALUES = 2000;

/** `value`, with an example of whatever `start` requires and it lacks. */
export function completed(root: SchemaNode, start: SchemaNode | undefined, value: unknown): unknown {
  let count = 0;
  function complete(node: SchemaNode | undefined, given: unknown, above: SchemaNode[]): unknown {
    if (++count > EXAMPLE_MAX_VALUES) return given;
    const [branch = {}] = branchesOf(root, node).filter((one) => !above.includes(one));
    const { properties = {}, required = [], prefixItems = [] } = branch;
    const [type = ""] = [branch.type ?? []].flat();
    const path = [...above, branch];
    if (type === "object" && (given === undefined || Object(given).constructor === Object)) {
      const fields: Record<string, unknown> = { ...Object(given) };
      const filled = required.map((name) => [name, complete(properties[name], fields[name], path)]);
      return { ...fields, ...Object.fromEntries(filled) };
    }
    if (given !== undefined) return given;
    if (type === "array") return prefixItems.map((item) => complete(item, undefined, path));
    return branch.const ?? branch.enum?.[0] ?? EXAMPLES[type] ?? null;
  }
  return complete(start, value, []);
}
