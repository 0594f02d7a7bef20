// `foldwork/workflow`: what workflow code imports. Neither its code nor its types may need a package,
// since every bundle carries the one and an editor gets the other alone.
import type {
  FailedRun,
  Filtered,
  PushConfig,
  PushInput,
  RunFailedConfig,
  ScheduleConfig,
  ScheduleInput,
  ToolConfig,
  Trigger,
  WebhookConfig,
  WebhookPayload,
} from "./triggers.ts";

export { type HttpAnswer, type HttpAnswerOptions, httpAnswer } from "./answer.ts";
export type {
  BatchContext,
  BatchOptions,
  BatchPage,
  BatchRecord,
  BatchResult,
  BatchSink,
  BatchSource,
  BatchSummary,
} from "./batch.ts";
export { type BatchStepOptions, defineBatchStep } from "./batch-step.ts";
export type { BoundaryContext, BoundaryOptions } from "./boundary.ts";
export type { CallsInPlace, DocumentVersion, HostCallError } from "./calls.ts";
export type { AttemptContext, AttemptOptions, Caller, Duration, RateLimit, RetryOptions } from "./context.ts";
export { FatalError, MissingSecretError, type RateLimitedError, rateLimited } from "./errors.ts";
export type { FlowContext, FlowOptions } from "./flow.ts";
/** For code that the builder generates. It changes without notice. */
export * as internal from "./internal.ts";
export type { Jsonified, JsonValue } from "./json.ts";
export {
  type BatchItemError,
  type BatchOutcome,
  batchFailed,
  batchSkipped,
  batchSucceeded,
  skipBatchItem,
} from "./outcomes.ts";
export { defineSecrets, type SecretOptions, type Secrets } from "./secrets.ts";
export type { SessionDelivery, SessionUsage, TurnOutcome } from "./sessions.ts";
export type { Step } from "./step.ts";
export { type ContentBlock, type ToolContent, toolContent } from "./tool-content.ts";
export { defineTrigger, type Hole, type TriggerOptions, type TypesOf } from "./trigger-kinds.ts";
export type {
  FailedRun,
  PushConfig,
  PushInput,
  RunFailedConfig,
  ScheduleConfig,
  ScheduleInput,
  ToolConfig,
  Trigger,
  WebhookConfig,
  WebhookInput,
  WebhookVerification,
  Where,
} from "./triggers.ts";
export type { ApprovalOptions, ApprovalResult, PauseOptions, PauseResult, Resumed, TimedOut, Wait } from "./waits.ts";
export {
  defineWorkflow,
  type FailureContext,
  type LiveRunBinding,
  type StepBuilders,
  type Workflow,
  type WorkflowOptions,
} from "./workflow.ts";

/** The kinds that `trigger` knows. It is declared here so that `declare module "foldwork/workflow"` can add to it. */
export interface TriggerKinds {
  webhook: { config: WebhookConfig; payload: WebhookPayload };
  /** A tool's arguments are whatever the first step takes. */
  tool: { config: ToolConfig; payload: never };
  push: { config: PushConfig; payload: PushInput };
  "run.failed": { config: RunFailedConfig; payload: FailedRun };
  schedule: { config: ScheduleConfig; payload: ScheduleInput };
}

type OutputOf<Kind> = Kind extends { output: infer Output } ? Output : unknown;
type ConfigArgument<Config> = Record<never, never> extends Config ? [config?: Config] : [config: Config];

/** Binds a workflow to something that starts it. List the result under the workflow's `triggers`. */
export function trigger<Kind extends keyof TriggerKinds>(
  kind: Kind,
  ...[config = {}]: ConfigArgument<TriggerKinds[Kind]["config"] & Filtered>
): NoInfer<Trigger<Kind, TriggerKinds[Kind]["payload"], OutputOf<TriggerKinds[Kind]>>> {
  // Without NoInfer the checker tries every kind's payload here, among them the one that `defineTrigger` is making.
  return { kind, config, origin: new Error() };
}
