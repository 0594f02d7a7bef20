import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { ItemView, RunFilter } from "../../core/operations/runs.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { formatElapsed, formatInLine, formatRun } from "../runs.ts";

export function filterOf({ workflow, status, correlationKey, since, until, error }: RunFilter): RunFilter {
  return { workflow, status, correlationKey, since, until, error };
}

export async function first<Item>(count: number, list: (pageSize: number) => AsyncIterable<Item>): Promise<Item[]> {
  const items: Item[] = [];
  for await (const item of list(Math.min(count, PAGE_MAX_ITEMS))) if (items.push(item) === count) break;
  return items;
}

export async function listRuns(options: SharedOptions & RunFilter & { limit: number }): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await first(options.limit, (limit) =>
    paginate(client.runs.list, { projectId, ...filterOf(options), limit }),
  );
  const rows = items.map((run) => [
    run.id,
    run.workflowName,
    run.status,
    run.isDraft ? "draft" : run.source,
    run.createdAt,
    formatElapsed(run),
    formatInLine(run.correlationKey ?? ""),
  ]);
  show(
    options,
    { items },
    formatTable(["RUN", "WORKFLOW", "STATUS", "SOURCE", "STARTED", "TOOK", "KEY"], rows, "No runs."),
  );
}

export async function getRun(runId: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const run = await client.runs.get({ projectId, runId });
  show(options, run, formatRun(run));
}

export interface ListItemsOptions extends SharedOptions {
  status?: ItemView["status"];
  /** From 1, as the command line shows steps. */
  step?: number;
  limit: number;
}

export async function listItems(runId: string, options: ListItemsOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const request = { projectId, runId, status: options.status, step: options.step && options.step - 1 };
  const items = await first(options.limit, (limit) => paginate(client.runs.items, { ...request, limit }));
  const rows = items.map(({ key, status, attempt, error, reason, resultText, result }) => [
    formatInLine(key),
    status,
    String(attempt),
    formatInLine(error?.message ?? reason ?? resultText ?? JSON.stringify(result) ?? ""),
  ]);
  show(options, { items }, formatTable(["KEY", "STATUS", "ATTEMPT", "OUTCOME"], rows, "No items."));
}
