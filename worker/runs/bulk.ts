// One operation on many runs, a page at a time and oldest first, so that a parent is canceled before its children
// could fail it. The first page fixes the newest run to be reached, which leaves out those that the operation starts.
import type { Caller } from "../../core/caller.ts";
import type { Run } from "../../core/engine/run.ts";
import { refuse } from "../../core/errors.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { Operations, ParsedInputOf } from "../../core/operations/index.ts";
import type { BulkOutcome } from "../../core/operations/operating.ts";
import { errorBodyOf } from "../http/route.ts";
import { type Handlers, refuseCursor } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { cancelRun, moveRun, pauseRun, resumeRun, retryRun } from "./operations.ts";
import { flushAllHistory, listRuns, type RunSearch } from "./search.ts";

/** Enough for a shard to commit many together. A retry holds its run's values in memory, so fewer go at once. */
const AT_ONCE_COUNT = 25;
const RETRIES_AT_ONCE_COUNT = 4;

/** Beyond its own page. A longer queue is for a cancel by key, which takes it in one commit. */
const QUEUED_MAX_COUNT = 1000;

const CURSOR = /^(run_[0-9a-f]{26,27})\.(run_[0-9a-f]{26,27})$/;

type Request = ParsedInputOf<Operations["bulk"]["apply"]>;

/** With no status in the filter and no ids, only the runs that the action is for. */
function searchOf({ action, filter, runIds, failedItems }: Request): RunSearch {
  if (filter.status || runIds) return { ...filter, runIds };
  if (action === "resume") return { ...filter, status: "paused" };
  if (action !== "retry") return { ...filter, only: "live" };
  return failedItems ? { ...filter, only: "with_failed_items" } : { ...filter, status: "failed" };
}

async function actOn(project: ProjectHandle, run: Run, request: Request, by: Caller): Promise<BulkOutcome> {
  const { id: runId, status } = run;
  const { action, reason, deployment, failedItems } = request;
  try {
    if (action === "cancel") return { runId, status: (await cancelRun(project, runId, reason)).status };
    if (action === "retry") {
      const { runIds } = await retryRun(project, runId, { deployment, failedItems, waitMs: 0 });
      return { runId, status, retryRunId: runIds[0] };
    }
    const act = { pause: pauseRun, resume: resumeRun, move: moveRun }[action];
    return { runId, status: (await act(project, runId, by, request.force)).status };
  } catch (error) {
    const { code, message } = errorBodyOf(error);
    return { runId, status, error: { code, message } };
  }
}

/** Queued runs come first, or a cancel of the run before them would let them start. */
function turnOf({ isQueued, parent }: Run): number {
  return isQueued ? -1 : (parent?.depth ?? 0);
}

async function actOnAll(project: ProjectHandle, runs: Run[], request: Request, by: Caller): Promise<BulkOutcome[]> {
  const atOnce = request.action === "retry" ? RETRIES_AT_ONCE_COUNT : AT_ONCE_COUNT;
  const outcomes: BulkOutcome[] = [];
  for (const [, group] of [...Map.groupBy(runs, turnOf)].sort(([a], [b]) => a - b)) {
    while (group.length > 0) {
      outcomes.push(...(await Promise.all(group.splice(0, atOnce).map((run) => actOn(project, run, request, by)))));
    }
  }
  return outcomes.sort((a, b) => (a.runId < b.runId ? -1 : 1));
}

/** Runs of later pages that would start, on their way to being canceled, once this page's are gone. */
async function queuedBehind(project: ProjectHandle, page: Run[], search: RunSearch): Promise<Run[]> {
  const queued: Run[] = [];
  const afterId = page.at(-1)?.id;
  for (const { workflowName: workflow, correlationKey, isQueued } of page) {
    if (correlationKey === undefined || isQueued) continue;
    const behind = { ...search, workflow, correlationKey, afterId, isOldestFirst: true };
    queued.push(...(await listRuns(project, behind, Math.max(0, QUEUED_MAX_COUNT - queued.length))));
  }
  return queued;
}

export const bulkHandlers: Handlers<"bulk"> = {
  apply: async (request, { project, principal }) => {
    const { action, filter, runIds, all, limit, cursor } = request;
    if (Object.keys(filter).length === 0 && !runIds && !all) {
      refuse("invalid_request", `The filter is empty. To ${action} every run of the project, pass all: true.`);
    }
    const [, afterId, lastId] = cursor ? (CURSOR.exec(cursor) ?? refuseCursor()) : [];
    await flushAllHistory(project);
    const search = searchOf(request);
    const throughId = lastId ?? (await listRuns(project, {}, 1))[0]?.id;
    if (!throughId) return { items: [], nextCursor: null };
    const found = await listRuns(project, { ...search, afterId, throughId, isOldestFirst: true }, limit + 1);
    const { items, nextCursor } = toPage(found, limit, ({ id }) => `${id}.${throughId}`);
    // A parent's retry calls its children again.
    const skipsChildren = action === "retry" && !request.failedItems && !runIds;
    const runs = skipsChildren ? items.filter(({ parent }) => !parent) : items;
    const queued =
      action === "cancel" && nextCursor ? await queuedBehind(project, items, { ...search, throughId }) : [];
    return { items: await actOnAll(project, [...runs, ...queued], request, principal.caller), nextCursor };
  },
};
