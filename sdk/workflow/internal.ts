// What the builder's generated code calls. It lives in the SDK because only the bundle's own copy of the SDK
// can tell its workflows and secrets.
import { BUNDLE_INTERFACE_VERSION, type Bundle, type CallLabel } from "../../core/bundle.ts";
import { batchStepDeclarations } from "./batch-step.ts";
import { findHost } from "./host.ts";
import { secretDeclarations } from "./secrets.ts";
import { WorkflowDefinition } from "./workflow.ts";

/** Each workflow file's path from the project's root, with its exports. */
type Modules = [file: string, exports: Record<string, unknown>][];

export interface Definitions {
  workflows: { name: string; exportedFrom: string; options: unknown; origin: Error }[];
  secrets: typeof secretDeclarations;
  batchSteps: typeof batchStepDeclarations;
}

/** A workflow that several files export under one name is listed once. */
export function listDefinitions(modules: Modules): Definitions {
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
  return { workflows, secrets: secretDeclarations, batchSteps: batchStepDeclarations };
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
