import type { Caller } from "../../core/caller.ts";
import type { Run } from "../../core/engine/run.ts";
import type { StartRequest } from "../../core/engine/shard.ts";
import { invariant, refuse, unwrap } from "../../core/errors.ts";
import { SLOT_COUNT, sha256Hex, slotOfKey } from "../../core/ids.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { RunView } from "../../core/operations/runs.ts";
import type { Target } from "../../core/routing.ts";
import type { Started } from "../../durable-objects/runs/runs.ts";
import { type ProjectHandle, refuseStale } from "../projects/project-handle.ts";
import { inputText, misfitOf } from "./check-input.ts";
import { runFromHistory } from "./history.ts";
import { dropInputs, storeInput } from "./values.ts";
import { viewOfRun } from "./view.ts";

interface StartOptions {
  source: Run["source"];
  caller: Caller;
  correlationKey?: string;
  onConflict?: StartRequest["onConflict"];
  receipt?: StartRequest["receipt"];
  waitMs?: number;
}

/** Starts a run of each target, all in one commit. Call it inside `withRouting`. */
export async function startRuns(
  project: ProjectHandle,
  targets: Target[],
  text: string,
  { source, caller, correlationKey, onConflict = "ignore", receipt, waitMs }: StartOptions,
): Promise<Started> {
  const slotKey =
    correlationKey === undefined ? receipt?.key : JSON.stringify([targets[0]?.workflow.name, correlationKey]);
  const slot = slotKey === undefined ? Math.floor(Math.random() * SLOT_COUNT) : slotOfKey(slotKey);
  const runs: StartRequest["runs"] = [];
  for (const { deploymentId, workflow } of targets) {
    const input = await storeInput(project, text);
    runs.push({ workflowName: workflow.name, deploymentId, source, caller, correlationKey, input });
  }
  const reply = await project
    .shardOfSlot(slot)
    .start({ slot, runs, onConflict, receipt }, project.routing.version, waitMs);
  if (reply.refusal || reply.value === "stale" || !reply.value.areNew) {
    await dropInputs(
      project,
      runs.map(({ input }) => input),
    );
  }
  const started = unwrap(reply);
  return started === "stale" ? refuseStale() : started;
}

/** A start by a caller who gets the run back. */
export async function startRun(
  project: ProjectHandle,
  target: Target,
  input: unknown,
  options: Omit<StartOptions, "receipt"> & { idempotencyKey?: string; waitMs: number },
): Promise<RunView> {
  const text = inputText(input, VALUE_MAX_BYTES);
  const misfit = misfitOf(target.workflow, input ?? null);
  if (misfit) refuse("invalid_input", misfit);
  const receipt =
    options.idempotencyKey === undefined
      ? undefined
      : { key: JSON.stringify(["start", target.workflow.name, options.idempotencyKey]), digest: digestOf(input) };
  const { runIds, run } = await startRuns(project, [target], text, { ...options, receipt });
  const found = run ?? (await runFromHistory(project, runIds[0] ?? ""));
  invariant(found, `${runIds[0]} has a receipt, but is neither in its shard nor in history`);
  return viewOfRun(project, found);
}

/** A sender that builds its request again may order the keys differently. */
function digestOf(input: unknown): string {
  const sortKeys = (_key: string, value: unknown): unknown =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return sha256Hex(JSON.stringify(input ?? null, sortKeys));
}
