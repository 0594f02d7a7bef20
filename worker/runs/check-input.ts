import { z } from "zod";
import { refuse } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import { exceedsBytes, NotJsonError, toJsonText } from "../../core/json.ts";
import { formatBytes } from "../../core/limits.ts";
import type { WorkflowManifest } from "../../core/manifest.ts";

const validators = new WeakMap<WorkflowManifest, z.ZodType>();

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
  const validator = validators.get(workflow) ?? z.fromJSONSchema(workflow.inputSchema, { registry: z.registry() });
  validators.set(workflow, validator);
  const { error } = validator.safeParse(input);
  return error && `The input does not fit ${workflow.name}. ${describeIssues(error.issues, "input")}.`;
}
