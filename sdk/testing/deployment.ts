// The builder's part, for workflows that are already loaded: it checks their options, and gives a plan and a bundle.
import type { z } from "zod";
import { BUNDLE_INTERFACE_VERSION, type Bundle } from "../../core/bundle.ts";
import type { DeploymentPlan, WorkflowPlan } from "../../core/engine/run.ts";
import { WorkflowName } from "../../core/names.ts";
import { STEP_OPTIONS } from "../../core/options/steps.ts";
import { describeIssue, TRIGGER_KINDS, WorkflowOptions } from "../../core/options/workflow.ts";

export interface Deployment {
  plan: DeploymentPlan;
  bundle: Bundle;
}

function parse<Value>(schema: z.ZodType<Value>, value: unknown, subject: string): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new TypeError(result.error.issues.map((issue) => `${subject}: ${describeIssue(issue)}`).join("\n"));
}

/** Only a deploy knows the project's kinds of trigger and the operator's, and a test fires none. */
function withBuiltInKinds(options: unknown): unknown {
  if (typeof options !== "object" || options === null) return options;
  const isKnown = (entry: { kind?: string; trigger?: { kind?: string } } | null): boolean => {
    const kind = entry?.trigger?.kind ?? entry?.kind;
    return kind === undefined || TRIGGER_KINDS.includes(kind);
  };
  const holdsBindings = (key: string): boolean => ["triggers", "cancelOn", "signalOn"].includes(key);
  return Object.fromEntries(
    Object.entries(options).map(([key, value]) => [
      key,
      holdsBindings(key) && Array.isArray(value) ? value.filter(isKnown) : value,
    ]),
  );
}

function planOfOptions(name: string, options: unknown): WorkflowPlan {
  parse(WorkflowName, name, `The name "${name}"`);
  if (options === undefined) throw new TypeError(`workflows.${name} is not what defineWorkflow returned.`);
  const { concurrency, debounce, hasOnFailure, steps } = parse(
    WorkflowOptions,
    withBuiltInKinds(options),
    `Workflow ${name}`,
  );
  const stepPlans = steps.map(({ kind, options }, index) => {
    const { retry, timeoutMs } = parse(STEP_OPTIONS[kind], options, `Step ${index + 1} of ${name}`);
    // Fingerprints tell deployments apart, and a test has one.
    return { kind, fingerprint: "", retry, timeoutMs };
  });
  return { name, concurrency, debounce, hasOnFailure, steps: stepPlans };
}

/** By shape, since `foldwork/workflow` is another file, with its own classes. */
export function deploy(workflows: Record<string, unknown>): Deployment {
  const entries = Object.entries(workflows).map(([name, workflow]) => [name, Object(workflow).options] as const);
  return {
    plan: { id: "test", commitSha: "test", workflows: entries.map(([name, options]) => planOfOptions(name, options)) },
    bundle: { interfaceVersion: BUNDLE_INTERFACE_VERSION, workflows: Object.fromEntries(entries) },
  };
}
