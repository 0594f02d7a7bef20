// Finding runs in history. Each condition is written as the index in core/schema/region.ts that serves it is.

import {
  and,
  asc,
  type Column,
  desc,
  eq,
  gt,
  gte,
  inArray,
  isNotNull,
  isNull,
  lt,
  lte,
  or,
  type SQL,
  sql,
} from "drizzle-orm";
import type { Caller } from "../../core/caller.ts";
import { query } from "../../core/database.ts";
import { approverNamesOf } from "../../core/engine/approvers.ts";
import { runOf, searchableText } from "../../core/engine/rows.ts";
import type { Run } from "../../core/engine/run.ts";
import { unwrap } from "../../core/errors.ts";
import { runIdBoundAt } from "../../core/ids.ts";
import { LISTED_VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { RunFilter } from "../../core/operations/runs.ts";
import { batchItemPages, runs } from "../../core/schema/region.ts";
import { referTo } from "../../core/values.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

export interface RunSearch extends RunFilter {
  only?: "live" | "with_failed_items" | "with_approval";
  callerId?: string;
  runIds?: string[];
  /** Leaves out runs whose state does not hold one of its names. */
  approver?: Caller;
  beforeId?: string;
  afterId?: string;
  throughId?: string;
  isOldestFirst?: boolean;
}

/** After this, a search finds all that was acknowledged before it. */
export async function flushAllHistory(project: ProjectHandle): Promise<void> {
  await Promise.all(project.allShards().map(async (shard) => unwrap(await shard.flushHistory())));
}

/** A value that is too large for a list reads as one that is stored elsewhere. */
function listed(value: Column): SQL<string> {
  const elsewhere = referTo({ name: "", bytes: 0 });
  return sql`CASE WHEN octet_length(${value}) <= ${LISTED_VALUE_MAX_BYTES} THEN ${value} ELSE ${elsewhere} END`;
}

function hasKey(key: string): SQL {
  const stored = JSON.stringify(key);
  return sql`md5(${runs.correlationKey}) = md5(${stored}) AND ${eq(runs.correlationKey, stored)}`;
}

function hasErrorWith(text: string): SQL {
  return sql`${isNotNull(runs.errorText)} AND strpos(${runs.errorText}, ${searchableText(text)}) > 0`;
}

function hasFailedItems(projectId: string): SQL {
  const { runId, failed } = batchItemPages;
  return sql`${isNotNull(runs.endedAtMs)} AND ${runs.id} IN
    (SELECT ${runId} FROM ${batchItemPages} WHERE ${eq(batchItemPages.projectId, projectId)} AND ${failed} > 0)`;
}

export function conditionOf(projectId: string, search: RunSearch): SQL | undefined {
  const { workflow, status, correlationKey, since, until, error, only, beforeId, afterId, throughId } = search;
  return and(
    eq(runs.projectId, projectId),
    workflow ? eq(runs.workflowName, workflow) : undefined,
    status ? eq(runs.status, status) : undefined,
    correlationKey ? hasKey(correlationKey) : undefined,
    since ? gte(runs.id, runIdBoundAt(Date.parse(since))) : undefined,
    until ? lt(runs.id, runIdBoundAt(Date.parse(until))) : undefined,
    error ? hasErrorWith(error) : undefined,
    search.runIds && inArray(runs.id, search.runIds),
    search.callerId ? eq(runs.callerId, search.callerId) : undefined,
    only === "with_approval"
      ? sql`${isNull(runs.endedAtMs)} AND strpos(${runs.state}, '"kind":"approval"') > 0`
      : undefined,
    search.approver &&
      or(...approverNamesOf(search.approver).map((name) => sql`strpos(${runs.state}, ${JSON.stringify(name)}) > 0`)),
    only === "live" ? isNull(runs.endedAtMs) : undefined,
    only === "with_failed_items" ? hasFailedItems(projectId) : undefined,
    beforeId ? lt(runs.id, beforeId) : undefined,
    afterId ? gt(runs.id, afterId) : undefined,
    throughId ? lte(runs.id, throughId) : undefined,
  );
}

export async function listRuns(project: ProjectHandle, search: RunSearch, limit: number): Promise<Run[]> {
  const rows = await query(
    project
      .database()
      .select({ state: runs.state, input: listed(runs.input).as("input"), value: listed(runs.value).as("value") })
      .from(runs)
      .where(conditionOf(project.projectId, search))
      .orderBy(search.isOldestFirst ? asc(runs.id) : desc(runs.id))
      .limit(limit),
  );
  return rows.map(runOf);
}
