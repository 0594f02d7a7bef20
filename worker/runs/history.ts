// Reads of a project's history in its region's database.
import { and, asc, type Column, desc, eq, gt, lt, type SQL, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { runOf } from "../../core/engine/rows.ts";
import type { LogEntry, Run } from "../../core/engine/run.ts";
import { LISTED_VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { RunStatus } from "../../core/operations/runs.ts";
import { runLogPages, runs } from "../../core/schema/region.ts";
import { referTo } from "../../core/values.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

function isRun({ projectId }: ProjectHandle, runId: string): SQL | undefined {
  return and(eq(runs.projectId, projectId), eq(runs.id, runId));
}

export async function runFromHistory(project: ProjectHandle, runId: string): Promise<Run | undefined> {
  const [row] = await query(
    project
      .database()
      .select({ state: runs.state, input: runs.input, value: runs.value })
      .from(runs)
      .where(isRun(project, runId)),
  );
  return row && runOf(row);
}

/** A value that is too large for a list reads as one that is stored elsewhere. */
function listed(value: Column): SQL<string> {
  const elsewhere = referTo({ name: "", bytes: 0 });
  return sql`CASE WHEN octet_length(${value}) <= ${LISTED_VALUE_MAX_BYTES} THEN ${value} ELSE ${elsewhere} END`;
}

export async function listRuns(
  project: ProjectHandle,
  { workflow, status, beforeId, limit }: { workflow?: string; status?: RunStatus; beforeId?: string; limit: number },
): Promise<Run[]> {
  const rows = await query(
    project
      .database()
      .select({ state: runs.state, input: listed(runs.input).as("input"), value: listed(runs.value).as("value") })
      .from(runs)
      .where(
        and(
          eq(runs.projectId, project.projectId),
          workflow ? eq(runs.workflowName, workflow) : undefined,
          status ? eq(runs.status, status) : undefined,
          beforeId ? lt(runs.id, beforeId) : undefined,
        ),
      )
      .orderBy(desc(runs.id))
      .limit(limit),
  );
  return rows.map(runOf);
}

/** At least `limit` entries, where there are that many. */
export async function readLog(
  project: ProjectHandle,
  runId: string,
  after: number,
  limit: number,
): Promise<LogEntry[]> {
  const database = project.database();
  const [pages, whole] = await query(
    database.batch([
      database
        .select({ entries: runLogPages.entries })
        .from(runLogPages)
        .where(
          and(
            eq(runLogPages.projectId, project.projectId),
            eq(runLogPages.runId, runId),
            gt(runLogPages.lastSequence, after),
          ),
        )
        .orderBy(asc(runLogPages.lastSequence))
        .limit(limit),
      database.select({ entries: runs.log }).from(runs).where(isRun(project, runId)),
    ]),
  );
  const entries: LogEntry[] = [];
  for (const page of [...whole, ...pages]) {
    const last = entries.at(-1)?.sequence ?? after;
    entries.push(...(JSON.parse(page.entries ?? "[]") as LogEntry[]).filter(({ sequence }) => sequence > last));
    if (entries.length >= limit) break;
  }
  return entries;
}
