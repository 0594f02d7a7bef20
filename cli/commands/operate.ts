// Pausing, resuming, canceling, moving and retrying: one run by its id, or many by a filter.
import { refuse } from "../../core/errors.ts";
import type { BulkAction, BulkOutcome } from "../../core/operations/operating.ts";
import type { RunFilter, RunView } from "../../core/operations/runs.ts";
import { paginate } from "../../sdk/client/index.ts";
import { notice, print, show } from "../output.ts";
import { type OpenProject, openProject, type SharedOptions } from "../projects.ts";
import { filterOf } from "./runs.ts";

export interface OperateOptions extends SharedOptions, RunFilter {
  all?: boolean;
  reason?: string;
  live?: boolean;
  force?: boolean;
  failedItems?: boolean;
}

export async function operate(action: BulkAction, runId: string | undefined, options: OperateOptions): Promise<void> {
  const filter = filterOf(options);
  const given = Object.values(filter).filter((value) => value !== undefined).length;
  if ((runId !== undefined) === (given > 0 || options.all === true)) {
    refuse("invalid_request", `Say which runs to ${action}: either one id, or filters such as --workflow, or --all.`);
  }
  const project = await openProject(options);
  if (runId !== undefined) {
    const run = await operateOnOne(project, action, runId, options);
    return show(options, run, describeOne(action, runId, run));
  }
  const { workflow: workflowName, correlationKey } = filter;
  if (action !== "cancel" || given > 2 || workflowName === undefined || correlationKey === undefined) {
    return operateOnMany(project, action, filter, options);
  }
  // In one commit, so that no run in the key's queue gets its turn on the way.
  const { client, projectId } = project;
  const { run } = await client.runs.cancelByKey({ projectId, workflowName, correlationKey, reason: options.reason });
  show(options, { run }, run ? describeOne(action, run.id, run) : `No live run of ${workflowName} has that key.`);
}

function retryOptionsOf({ live, failedItems }: OperateOptions): { deployment: "live" | "own"; failedItems?: boolean } {
  return { deployment: live ? "live" : "own", failedItems };
}

function operateOnOne(
  { client, projectId }: OpenProject,
  action: BulkAction,
  runId: string,
  options: OperateOptions,
): Promise<RunView> {
  const { reason } = options;
  if (action === "retry") return client.runs.retry({ projectId, runId, ...retryOptionsOf(options) });
  if (action === "cancel") return client.runs.cancel({ projectId, runId, reason });
  if (action === "move") return client.runs.move({ projectId, runId, force: options.force });
  return client.runs[action]({ projectId, runId });
}

function describeOne(action: BulkAction, runId: string, { id, status, commitSha }: RunView): string {
  if (action === "retry") return `Run ${runId} is retried as ${id}, which is ${status}.`;
  if (action === "move") return `Run ${id} is on ${commitSha.slice(0, 7)}, and ${status}.`;
  const wasTooLate = status === "completed" || status === "failed";
  return `Run ${id} ${wasTooLate ? "had already" : "is"} ${status}.`;
}

async function operateOnMany(
  { client, projectId }: OpenProject,
  action: BulkAction,
  filter: RunFilter,
  options: OperateOptions,
): Promise<void> {
  const { all, reason } = options;
  const request = { projectId, action, filter, all, reason, force: options.force, ...retryOptionsOf(options) };
  const counts = { done: 0, refused: 0 };
  for await (const outcome of paginate(client.bulk.apply, request)) {
    counts[outcome.error ? "refused" : "done"]++;
    print(options.json ? JSON.stringify(outcome) : `${outcome.runId}  ${describeOutcome(outcome)}`);
  }
  if (!options.json) notice(`${counts.done} done, ${counts.refused} refused.`);
  if (counts.refused > 0) process.exitCode = 1;
}

function describeOutcome({ status, retryRunId, error }: BulkOutcome): string {
  if (error) return `refused: ${error.message}`;
  return retryRunId ? `retried as ${retryRunId}` : status;
}
