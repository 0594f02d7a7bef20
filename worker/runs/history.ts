// Reads of a project's history in its region's database.
import { and, asc, eq, gt, type SQL } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { runOf } from "../../core/engine/rows.ts";
import type { LogEntry, Run } from "../../core/engine/run.ts";
import { runLogPages, runs } from "../../core/schema/region.ts";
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
