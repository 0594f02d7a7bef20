import { z } from "zod";
import { describeIssues } from "./issues.ts";
import type { JsonSchema } from "./manifest.ts";

type Validator = (input: unknown) => z.ZodError | undefined;

const validators = new WeakMap<JsonSchema, Validator>();

/** Where the value does not fit the schema, as paths from `root`. */
export function mismatchOf(schema: JsonSchema, value: unknown, root: string): string | undefined {
  const validate = validators.get(schema) ?? validatorOf(schema);
  validators.set(schema, validate);
  const error = validate(value);
  return error && describeIssues(error.issues, root);
}

function validatorOf(schema: JsonSchema): Validator {
  const type = z.fromJSONSchema(schema, { registry: z.registry() });
  // Zod would find an optional field such as `constructor` on every object.
  const text = JSON.stringify(schema);
  const namesInherited = Object.getOwnPropertyNames(Object.prototype).some((name) => text.includes(`"${name}":`));
  return (input) => type.safeParse(namesInherited ? JSON.parse(JSON.stringify(input), withoutPrototype) : input).error;
}

export function withoutPrototype(_key: string, value: unknown): unknown {
  return typeof value === "object" && value !== null && !Array.isArray(value)
    ? Object.setPrototypeOf(value, null)
    : value;
}
