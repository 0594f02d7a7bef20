import { mismatchOf } from "../../core/json-schema.ts";
import type { WorkflowManifest } from "../../core/manifest.ts";

/** Why the input does not fit the workflow's type, if it does not. */
export function misfitOf(workflow: WorkflowManifest, input: unknown): string | undefined {
  const mismatch = mismatchOf(workflow.inputSchema, input, "input");
  return mismatch && `The input does not fit ${workflow.name}. ${mismatch}.`;
}
