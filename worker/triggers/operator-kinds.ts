import type { Run } from "../../core/engine/run.ts";
import { refuse } from "../../core/errors.ts";
import { digestOf, inputText } from "../../core/input-text.ts";
import { describeIssues } from "../../core/issues.ts";
import { KEY_MAX_CHARACTERS, VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { TriggerBinding } from "../../core/manifest.ts";
import type { FiredRun } from "../../core/operations/trigger-kinds.ts";
import type { Routing } from "../../core/routing.ts";
import { fillHoles } from "../../core/triggers/holes.ts";
import { type InstalledKind, installedKinds } from "../../core/triggers/kinds.ts";
import type { Handlers } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { orFromHistory, shardOfRun } from "../runs/find.ts";
import { viewOfRun } from "../runs/view.ts";
import { type Fired, fire } from "./fire.ts";

const isTo = ({ kind, config }: TriggerBinding, name: string): boolean => kind === "operator" && config.name === name;

function kindNamed(name: string): InstalledKind {
  const known = [...installedKinds().keys()].join(", ") || "none";
  return (
    installedKinds().get(name) ??
    refuse("not_found", `This server's operator has defined no kind of trigger "${name}". There are: ${known}.`)
  );
}

/** A misspelt or disabled workflow must not look like an event that its `where` left out. */
function unboundOf({ enablements }: Routing, name: string, workflowNames: string[] = []): Fired["skipped"] {
  const bound = enablements.filter(({ workflow }) => workflow.triggers.some((binding) => isTo(binding, name)));
  const boundNames = new Set(bound.map(({ workflow }) => workflow.name));
  return Array.from(new Set(workflowNames).difference(boundNames), (workflowName) => ({
    workflowName,
    code: "not_found",
    message: `No enabled workflow of that name is bound to ${name}.`,
  }));
}

async function outcomeOf(project: ProjectHandle, kind: InstalledKind, run: Run): Promise<FiredRun> {
  const { id, workflowName, status, result, error } = await viewOfRun(project, run);
  const fired = { id, workflowName, status };
  if (status !== "completed") return { ...fired, error: error ?? undefined };
  const parsed = await kind.output?.safeParseAsync(result);
  if (!parsed?.error) return { ...fired, output: parsed ? parsed.data : result };
  const message = `The result does not fit the output of ${kind.name}. ${describeIssues(parsed.error.issues, "output")}.`;
  return { ...fired, error: { name: "InvalidOutput", message } };
}

export const triggerKindHandlers: Handlers<"triggerKinds"> = {
  get: async (_, { project }) => {
    const { enablements, triggerKinds = [] } = await project.freshRouting();
    const workflows = enablements.flatMap(({ member, workflow }) => (member ? [] : workflow));
    const operator = Array.from(installedKinds().values(), ({ name, config: type, described }) => ({
      ...described,
      bindings: workflows.flatMap(({ name: workflowName, triggers, inputSchema }) =>
        triggers.flatMap(({ kind, config, reach }) => {
          if (kind !== "operator" || config.name !== name || reach) return [];
          const filled = fillHoles(described.payloadSchema, inputSchema);
          const holes = Object.fromEntries(filled.map(({ name, schema = {} }) => [name, schema]));
          return { workflowName, config: type.safeParse(config.options).data ?? config.options, holes };
        }),
      ),
    }));
    return { operator, project: triggerKinds };
  },

  fire: async ({ name, payload, idempotencyKey, workflows, waitMs }, { env, project, principal }) => {
    // Or a workflow that is bound to the kind could start itself for ever.
    if (principal.run) refuse("forbidden", "Only a member or a token can fire a trigger, and not a workflow's code.");
    if (waitMs > 0 && !principal.access.permissions.has("runs:read"))
      refuse("forbidden", "waitMs gives the runs' output, which needs the permission runs:read.");
    const kind = kindNamed(name);
    // Bounds its size and depth before the operator's schema walks it.
    inputText(payload, VALUE_MAX_BYTES);
    const parsed = await kind.payload.safeParseAsync(payload);
    if (parsed.error)
      refuse("invalid_input", `The payload does not fit ${name}. ${describeIssues(parsed.error.issues, "payload")}.`);
    const correlationKey = kind.correlationKey?.(parsed.data) || undefined;
    if (correlationKey !== undefined && correlationKey.length > KEY_MAX_CHARACTERS)
      refuse("invalid_input", `The payload's correlation key is over ${KEY_MAX_CHARACTERS} characters.`);

    await project.freshRouting();
    const { started, skipped } = await fire(env, project, {
      kind: "operator",
      id: JSON.stringify([name, idempotencyKey ?? crypto.randomUUID()]),
      input: JSON.parse(inputText(parsed.data, VALUE_MAX_BYTES)),
      digest: digestOf(payload),
      correlationKey,
      callerId: name,
      // Who may read every run would see the payload anyway.
      permission: "runs:read",
      matches: (binding, workflowName) => isTo(binding, name) && (workflows?.includes(workflowName) ?? true),
    });
    const reused = skipped.find(({ code }) => code === "key_reused");
    if (reused) refuse("key_reused", reused.message);
    skipped.push(...unboundOf(project.routing, name, workflows));
    if (waitMs === 0) return { runs: started, skipped };
    const runs = started.map(async ({ id }) =>
      outcomeOf(project, kind, await orFromHistory(project, id, await shardOfRun(project, id).untilAtRest(id, waitMs))),
    );
    return { runs: await Promise.all(runs), skipped };
  },
};
