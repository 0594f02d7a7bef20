// What a schema allows in one place, in the terms that a form needs.
import { branchesOf, type SchemaNode } from "../../../core/schema-nodes.ts";
import { humanize } from "../kit/format.ts";

export type Kind = "choice" | "text" | "time" | "number" | "object" | "array" | "any";

export interface Shape {
  /** Without null. All literals are one `choice`. */
  variants: SchemaNode[];
  isNullable: boolean;
  description: string | undefined;
}

/** Past this, parts are added by hand, since types that share their parts can stand for a value of any size. */
const BLANK_MAX_VALUES = 500;

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A field may be named `constructor`. */
export const fieldOf = <Value>(record: Record<string, Value> | undefined, name: string): Value | undefined =>
  record && Object.hasOwn(record, name) ? record[name] : undefined;

function literalsOf(node: SchemaNode): unknown[] | undefined {
  if ("const" in node) return [node.const];
  if (node.type === "null") return [null];
  return node.enum ?? (node.type === "boolean" ? [true, false] : undefined);
}

export function shapeOf(root: SchemaNode, node: SchemaNode | boolean | undefined): Shape {
  const given = typeof node === "object" ? node : {};
  const branches = branchesOf(root, given).flatMap((branch) =>
    Array.isArray(branch.type) ? branch.type.map((type) => ({ ...branch, type })) : [branch],
  );
  const literals = branches.flatMap((branch) => literalsOf(branch) ?? []);
  const choices = literals.filter((literal) => literal !== null);
  const others = branches.filter((branch) => !literalsOf(branch) && !("not" in branch));
  return {
    variants: choices.length > 0 ? [{ enum: choices }, ...others] : others,
    isNullable: literals.includes(null),
    description: given.description ?? (branches.length === 1 ? branches[0]?.description : undefined),
  };
}

export function kindOf({ type, format, enum: choices }: SchemaNode): Kind {
  if (choices) return "choice";
  if (type === "string") return format === "date-time" ? "time" : "text";
  if (type === "number" || type === "integer") return "number";
  return type === "object" || type === "array" ? type : "any";
}

/** The one value that a place can hold, such as the tag of a union's member. */
export function constantOf({ variants, isNullable }: Shape): unknown {
  const [only, another] = variants;
  if (!only) return isNullable ? null : undefined;
  return !another && !isNullable && only.enum?.length === 1 ? only.enum[0] : undefined;
}

function tagsOf(root: SchemaNode, { properties = {}, required = [] }: SchemaNode): [string, unknown][] {
  return required
    .map((name): [string, unknown] => [name, constantOf(shapeOf(root, fieldOf(properties, name)))])
    .filter(([, tag]) => tag !== undefined);
}

/** Whether the variant's control can show the value. What is inside it is for the controls inside. */
export function canShow(root: SchemaNode, variant: SchemaNode, value: unknown): boolean {
  switch (kindOf(variant)) {
    case "choice":
      return variant.enum?.includes(value) ?? false;
    case "text":
      return typeof value === "string";
    case "time":
      return typeof value === "string" && !Number.isNaN(Date.parse(value));
    case "number":
      return typeof value === "number";
    case "array":
      return Array.isArray(value);
    case "object":
      return isRecord(value) && tagsOf(root, variant).every(([name, tag]) => value[name] === tag);
    case "any":
      return true;
  }
}

/** Of the variants that can show it, the one that names most of its fields. -1 if none can. */
export function variantOf(root: SchemaNode, variants: SchemaNode[], value: unknown): number {
  const scores = variants.map((variant) =>
    canShow(root, variant, value)
      ? Object.keys(isRecord(value) ? value : {}).filter((name) => fieldOf(variant.properties, name)).length
      : -1,
  );
  const best = Math.max(0, ...scores);
  return scores.indexOf(best);
}

const KIND_TITLES: Record<Kind, string> = {
  choice: "One of a list",
  text: "Text",
  time: "A date and time",
  number: "A number",
  object: "Fields",
  array: "A list",
  any: "JSON",
};

export function titleOfVariant(root: SchemaNode, variant: SchemaNode): string {
  const tags = tagsOf(root, variant).map(([name, tag]) => (typeof tag === "string" ? tag : `${name}: ${tag}`));
  const names = tags.length > 0 ? tags : (variant.enum ?? Object.keys(variant.properties ?? {})).slice(0, 3);
  return names.length > 0 ? humanize(names.join(", ")) : KIND_TITLES[kindOf(variant)];
}

/** What a form begins with: defaults, tags, and the objects that are required. What must be typed is left out. */
export function blankOf(root: SchemaNode, start: SchemaNode | boolean | undefined = root): unknown {
  let count = 0;
  function blank(node: SchemaNode | boolean | undefined, above: SchemaNode[]): unknown {
    if (typeof node === "object" && node.default !== undefined) return node.default;
    const { variants, isNullable } = shapeOf(root, node);
    const [variant] = variants;
    if (isNullable) return null;
    if (!variant || above.includes(variant) || ++count > BLANK_MAX_VALUES) return undefined;
    const { properties = {}, required = [], prefixItems = [], minItems = 0, enum: choices = [] } = variant;
    const inside = (inner: SchemaNode): unknown => blank(inner, [...above, variant]);
    if (variant.type === "array") return prefixItems.slice(0, minItems).map(inside);
    if (variant.type !== "object") return isYesOrNo(choices) ? false : choices.length === 1 ? choices[0] : undefined;
    return Object.fromEntries(
      Object.entries(properties)
        .filter(([name, inner]) => required.includes(name) || inner.default !== undefined)
        .map(([name, inner]) => [name, inside(inner)])
        .filter(([, value]) => value !== undefined),
    );
  }
  return blank(start, []);
}

export const isYesOrNo = (choices: unknown[]): boolean =>
  choices.length === 2 && choices.every((choice) => typeof choice === "boolean");

const PAYLOAD_FIELDS = ["name", "headers", "query", "contentType", "body", "bodyBase64"];

/** The `payload` of a schema that is a webhook's input, or the part of one that a step reads. */
export function webhookPayloadOf(root: SchemaNode): SchemaNode | undefined {
  const holdsOnly = (node: SchemaNode, names: string[]): boolean =>
    Object.keys(node.properties ?? {}).every((name) => names.includes(name));
  const [payload, another] = shapeOf(root, root.properties?.payload).variants;
  if (!payload?.properties?.body || another || !root.required?.includes("payload")) return undefined;
  const source = root.properties?.source;
  const isWebhook = !source || constantOf(shapeOf(root, source)) === "webhook";
  return isWebhook && holdsOnly(root, ["source", "payload"]) && holdsOnly(payload, PAYLOAD_FIELDS)
    ? payload
    : undefined;
}
