// Checks the evaluated definitions, each alone and then together, and gives all of the manifest but the schemas.
import type { z } from "zod";
import { valueAtPath } from "../../core/json.ts";
import type { ProjectKind, SecretManifest, StepManifest, WorkflowManifest } from "../../core/manifest.ts";
import type { McpSettings } from "../../core/mcp.ts";
import { WorkflowName } from "../../core/names.ts";
import { BatchStepOptions, STEP_OPTIONS } from "../../core/options/steps.ts";
import { describeIssue, SecretsOptions, WorkflowOptions } from "../../core/options/workflow.ts";
import type { BuildProblem } from "../../core/protocol/build.ts";
import type { WebhookConfig } from "../../core/webhooks/config.ts";
import { differencesOf } from "../../core/webhooks/differences.ts";
import type { Definitions } from "./definitions.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { findToolConflicts } from "./mcp.ts";
import { failOn, type Place } from "./problems.ts";
import type { SourceLocator } from "./source-locator.ts";

export type WorkflowSettings = Omit<WorkflowManifest, "inputSchema" | "outputSchema"> & { exportedFrom: string };

export interface Settings {
  workflows: WorkflowSettings[];
  secrets: SecretManifest[];
  mcp?: McpSettings;
  triggerKinds?: ProjectKind[];
}

class SettingsReader {
  readonly problems: BuildProblem[] = [];
  readonly #locator: SourceLocator;

  constructor(locator: SourceLocator) {
    this.#locator = locator;
  }

  #parse<Value>(schema: z.ZodType<Value>, value: unknown, subject: string, place: Place = {}): Value | undefined {
    const { data, error } = schema.safeParse(value);
    for (const issue of error?.issues ?? []) {
      const message = `${subject}: ${describeIssue(issue)}`;
      this.problems.push({ ...(this.#placeOfTrigger(value, issue) ?? place), message });
    }
    return data;
  }

  #placeOfTrigger(options: unknown, { path: [option, index] }: z.core.$ZodIssue): Place | undefined {
    const origin = option === "triggers" && valueAtPath(options, `triggers.${String(index)}.origin`);
    const [caller] = typeof origin === "string" ? this.#locator.callers(origin) : [];
    return caller && { file: caller.file, line: caller.line };
  }

  workflow({ name, exportedFrom, options, origin }: Definitions["workflows"][number]): WorkflowSettings[] {
    const callers = this.#locator.callers(origin);
    const { file, line } = callers.at(-1) ?? { file: exportedFrom, line: 1 };
    if (name === "default") {
      const message = "A workflow takes its name from its export, so it cannot be a default export.";
      this.problems.push({ file, line, message: `${message} Write: export const myWorkflow = defineWorkflow(…)` });
      return [];
    }
    this.#parse(WorkflowName, name, `The name "${name}"`, { file, line });
    const parsed = this.#parse(WorkflowOptions, options, `Workflow ${name}`, { file, line });
    if (!parsed) return [];
    const steps = parsed.steps.flatMap(({ kind, options, origin }, index): StepManifest[] => {
      const stepCallers = this.#locator.callers(origin);
      const place = stepCallers.at(-1) ?? { file, line };
      const step = this.#parse(STEP_OPTIONS[kind], options, `Step ${index + 1} of ${name}`, place);
      if (!step) return [];
      const { code, ...limits } = step;
      return [
        { kind, ...this.#locator.labels(stepCallers), fingerprint: fingerprintOf(code, this.#locator), ...limits },
      ];
    });
    return [{ name, ...this.#locator.labels(callers), file, line, ...parsed, steps, exportedFrom }];
  }

  batchStep({ options, origin }: Definitions["batchSteps"][number]): void {
    this.#parse(BatchStepOptions, options, "defineBatchStep", this.#locator.callers(origin)[0]);
  }

  /** Several files may declare one secret. It is required if any of them requires it. */
  secrets(declarations: Definitions["secrets"]): SecretManifest[] {
    const secrets = new Map<string, SecretManifest>();
    for (const { options, origin } of declarations) {
      const parsed = this.#parse(SecretsOptions, options, "defineSecrets", this.#locator.callers(origin)[0]);
      for (const [name, secret] of Object.entries(parsed ?? {})) {
        const earlier = secrets.get(name);
        secrets.set(name, {
          name,
          label: earlier?.label ?? secret.label,
          description: earlier?.description ?? secret.description,
          required: earlier?.required || (secret.required !== false && secret.default === undefined),
        });
      }
    }
    return [...secrets.values()];
  }
}

function findConflicts(workflows: WorkflowSettings[]): BuildProblem[] {
  const problems: BuildProblem[] = [];
  const names = new Map<string, string>();
  const webhooks = new Map<string, { config: WebhookConfig; owner: string }>();
  for (const { name, file, line, triggers } of workflows) {
    const report = (message: string): unknown => problems.push({ file, line, message });
    const owner = `${name} (${file}:${line})`;
    if (names.has(name)) report(`Two workflows have the same name: this one and ${names.get(name)}. Rename one.`);
    names.set(name, owner);

    for (const { kind, config } of triggers) {
      if (kind === "run.failed" && config.workflow === name)
        report(`${name} waits for its own failure, which never starts it. Use onFailure for that.`);
      if (kind === "run.failed" && config.workflow && !workflows.some((other) => other.name === config.workflow))
        report(`${name} waits for a failure of "${config.workflow}", and there is no such workflow.`);
      if (kind !== "webhook") continue;
      const first = webhooks.get(config.name) ?? { config, owner };
      webhooks.set(config.name, first);
      const differences = differencesOf(config, first.config);
      if (differences.length === 0) continue;
      report(
        `${name} shares the webhook "${config.name}" with ${first.owner}, but differs in ${differences.join(" and ")}. ` +
          "Make them the same, or give each webhook its own name.",
      );
    }
  }
  return problems;
}

export function readSettings(definitions: Definitions, locator: SourceLocator): Settings {
  const reader = new SettingsReader(locator);
  const workflows = definitions.workflows.flatMap((definition) => reader.workflow(definition));
  const secrets = reader.secrets(definitions.secrets);
  for (const declaration of definitions.batchSteps) reader.batchStep(declaration);
  failOn([...reader.problems, ...findConflicts(workflows), ...findToolConflicts(workflows)]);
  return { workflows, secrets };
}
