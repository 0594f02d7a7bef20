// Types refer to each other freely, and a JSON Schema is a tree. This turns the one into the other.
import type { JsonSchema } from "../../core/manifest.ts";

/** A larger schema that is used twice goes into `$defs`. Smaller ones are repeated, which models read better. */
const REPEATED_SCHEMA_MAX_CHARACTERS = 400;

/** The schema of one type. Where a subschema belongs, it holds a `Link`. */
export interface SchemaNode {
  name?: string;
  schema: JsonSchema;
  uses: number;
}

export class Link {
  readonly node: SchemaNode;
  readonly description: string | undefined;

  constructor(node: SchemaNode, description?: string) {
    node.uses += 1;
    this.node = node;
    this.description = description;
  }
}

export function toTree(root: Link): JsonSchema {
  const definitions = new Map<string, JsonSchema>();
  const references = new Map<SchemaNode, string>();
  const trees = new Map<SchemaNode, JsonSchema>();
  const open = new Set<SchemaNode>();

  function define(node: SchemaNode): string {
    const base = node.name?.replace(/\W/g, "") || "Type";
    const name = references.get(node) ?? (definitions.has(base) ? `${base}_${definitions.size}` : base);
    references.set(node, name);
    definitions.set(name, trees.get(node) ?? {});
    return name;
  }

  function renderNode(node: SchemaNode): JsonSchema {
    if (!trees.has(node) && !open.has(node)) {
      open.add(node);
      trees.set(node, render(node.schema) as JsonSchema);
      open.delete(node);
    }
    const tree = trees.get(node);
    const isShared = node.uses > 1 && JSON.stringify(tree ?? {}).length > REPEATED_SCHEMA_MAX_CHARACTERS;
    return tree && !isShared && !references.has(node) ? tree : { $ref: `#/$defs/${define(node)}` };
  }

  function render(value: unknown): unknown {
    if (value instanceof Link) {
      return { ...renderNode(value.node), ...(value.description && { description: value.description }) };
    }
    if (Array.isArray(value)) return value.map(render);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, render(inner)]));
  }

  renderNode(root.node);
  // The root is spelled out even if it is recursive, since MCP clients look for `type: "object"` there.
  return { ...trees.get(root.node), ...(definitions.size > 0 && { $defs: Object.fromEntries(definitions) }) };
}
