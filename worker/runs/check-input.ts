import { z } from "zod";
import { refuse } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import { exceedsBytes, NotJsonError, toJsonText } from "../../core/json.ts";
import { formatBytes } from "../../core/limits.ts";
import type { JsonSchema, WorkflowManifest } from "../../core/manifest.ts";

type Validator = (input: unknown) => z.ZodError | undefined;

const validators = new WeakMap<WorkflowManifest, Validator>();

export function inputText(input: unknown, maxBytes: number, name = "input"): string {
  try {
    const text = toJsonText(input, name);
    if (!exceedsBytes(text, maxBytes)) return text;
  } catch (error) {
    if (error instanceof NotJsonError) refuse("invalid_input", error.message);
    throw error;
  }
  refuse("too_large", `The ${name} is larger than the limit of ${formatBytes(maxBytes)} of JSON.`);
}

/** Why the input does not fit the workflow's type, if it does not. */
export function misfitOf(workflow: WorkflowManifest, input: unknown): string | undefined {
  const validate = validators.get(workflow) ?? validatorOf(workflow.inputSchema);
  validators.set(workflow, validate);
  const error = validate(input);
  return error && `The input does not fit ${workflow.name}. ${describeIssues(error.issues, "input")}.`;
}

function validatorOf(schema: JsonSchema): Validator {
  const type = z.fromJSONSchema(schema, { registry: z.registry() });
  // Zod would find an optional field such as `constructor` on every object.
  const text = JSON.stringify(schema);
  const namesInherited = Object.getOwnPropertyNames(Object.prototype).some((name) => text.includes(`"${name}":`));
  return (input) => type.safeParse(namesInherited ? JSON.parse(JSON.stringify(input), withoutPrototype) : input).error;
}

function withoutPrototype(_key: string, value: unknown): unknown {
  return typeof value === "object" && value !== null && !Array.isArray(value)
    ? Object.setPrototypeOf(value, null)
    : value;
}
