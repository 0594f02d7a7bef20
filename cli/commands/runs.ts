import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { RunTally, StatsPeriod } from "../../core/operations/run-stats.ts";
import type { ItemView, RunFilter } from "../../core/operations/runs.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatTable, notice, show } from "../output.ts";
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

export async function showStats(options: SharedOptions & RunFilter & { period: StatsPeriod }): Promise<void> {
  const { client, projectId } = await openProject(options);
  const stats = await client.runStats.get({ projectId, ...filterOf(options), period: options.period });
  const rowOf = (label: string, { count, failed, p50Ms, p95Ms }: RunTally): string[] =>
    [label, count, failed, p50Ms ?? "", p95Ms ?? ""].map(String);
  const rows = stats.intervals.filter(({ count }) => count > 0).map((interval) => rowOf(interval.at, interval));
  if (rows.length > 0) rows.push(rowOf("In all", stats.total));
  show(options, stats, formatTable(["FROM", "RUNS", "FAILED", "P50 MS", "P95 MS"], rows, "No runs."));
  if (stats.countedSince) notice(`warning: Only the newest runs are counted, back to ${stats.countedSince}.`);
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
