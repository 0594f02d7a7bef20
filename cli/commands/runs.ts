import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { RunStatus, RunView } from "../../core/operations/runs.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { formatElapsed, formatRun } from "../runs.ts";

export interface ListRunsOptions extends SharedOptions {
  workflow?: string;
  status?: RunStatus;
  limit: number;
}

export async function listRuns(options: ListRunsOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { workflow, status } = options;
  const limit = Math.min(options.limit, PAGE_MAX_ITEMS);
  const items: RunView[] = [];
  for await (const run of paginate(client.runs.list, { projectId, workflow, status, limit })) {
    if (items.push(run) === options.limit) break;
  }
  const rows = items.map((run) => [
    run.id,
    run.workflowName,
    run.status,
    run.source,
    run.createdAt,
    formatElapsed(run),
  ]);
  show(options, { items }, formatTable(["RUN", "WORKFLOW", "STATUS", "SOURCE", "STARTED", "TOOK"], rows, "No runs."));
}

export async function getRun(runId: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const run = await client.runs.get({ projectId, runId });
  show(options, run, formatRun(run));
}

export async function cancelRun(runId: string, options: SharedOptions & { reason?: string }): Promise<void> {
  const { client, projectId } = await openProject(options);
  const run = await client.runs.cancel({ projectId, runId, reason: options.reason });
  const wasTooLate = run.status === "completed" || run.status === "failed";
  show(options, run, `Run ${run.id} ${wasTooLate ? "had already" : "is"} ${run.status}.`);
}
