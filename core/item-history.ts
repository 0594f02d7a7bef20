// Reads the pages of a batch's items from history.
import { and, asc, eq, gt } from "drizzle-orm";
import { type Database, query } from "./database.ts";
import { batchItemPages } from "./schema/region.ts";

export interface PagesWanted {
  projectId: string;
  runId: string;
  step: number;
  afterOrdinal: number;
  /** Leaves out the pages that hold no such item. */
  holding: "failed" | "skipped" | undefined;
  limit: number;
}

export function readItemPages(
  database: Database,
  wanted: PagesWanted,
): Promise<{ lastOrdinal: number; failed: number; skipped: number; items: string }[]> {
  const { projectId, runId, step, lastOrdinal, failed, skipped, items } = batchItemPages;
  return query(
    database
      .select({ lastOrdinal, failed, skipped, items })
      .from(batchItemPages)
      .where(
        and(
          eq(projectId, wanted.projectId),
          eq(runId, wanted.runId),
          eq(step, wanted.step),
          gt(lastOrdinal, wanted.afterOrdinal),
          wanted.holding && gt(batchItemPages[wanted.holding], 0),
        ),
      )
      .orderBy(asc(lastOrdinal))
      .limit(wanted.limit),
  );
}
