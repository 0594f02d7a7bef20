// What the builder's generated code calls. It lives in the SDK because only the bundle's own copy of the SDK
// can tell its workflows and secrets.

import { BUNDLE_INTERFACE_VERSION, type Bundle, type CallLabel } from "../../core/bundle.ts";
import { batchStepDeclarations } from "./batch-step.ts";
import { findHost } from "./host.ts";
import { secretDeclarations } from "./secrets.ts";
import { TriggerDefinition } from "./trigger-kinds.ts";
import { WorkflowDefinition } from "./workflow.ts";

/** Each workflow file's path from the project's root, with its exports. */
type Modules = [file: string, exports: Record<string, unknown>][];

export interface Definitions {
  workflows: { name: string; exportedFrom: string; options: unknown; origin: Error }[];
  triggerKinds: { exportName: string; file: string; options: unknown; origin: Error }[];
  secrets: typeof secretDeclarations;
  batchSteps: typeof batchStepDeclarations;
}

function listTriggerKinds(modules: Modules): Definitions["triggerKinds"] {
  const kinds = new Map<TriggerDefinition, Definitions["triggerKinds"][number]>();
  for (const [file, exports] of modules) {
    for (const [exportName, value] of Object.entries(exports)) {
      if (value instanceof TriggerDefinition)
        kinds.set(value, { exportName, file, options: value.options, origin: value.origin });
    }
  }
  return [...kinds.values()];
}

/** A workflow that several files export under one name is listed once. */
export function listDefinitions(modules: Modules, triggerModules: Modules): Definitions {
  const seen = new Map<WorkflowDefinition, string[]>();
  const workflows: Definitions["workflows"] = [];
  for (const [exportedFrom, exports] of modules) {
    for (const [name, value] of Object.entries(exports)) {
      if (!(value instanceof WorkflowDefinition)) continue;
      const names = seen.get(value) ?? [];
      if (names.includes(name)) continue;
      seen.set(value, [...names, name]);
      workflows.push({ name, exportedFrom, options: value.options, origin: value.origin });
    }
  }
  return {
    workflows,
    triggerKinds: listTriggerKinds(triggerModules),
    secrets: secretDeclarations,
    batchSteps: batchStepDeclarations,
  };
}

export function createBundle({ workflows }: Definitions): Bundle {
  return {
    interfaceVersion: BUNDLE_INTERFACE_VERSION,
    // The builder refuses a bundle whose options have another shape.
    workflows: Object.fromEntries(workflows.map(({ name, options }) => [name, options as Bundle["workflows"][string]])),
  };
}

export function traceCall(
  label: CallLabel,
  args: unknown[],
  body: (...args: unknown[]) => Promise<unknown>,
): Promise<unknown> {
  const host = findHost();
  return host ? host.traceCall(label, args, () => body(...args)) : body(...args);
}
