// The operator's kinds are zod, which only the Worker has, and may have changed since a commit was last built.
import type { Manifest, WorkflowManifest } from "../../core/manifest.ts";
import { describeIssue } from "../../core/options/workflow.ts";
import { fillHoles } from "../../core/triggers/holes.ts";
import { installedKinds } from "../../core/triggers/kinds.ts";
import { refuseBuild } from "./build.ts";

function flawsOf({ triggers, inputSchema }: WorkflowManifest): string[] {
  return triggers.flatMap(({ kind: base, config, reach }) => {
    if (base !== "operator") return [];
    const kind = installedKinds().get(config.name);
    if (!kind) return `this server has no kind of trigger "${config.name}".`;
    const issues = kind.config.safeParse(config.options).error?.issues ?? [];
    // An event that cancels or signals is not the first step's input.
    const untyped = reach ? [] : fillHoles(kind.described.payloadSchema, inputSchema).filter(({ schema }) => !schema);
    return [
      ...issues.map((issue) => `in its ${kind.name} trigger, ${describeIssue(issue)}`),
      ...untyped.map(
        ({ name, place }) =>
          `the ${kind.name} trigger leaves ${name} for the workflow to type. Give ${place} a type in its first step, other than any or unknown.`,
      ),
    ];
  });
}

export function checkOperatorBindings({ workflows }: Manifest): void {
  const problems = workflows.flatMap((workflow) => {
    const { name, file, line } = workflow;
    return flawsOf(workflow).map((flaw) => ({ file, line, message: `Workflow ${name}: ${flaw}` }));
  });
  if (problems.length > 0) refuseBuild(problems);
}
