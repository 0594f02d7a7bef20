// The JSON Schema of a TypeScript type. It never refuses a value that the type allows: objects stay open, and
// whatever JSON Schema cannot say accepts anything.
import {
  type Checker,
  ElementFlags,
  SymbolFlags,
  type TupleTypeReference,
  type Type,
  TypeFlags,
  type TypeReference,
  type Symbol as TypeSymbol,
} from "typescript/async";
import type { JsonSchema } from "../../core/manifest.ts";
import { Link, type SchemaNode, toTree } from "./schema-graph.ts";

/**
 * Types are read level by level. Once this many types and properties are read, deeper levels accept anything,
 * which bounds a vendor's whole event catalogue and a generic type that expands for ever.
 */
const SCHEMA_MAX_PARTS = 1000;
const SCHEMA_MAX_DEPTH = 32;

const NOTHING = TypeFlags.Undefined | TypeFlags.Void;

const NO_VALUE = { not: {} };

async function membersOf(type: Type): Promise<readonly Type[]> {
  return type.isUnionType() ? type.getTypes() : [type];
}

function literalSchema(values: unknown[]): JsonSchema {
  const type = typeof values[0];
  if (type === "boolean" && values.length > 1) return { type };
  return values.length === 1 ? { type, const: values[0] } : { type, enum: values };
}

/** Undefined for a type that has members. */
function primitiveSchema(type: Type): JsonSchema | undefined {
  if (type.isLiteralType()) return type.isBigIntLiteralType() ? {} : literalSchema([type.value]);
  if (type.flags & TypeFlags.StringLike) return { type: "string" };
  if (type.flags & (TypeFlags.NumberLike | TypeFlags.Enum)) return { type: "number" };
  // Nothing is stored as null.
  if (type.flags & (TypeFlags.Null | NOTHING)) return { type: "null" };
  if (type.flags & TypeFlags.Never) return NO_VALUE;
  if (type.flags & TypeFlags.NonPrimitive) return { type: ["object", "array"] };
  return type.flags & (TypeFlags.Object | TypeFlags.Union | TypeFlags.Intersection) ? undefined : {};
}

class SchemaReader {
  readonly #checker: Checker;
  readonly #nodes = new Map<string, SchemaNode>();
  #unread: { node: SchemaNode; members: readonly Type[] }[] = [];
  #parts = 0;

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  async read(type: Type): Promise<JsonSchema> {
    const root = this.#link(await membersOf(type));
    for (let depth = 0; depth < SCHEMA_MAX_DEPTH && this.#parts < SCHEMA_MAX_PARTS; depth++) {
      await Promise.all(
        this.#unread.splice(0).map(async ({ node, members }) => Object.assign(node, await this.#describe(members))),
      );
    }
    return toTree(root);
  }

  /** To the union of the members, which is read with the next level. */
  #link(members: readonly Type[], description?: string): Link {
    const key = members.map(({ id }) => id).join();
    let node = this.#nodes.get(key);
    if (!node) {
      node = { schema: {}, uses: 0 };
      this.#nodes.set(key, node);
      this.#unread.push({ node, members });
      this.#parts += 1;
    }
    return new Link(node, description);
  }

  async #describe(members: readonly Type[]): Promise<Partial<SchemaNode>> {
    const [type] = members;
    if (!type || members.length > 1) return { schema: this.#union(members) };
    const parts = type.isIntersectionType() ? await type.getTypes() : [type];
    // A branded primitive is that primitive.
    const primitive = parts.map(primitiveSchema).find(Boolean);
    if (primitive) return { schema: primitive };

    const symbol = (await type.getAliasSymbol()) ?? (await type.getSymbol());
    const named = symbol?.name.startsWith("__") ? undefined : symbol;
    const [schema, description] = await Promise.all([this.#structure(type, parts), named && this.#ownDocs(named)]);
    return { name: named?.name, schema: { ...schema, ...(description && { description }) } };
  }

  #union(members: readonly Type[]): JsonSchema {
    const literals = members.filter((member) => member.isLiteralType() && !member.isBigIntLiteralType());
    const values = literals.map((literal) => Reflect.get(literal, "value"));
    const empty = members.filter(({ flags }) => flags & (TypeFlags.Null | NOTHING));
    const anyOf = [
      ...Array.from(Map.groupBy(new Set(values), (value) => typeof value).values(), literalSchema),
      ...members.filter((type) => !literals.includes(type) && !empty.includes(type)).map((type) => this.#link([type])),
      ...(empty.length > 0 ? [{ type: "null" }] : []),
    ];
    const [only = NO_VALUE] = anyOf;
    return anyOf.length > 1 ? { anyOf } : (only as JsonSchema);
  }

  async #structure(type: Type, parts: readonly Type[]): Promise<JsonSchema> {
    for (const part of parts) {
      if (part.isTupleType()) return this.#tuple(part);
      if (!(await this.#checker.isArrayType(part))) continue;
      const [items] = await this.#typeArguments(part as TypeReference);
      return { type: "array", items };
    }
    const symbols = await this.#checker.getPropertiesOfType(type);
    const names = symbols.map(({ name }) => name);
    if (names.includes("toISOString") && names.includes("toJSON")) return { type: "string", format: "date-time" };
    const toJson = symbols.find(({ name }) => name === "toJSON");
    if (toJson && (await (await this.#checker.getTypeOfSymbol(toJson)).getCallSignatures()).length > 0) return {};
    // An interface that extends Array.
    const items = names.includes("flatMap") && names.includes("length") ? await type.getNumberIndexType() : undefined;
    if (items) return { type: "array", items: this.#link(await membersOf(items)) };
    // Symbol keys have such names, and JSON leaves them out.
    return this.#object(
      type,
      symbols.filter(({ name }) => !name.startsWith("__@")),
    );
  }

  async #typeArguments(type: TypeReference): Promise<Link[]> {
    const types = await this.#checker.getTypeArguments(type);
    return (await Promise.all(types.map(membersOf))).map((members) => this.#link(members));
  }

  async #tuple(type: TupleTypeReference): Promise<JsonSchema> {
    const [{ elementFlags, fixedLength }, elements] = await Promise.all([type.getTarget(), this.#typeArguments(type)]);
    const rest = elements.slice(fixedLength);
    return {
      type: "array",
      ...(fixedLength > 0 && { prefixItems: elements.slice(0, fixedLength) }),
      minItems: elementFlags.filter((flags) => flags & ElementFlags.Required).length,
      ...(rest.length === 0 ? { maxItems: fixedLength } : { items: rest.length > 1 ? { anyOf: rest } : rest[0] }),
    };
  }

  async #object(type: Type, symbols: TypeSymbol[]): Promise<JsonSchema> {
    this.#parts += symbols.length;
    const [fields, indexes] = await Promise.all([
      Promise.all(symbols.map((symbol) => this.#field(symbol))),
      this.#checker.getIndexInfosOfType(type),
    ]);
    // The type `{}` is how people say that they read nothing from a value.
    const schema: JsonSchema = fields.length + indexes.length > 0 ? { type: "object" } : {};
    if (fields.length > 0) schema.properties = Object.fromEntries(fields.map(({ name, link }) => [name, link]));
    const required = fields.filter(({ isOptional }) => !isOptional).map(({ name }) => name);
    if (required.length > 0) schema.required = required;
    for (const { keyType, valueType } of indexes) {
      const values = this.#link((await membersOf(valueType)).filter(({ flags }) => !(flags & NOTHING)));
      if (keyType.flags & TypeFlags.String) schema.additionalProperties = values;
      else if (keyType.flags & TypeFlags.Number) schema.patternProperties = { "^-?\\d+(\\.\\d+)?$": values };
    }
    return schema;
  }

  async #field(symbol: TypeSymbol): Promise<{ name: string; link: Link; isOptional: boolean }> {
    const [type, description] = await Promise.all([this.#checker.getTypeOfSymbol(symbol), this.#docs(symbol)]);
    const members = await membersOf(type);
    // JSON leaves out a property that is undefined, which `any` and `unknown` may be too.
    const defined = members.filter(({ flags }) => !(flags & NOTHING));
    const mayBeUndefined = defined.length < members.length || !!(type.flags & TypeFlags.AnyOrUnknown);
    const isOptional = mayBeUndefined || !!(symbol.flags & SymbolFlags.Optional);
    return { name: symbol.name, link: this.#link(defined, description), isOptional };
  }

  /** What the standard library says of `Record` or `Partial` is no description of the author's value. */
  async #ownDocs(symbol: TypeSymbol): Promise<string | undefined> {
    const isOurs = symbol.declarations.some(({ path }) => /\/(lib\.[\w.]+|sdk\/workflow\/\w+)\.d\.ts$/.test(path));
    return isOurs ? undefined : this.#docs(symbol);
  }

  async #docs(symbol: TypeSymbol): Promise<string> {
    const [text, tags] = await Promise.all([
      this.#checker.getDocumentationCommentOfSymbol(symbol),
      this.#checker.getJsDocTagsOfSymbol(symbol),
    ]);
    return (tags.find(({ name }) => name === "description")?.text ?? text).replaceAll("\r", "").trim();
  }
}

export function deriveSchema(checker: Checker, type: Type): Promise<JsonSchema> {
  return new SchemaReader(checker).read(type);
}
