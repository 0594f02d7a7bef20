// A tool under `cancelOn` or `signalOn` starts nothing: its arguments name a live run by its key.
import { verdictOf } from "../../core/engine/deliveries.ts";
import { refuse } from "../../core/errors.ts";
import { inputText } from "../../core/input-text.ts";
import { SIGNAL_MAX_BYTES } from "../../core/limits.ts";
import type { JsonSchema } from "../../core/manifest.ts";
import type { RunView } from "../../core/operations/runs.ts";
import type { ToolRoute } from "../../core/routing.ts";
import { onlyRunsOf, type Principal } from "../access/principal.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { findRun } from "../runs/find.ts";
import { viewOfRun } from "../runs/view.ts";
import { sendEvent } from "../triggers/parts.ts";

/** Asks for text at each of the paths, and allows whatever else a signal may carry. */
export function schemaOfPaths(paths: string[][]): JsonSchema {
  const fields = Map.groupBy(paths, ([field]) => field);
  if (fields.has(undefined)) return { type: "string" };
  const properties = Array.from(fields, ([field, within]) => [
    field,
    schemaOfPaths(within.map((path) => path.slice(1))),
  ]);
  return { type: "object", properties: Object.fromEntries(properties), required: [...fields.keys()] };
}

/** Gives the run that it reached. Call it inside `withRouting`. */
export async function reachRun(
  project: ProjectHandle,
  principal: Principal,
  { target, reach, ...config }: ToolRoute,
  input: unknown,
  idempotencyKey: string | undefined,
): Promise<RunView> {
  const id = crypto.randomUUID();
  const { results } = await sendEvent(project, [{ target, binding: { kind: "tool", config, reach } }], {
    id,
    source: "tool",
    caller: principal.caller,
    onlyCallerId: onlyRunsOf(principal, "runs:write"),
    input,
    text: inputText(input, SIGNAL_MAX_BYTES),
    identity: idempotencyKey
      ? ["tool", target.workflow.name, config.name, principal.caller.id, idempotencyKey]
      : undefined,
  });
  const { refusal, actions } = verdictOf(id, results);
  if (refusal) refuse(refusal.code, refusal.message);
  const [{ runId, reason } = {}] = actions;
  return viewOfRun(
    project,
    await findRun(project, runId ?? refuse("wrong_state", `The call changed nothing. ${reason}`)),
  );
}
