// The JSON Schema of a turn's result. Anyone who may send can write one, and the server checks results against it. So
// it has no keyword whose check could take far longer than reading the schema and the result: no $ref, and no
// pattern of its sender's own.
import { z } from "zod";
import { refuse } from "../errors.ts";
import { inputText } from "../input-text.ts";
import { describeIssues } from "../issues.ts";
import { KIB } from "../limits.ts";

/** A larger one of either is refused. A result must fit in a signal, beside the agent's text. */
export const RESULT_SCHEMA_MAX_BYTES = 16 * KIB;
export const RESULT_MAX_BYTES = 48 * KIB;

/** `unknown` would not pass the types of a call to an object. */
export const JsonObject = z.record(z.string(), z.any());
export type JsonObject = z.infer<typeof JsonObject>;

/** Each is tried on every value that it applies to. */
const ALTERNATIVES_MAX_COUNT = 64;

const TypeName = z.enum(["object", "array", "string", "number", "integer", "boolean", "null"]);
const Count = z.int().min(0);

const Format = z.enum(["email", "uuid", "uri", "date", "date-time"]);

/** Those that zod writes beside its formats. */
const PATTERNS = [z.email(), z.uuid(), z.iso.date(), z.iso.datetime(), z.iso.datetime({ offset: true })].map(
  ({ def }) => def.pattern?.source,
);

const Pattern = z
  .string()
  .refine((pattern) => PATTERNS.includes(pattern), "cannot be checked. Give a format, or say it in the description");

const Part: z.ZodType<JsonObject | boolean> = z.lazy(() => z.union([z.boolean(), Keywords]));

const Keywords: z.ZodType<JsonObject> = z
  .strictObject({
    type: z.union([TypeName, z.array(TypeName)]),
    enum: z.array(z.unknown()),
    const: z.unknown(),
    properties: z.record(
      z.string(),
      z.lazy(() => Keywords),
    ),
    required: z.array(z.string()),
    additionalProperties: Part,
    propertyNames: z.lazy(() => Keywords),
    items: z.lazy(() => Keywords),
    anyOf: z.array(z.lazy(() => Keywords)),
    oneOf: z.array(z.lazy(() => Keywords)),
    allOf: z.array(z.lazy(() => Keywords)),
    minimum: z.number(),
    maximum: z.number(),
    exclusiveMinimum: z.number(),
    exclusiveMaximum: z.number(),
    format: Format,
    pattern: Pattern,
    minLength: Count,
    maxLength: Count,
    minItems: Count,
    maxItems: Count,
    $schema: z.string(),
    title: z.string(),
    description: z.string(),
    default: z.unknown(),
    examples: z.array(z.unknown()),
  })
  .partial();

export function checkResultSchema(schema: JsonObject): void {
  inputText(schema, RESULT_SCHEMA_MAX_BYTES, "resultSchema");
  // Models' APIs take nothing else as a tool's input.
  if (schema.type !== "object" || schema.anyOf || schema.oneOf || schema.allOf)
    refuse("invalid_request", 'resultSchema must have "type": "object", and no anyOf, oneOf or allOf, at its top.');
  const { error } = Keywords.safeParse(schema);
  if (error) refuse("invalid_request", `This schema cannot be used. ${describeIssues(error.issues, "resultSchema")}.`);
  let count = 0;
  JSON.stringify(schema, (name, part) => {
    if (/^(any|one|all)Of$/.test(name) && Array.isArray(part)) count += part.length;
    return part;
  });
  if (count > ALTERNATIVES_MAX_COUNT)
    refuse("too_large", `resultSchema may have ${ALTERNATIVES_MAX_COUNT} members of anyOf, oneOf and allOf in all.`);
}
