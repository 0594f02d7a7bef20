// The form with which a connector asks a person, and the check of an answer to it.
import { z } from "zod";
import { refuse } from "../errors.ts";
import { mismatchOf } from "../json-schema.ts";
import type { AskResponse } from "./items.ts";

const FIELDS_MAX_COUNT = 50;

const Label = z.string().max(2000);
const Choices = z.array(Label).min(1).max(500);
const TitledChoices = z
  .array(z.object({ const: Label, title: Label.optional() }))
  .min(1)
  .max(500);
const Count = z.int().min(0);

/** MCP's own subset of JSON Schema. Any other keyword is dropped, so no connector's pattern or reference is run. */
const Field = z.object({
  type: z.enum(["string", "number", "integer", "boolean", "array"]),
  ...z
    .object({
      title: Label,
      description: Label,
      default: z.union([Label, z.number(), z.boolean(), z.array(Label)]),
      format: z.enum(["email", "uri", "date", "date-time"]),
      minLength: Count,
      maxLength: Count,
      minimum: z.number(),
      maximum: z.number(),
      minItems: Count,
      maxItems: Count,
      enum: Choices,
      enumNames: Choices,
      oneOf: TitledChoices,
      items: z.union([z.object({ type: z.literal("string"), enum: Choices }), z.object({ anyOf: TitledChoices })]),
    })
    .partial().shape,
});
export type Field = z.infer<typeof Field>;

export const Form = z.object({
  type: z.literal("object").default("object"),
  properties: z
    .record(z.string().max(200), Field)
    .refine((fields) => Object.keys(fields).length <= FIELDS_MAX_COUNT, `has more than ${FIELDS_MAX_COUNT} fields`),
  required: z.array(z.string()).optional(),
  additionalProperties: z.literal(false).catch(false),
});
export type Form = z.infer<typeof Form>;

/** A refusal leaves the question open. */
export function checkAnswer(schema: Record<string, unknown>, { action, value, text, approved }: AskResponse): void {
  if (text !== undefined || approved !== undefined || (value !== undefined && (action ?? "accept") !== "accept"))
    refuse(
      "invalid_request",
      'A connector asks that. Give a value that fits its schema, or the action "decline" or "cancel".',
    );
  if (action === "decline" || action === "cancel") return;
  const form = Form.parse(schema);
  // A default would stand in for a missing field here, and not in what the connector gets.
  const properties = Object.fromEntries(
    Object.entries(form.properties).map(([name, { default: _, ...field }]) => [name, field]),
  );
  const mismatch = mismatchOf({ ...form, properties }, value === undefined ? {} : value, "value");
  if (mismatch) refuse("invalid_input", `That does not fit what the connector asks for. ${mismatch}.`);
}
