// What an author may write in a definition, and what the manifest makes of it.
import { z } from "zod";
import { formatDuration, parseDurationMs } from "../../core/duration.ts";
import { ATTEMPT_DEFAULT_TIMEOUT_MS, ATTEMPT_MAX_TIMEOUT_MS } from "../../core/limits.ts";
import { RetryPolicy, TriggerBinding } from "../../core/manifest.ts";
import { SecretName } from "../../core/names.ts";

const DURATION_FORM = 'must be a duration such as "500ms", "30s", "5m", "2h" or "1d"';

const DurationMs = z.string(DURATION_FORM).transform((duration, context) => {
  const ms = parseDurationMs(duration);
  if (ms === undefined) context.addIssue(`${DURATION_FORM}, not ${JSON.stringify(duration)}`);
  return ms ?? z.NEVER;
});

const Retry = z
  .strictObject({
    maxAttempts: RetryPolicy.shape.maxAttempts.default(1),
    backoff: z
      .strictObject({
        initial: DurationMs.prefault("1s"),
        maximum: DurationMs.optional(),
        multiplier: RetryPolicy.shape.multiplier.default(2),
      })
      .prefault({}),
  })
  .transform(
    ({ maxAttempts, backoff }): RetryPolicy => ({
      maxAttempts,
      initialMs: backoff.initial,
      maximumMs: backoff.maximum,
      multiplier: backoff.multiplier,
    }),
  );

const TIMEOUT_RANGE = `must be between 1ms and ${formatDuration(ATTEMPT_MAX_TIMEOUT_MS)}`;

export const BoundaryOptions = z.strictObject({
  // This is how the evaluator reports a function.
  run: z.literal("[function]", "must be a function"),
  retry: Retry.prefault({}),
  timeout: DurationMs.pipe(z.number().min(1, TIMEOUT_RANGE).max(ATTEMPT_MAX_TIMEOUT_MS, TIMEOUT_RANGE)).default(
    ATTEMPT_DEFAULT_TIMEOUT_MS,
  ),
});

const TRIGGER_KINDS = TriggerBinding.options.map(({ shape }) => shape.kind.value);

const Trigger = z
  .looseObject({
    kind: z.enum(TRIGGER_KINDS, {
      error: ({ input }) => `${JSON.stringify(input)} is no kind of trigger. Use ${TRIGGER_KINDS.join(" or ")}`,
    }),
  })
  .pipe(TriggerBinding as z.ZodType<TriggerBinding, { kind: TriggerBinding["kind"] }>);

const NOT_A_STEP = "must be made by defineBoundary";

const Step = z.object(
  { kind: z.literal("boundary", NOT_A_STEP), options: z.unknown(), origin: z.string(NOT_A_STEP) },
  NOT_A_STEP,
);

export const WorkflowOptions = z.strictObject(
  {
    steps: z.array(Step, "must be a list of steps").min(1, "must hold at least one step"),
    triggers: z.array(Trigger).default([]),
    controls: z.strictObject({ cancel: z.boolean().optional() }).optional(),
  },
  {
    error: ({ code }) => (code === "invalid_type" ? "the callback must return an object with steps" : undefined),
  },
);

export const SecretsOptions = z.record(
  SecretName,
  z.strictObject({
    label: z.string().optional(),
    description: z.string().optional(),
    required: z.boolean().optional(),
    default: z.string().optional(),
  }),
);

export function describeIssue(issue: z.core.$ZodIssue): string {
  const at = (...rest: string[]): string => z.core.toDotPath([...issue.path, ...rest]);
  if (issue.code === "unrecognized_keys") {
    return `there is no option ${issue.keys.map((key) => at(key)).join(" or ")}. Check the spelling, or remove it.`;
  }
  const message = issue.code === "invalid_key" ? (issue.issues[0]?.message ?? issue.message) : issue.message;
  if (issue.path.length === 0) return `${message}.`;
  return `${at()}${message.startsWith("must ") ? "" : ":"} ${message}.`;
}
