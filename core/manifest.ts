// A manifest is what the platform knows of a bundle without running it. It is stored, so it states its version.

import { z } from "zod";
import { Declaration } from "./access/role.ts";
import { ATTEMPT_MAX_TIMEOUT_MS } from "./limits.ts";
import { McpSettings, ToolName } from "./mcp.ts";
import { SecretName, WorkflowName } from "./names.ts";
import { nameOfSchedule, ScheduleConfig } from "./schedules/config.ts";
import { Reach } from "./triggers/reach.ts";
import { Where, whereOver } from "./triggers/where.ts";
import { WebhookConfig } from "./webhooks/config.ts";

/** Draft 2020-12, whole in itself: a `$ref` points only into its own `$defs`. */
export const JsonSchema = z.record(z.string(), z.unknown());
export type JsonSchema = z.infer<typeof JsonSchema>;

const labels = {
  displayName: z.string().optional(),
  description: z.string().optional(),
  icon: z.string().optional(),
};

export const ToolConfig = z.strictObject({
  description: z.string().min(1),
  name: ToolName.optional(),
  title: z.string().min(1).optional(),
  readOnly: z.boolean().optional(),
  destructive: z.boolean().optional(),
  idempotent: z.boolean().optional(),
  openWorld: z.boolean().optional(),
  where: Where.optional(),
});
export type ToolConfig = z.infer<typeof ToolConfig>;

export const PushConfig = z.strictObject({
  branch: z
    .string()
    .regex(/^(?!refs\/)[^*]*\*?$/, 'must be the name of a branch, such as "main", or its start and then "*"')
    .min(1)
    .optional(),
  where: whereOver(["ref", "before", "after", "actor"], '{ ref: { $prefix: "refs/tags/" } }').optional(),
});

const FAILED_RUN_FIELDS = [
  "id",
  "workflowName",
  "commitSha",
  "source",
  "caller",
  "correlationKey",
  "step",
  "attempt",
  "retryCount",
  "input",
  "error",
  "createdAt",
  "endedAt",
];

export const RunFailedConfig = z.strictObject({
  workflow: WorkflowName.optional(),
  where: whereOver(FAILED_RUN_FIELDS, '{ error: { name: "TypeError" } }').optional(),
});

export const TriggerKindName = z
  .string()
  .regex(/^[A-Za-z][\w.-]{0,63}$/, "must be a letter and then up to 63 letters, digits, dots, dashes or underscores");

/** A binding to one of the operator's kinds, whose `config` checks the options. */
const OperatorConfig = z.strictObject({ name: TriggerKindName, options: z.unknown(), where: Where.optional() });

/** Only for the generated types: bindings hold the base kind. */
export const ProjectKind = z.object({
  name: TriggerKindName,
  description: z.string().optional(),
  file: z.string(),
  exportName: z.string(),
});
export type ProjectKind = z.infer<typeof ProjectKind>;

export const TriggerBinding = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("webhook"), config: WebhookConfig }),
  z.object({ kind: z.literal("tool"), config: ToolConfig }),
  z.object({ kind: z.literal("push"), config: PushConfig.default({}) }),
  z.object({ kind: z.literal("run.failed"), config: RunFailedConfig.default({}) }),
  z.object({ kind: z.literal("schedule"), config: ScheduleConfig }),
  z.object({ kind: z.literal("operator"), config: OperatorConfig }),
]);
export type TriggerBinding = z.infer<typeof TriggerBinding>;

export const Binding = z.intersection(TriggerBinding, z.object({ reach: Reach.optional() }));
export type Binding = z.infer<typeof Binding>;

export function nameOfTrigger({ kind, config }: TriggerBinding, workflowName: string): string {
  if (kind === "run.failed") return config.workflow ?? "*";
  if (kind === "schedule") return nameOfSchedule(config);
  return kind === "push" ? (config.branch ?? "*") : (config.name ?? workflowName);
}

export const RetryPolicy = z.object({
  maxAttempts: z.int().min(1),
  initialMs: z.int().min(0),
  maximumMs: z.int().min(0).optional(),
  multiplier: z.number().min(1),
});
export type RetryPolicy = z.infer<typeof RetryPolicy>;

export const StepManifest = z.object({
  kind: z.enum(["boundary", "batch", "flow"]),
  ...labels,
  /** Differs when the step's own code does. A run moves to another deployment only if the steps it has passed agree. */
  fingerprint: z.string(),
  /** A batch and a flow retry their own parts, so as a whole they have one attempt, and no deadline while they yield. */
  retry: RetryPolicy,
  timeoutMs: z.int().min(1).max(ATTEMPT_MAX_TIMEOUT_MS),
});
export type StepManifest = z.infer<typeof StepManifest>;

export const ConflictPolicy = z.enum(["queue", "ignore", "restart", "error"]);
export type ConflictPolicy = z.infer<typeof ConflictPolicy>;

/** Dot paths into a run's input. */
const KeyPaths = z.array(z.string().min(1)).min(1);

export const WorkflowManifest = z.object({
  name: WorkflowName,
  ...labels,
  /** From the project's root. */
  file: z.string(),
  line: z.int(),
  inputSchema: JsonSchema,
  outputSchema: JsonSchema,
  controls: z.object({ cancel: z.boolean().optional() }).optional(),
  concurrency: z
    .object({ key: KeyPaths.optional(), onConflict: ConflictPolicy.optional(), limit: z.int().min(1).optional() })
    .optional(),
  debounce: z
    .object({ key: KeyPaths.optional(), periodMs: z.int().min(0), maxWaitMs: z.int().min(0).optional() })
    .optional(),
  hasOnFailure: z.boolean().optional(),
  ...Declaration.shape,
  triggers: z.array(Binding),
  steps: z.array(StepManifest).min(1),
});
export type WorkflowManifest = z.infer<typeof WorkflowManifest>;

export const SecretManifest = z.object({
  name: SecretName,
  label: z.string().optional(),
  description: z.string().optional(),
  /** False for one that is optional or has a default. */
  required: z.boolean(),
});
export type SecretManifest = z.infer<typeof SecretManifest>;

export const Manifest = z.object({
  version: z.literal(1),
  workflows: z.array(WorkflowManifest),
  secrets: z.array(SecretManifest),
  mcp: McpSettings.optional(),
  triggerKinds: z.array(ProjectKind).optional(),
});
export type Manifest = z.infer<typeof Manifest>;
