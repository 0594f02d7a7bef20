// What an author may write in a definition, and what the manifest makes of it.

import { z } from "zod";
import { Declaration } from "../access/role.ts";
import { type Binding, ConflictPolicy, nameOfTrigger, TriggerBinding } from "../manifest.ts";
import { SecretName } from "../names.ts";
import { Callback, Count, DurationMs, oneOf } from "./values.ts";

/** Those that an author can name without defining them. */
export const TRIGGER_KINDS: string[] = TriggerBinding.options
  .map(({ shape }) => shape.kind.value)
  .filter((kind) => kind !== "operator");

/** The builder has put base kinds in the place of all others. */
export const Trigger = TriggerBinding;

const NOT_A_STEP = "must be made by defineBoundary, defineBatch or defineFlow";

const Origin = z.preprocess((origin) => (origin instanceof Error ? origin.stack : origin), z.string(NOT_A_STEP));

const Step = z.object(
  { kind: z.enum(["boundary", "batch", "flow"], NOT_A_STEP), options: z.unknown(), origin: Origin },
  NOT_A_STEP,
);

const KEY_FORM = 'must be a dot path into the input, such as "customer.id", or a list of them';

function isKeyPath(path: unknown): boolean {
  return typeof path === "string" && !Callback.safeParse(path).success && !path.split(".").includes("");
}

const KeyPaths = z.preprocess(
  (key) => [key].flat(),
  z.custom<string[]>((paths) => Array.isArray(paths) && paths.length > 0 && paths.every(isKeyPath), KEY_FORM),
);

const Concurrency = z.strictObject({
  key: KeyPaths.optional(),
  onConflict: oneOf(ConflictPolicy.options).optional(),
  limit: Count.optional(),
});

const Debounce = z
  .strictObject({ key: KeyPaths.optional(), period: DurationMs, maxWait: DurationMs.optional() })
  .transform(({ key, period, maxWait }) => ({ key, periodMs: period, maxWaitMs: maxWait }));

const reaching = z.strictObject({ trigger: Trigger, key: KeyPaths });

function checkReaching({ trigger, key }: z.infer<typeof reaching>, context: z.RefinementCtx): void {
  const flaw = (path: string, message: string): void => context.addIssue({ code: "custom", path: [path], message });
  if (trigger.kind === "schedule") flaw("trigger", "must not be a schedule, whose input holds no run's key");
  if (trigger.kind === "tool" && trigger.config.readOnly)
    flaw("trigger", "must not be readOnly, since it acts on a run");
  if (trigger.kind !== "webhook") return;
  if (trigger.config.answer) flaw("trigger", "must have no answer, since it starts no run that could give one");
  if (!key.every((path) => /^payload\.(?:body|headers|query)\b/.test(path)))
    flaw("key", 'must be a path into the request, such as "payload.body.data.object.id"');
}

const CancelOn = reaching
  .superRefine(checkReaching)
  .transform(({ trigger, key }): Binding => ({ ...trigger, reach: { action: "cancel", key } }));

const SignalOn = reaching
  .extend({ signal: z.string().min(1).max(200).optional() })
  .superRefine(checkReaching)
  .transform(({ trigger, key, signal }): Binding => {
    const name = ["webhook", "tool", "operator"].includes(trigger.kind) ? nameOfTrigger(trigger, "") : "";
    return { ...trigger, reach: { action: "signal", key, signal: signal ?? (name || trigger.kind) } };
  });

export const WorkflowOptions = z
  .strictObject(
    {
      steps: z.array(Step, "must be a list of steps").min(1, "must hold at least one step"),
      triggers: z.array(Trigger).default([]),
      cancelOn: z.array(CancelOn).default([]),
      signalOn: z.array(SignalOn).default([]),
      concurrency: Concurrency.optional(),
      debounce: Debounce.optional(),
      onFailure: Callback.optional(),
      ...Declaration.shape,
      controls: z.strictObject({ cancel: z.boolean().optional() }).optional(),
    },
    {
      error: ({ code }) => (code === "invalid_type" ? "the callback must return an object with steps" : undefined),
    },
  )
  .transform(({ onFailure, triggers, cancelOn, signalOn, ...options }) => ({
    ...options,
    triggers: [...triggers, ...cancelOn, ...signalOn] as Binding[],
    hasOnFailure: onFailure !== undefined || undefined,
  }));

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
  if (issue.code === "invalid_type" && issue.expected === "object" && issue.message.startsWith("Invalid input")) {
    return `${at() || "its options"} must be an object.`;
  }
  const message = issue.code === "invalid_key" ? (issue.issues[0]?.message ?? issue.message) : issue.message;
  if (issue.path.length === 0) return `${message}.`;
  return `${at()}${message.startsWith("must ") ? "" : ":"} ${message}.`;
}
