import { and, desc, eq, gte, lte, type SQL, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { type Page, toPage } from "../../core/operations/contract.ts";
import type { ParsedInputOf } from "../../core/operations/index.ts";
import type { CallUsage, usage } from "../../core/operations/usage.ts";
import { callUsage } from "../../core/schema/region-usage.ts";
import { type Handlers, refuseCursor } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { flushAllHistory } from "../runs/search.ts";

const KEY = [callUsage.day, callUsage.holderId, callUsage.workflowName, callUsage.toolName];

const cursorOf = ({ day, holderId, workflowName, toolName }: CallUsage): string =>
  [day, holderId, workflowName, toolName ?? ""].join("/");

function isAfter(cursor: string): SQL {
  const parts = cursor.split("/");
  if (parts.length !== KEY.length || /[\p{Cc}\p{Cs}]/u.test(cursor)) refuseCursor();
  return sql`${KEY} < ${parts}`;
}

async function listCalls(
  project: ProjectHandle,
  { from, through, holderId, limit, cursor }: ParsedInputOf<typeof usage.calls>,
): Promise<Page<CallUsage>> {
  const isWanted = and(
    eq(callUsage.projectId, project.projectId),
    from ? gte(callUsage.day, from) : undefined,
    through ? lte(callUsage.day, through) : undefined,
    holderId ? eq(callUsage.holderId, holderId) : undefined,
    cursor ? isAfter(cursor) : undefined,
  );
  await flushAllHistory(project);
  const rows = await query(
    project
      .database()
      .select()
      .from(callUsage)
      .where(isWanted)
      .orderBy(...KEY.map((column) => desc(column)))
      .limit(limit + 1),
  );
  const views = rows.map(({ projectId: _, ...row }) => ({ ...row, toolName: row.toolName || null }));
  return toPage(views, limit, cursorOf);
}

export const usageHandlers: Handlers<"usage"> = {
  calls: (filter, { project }) => listCalls(project, filter),
  ownCalls: (filter, { project, principal }) => listCalls(project, { ...filter, holderId: principal.caller.id }),
};
