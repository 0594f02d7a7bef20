import { z } from "zod";
import { KEY_MAX_CHARACTERS } from "../limits.ts";
import { JsonSchema, ProjectKind } from "../manifest.ts";
import { contract, inProject, PROJECT_PATH } from "./contract.ts";
import { RunError, RunStatus, WaitMs } from "./runs.ts";

const OperatorKindView = z.object({
  name: z.string(),
  description: z.string().optional(),
  payloadSchema: JsonSchema,
  configSchema: JsonSchema,
  outputSchema: JsonSchema.optional(),
  bindings: z
    .array(
      z.object({
        workflowName: z.string(),
        config: z.unknown(),
        holes: z.record(z.string(), JsonSchema).describe("The type that the workflow gives to each"),
      }),
    )
    .describe("Of the project's enabled workflows"),
});

export const FiredRun = z.object({
  id: z.string(),
  workflowName: z.string(),
  status: RunStatus.optional().describe("With waitMs"),
  output: z.unknown().optional().describe("With waitMs, of a run that completed, and fits the kind's output"),
  error: RunError.optional().describe("With waitMs: why it failed, was canceled, or does not fit"),
});
export type FiredRun = z.infer<typeof FiredRun>;

export const triggerKinds = {
  get: contract({
    summary: "Describe the operator's kinds of trigger, and the live deployment's own",
    method: "GET",
    path: `${PROJECT_PATH}/trigger-kinds`,
    permission: "program:read",
    input: z.strictObject(inProject),
    output: z.object({ operator: z.array(OperatorKindView), project: z.array(ProjectKind) }),
  }),
  fire: contract({
    summary: "Send an event of one of the operator's kinds to the enabled workflows that are bound to it",
    method: "POST",
    path: `${PROJECT_PATH}/trigger-kinds/:name/events`,
    permission: "automations:write",
    input: z.strictObject({
      ...inProject,
      name: z.string().max(100),
      payload: z.unknown().optional(),
      idempotencyKey: z.string().min(1).max(KEY_MAX_CHARACTERS).optional(),
      workflows: z.array(z.string().max(500)).max(200).optional().describe("Only these of the bound workflows"),
      waitMs: WaitMs.default(0).describe("Waits for each run's end or first wait. Needs runs:read"),
    }),
    output: z.object({
      runs: z.array(FiredRun),
      skipped: z.array(z.object({ workflowName: z.string(), code: z.string(), message: z.string() })),
    }),
  }),
};
