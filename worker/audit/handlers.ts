import { and, desc, eq, lt, or, sql } from "drizzle-orm";
import { type AuditEntry, auditTableOf } from "../../core/audit.ts";
import { type Database, query } from "../../core/database.ts";
import { unwrap } from "../../core/errors.ts";
import type { AuditView } from "../../core/operations/access.ts";
import { type Page, toPage } from "../../core/operations/contract.ts";
import { connectionsOfOrganization, directoryOf, modelsOfOrganization } from "../../core/placement.ts";
import type { Handlers } from "../operations/handler.ts";
import { flushAllHistory } from "../runs/search.ts";

interface Filter {
  action?: string;
  limit: number;
  cursor?: string;
}

async function readAudit(
  database: Database,
  scopeId: string,
  { action, limit, cursor }: Filter,
): Promise<Page<AuditView>> {
  const table = auditTableOf(scopeId);
  const isAction = action
    ? or(eq(table.action, action), sql`starts_with(${table.action}, ${`${action}.`})`)
    : undefined;
  const rows = await query(
    database
      .select({ entry: table.entry })
      .from(table)
      .where(and(eq(table.scopeId, scopeId), isAction, cursor ? lt(table.id, cursor) : undefined))
      .orderBy(desc(table.id))
      .limit(limit + 1),
  );
  const views = rows.map(({ entry }): AuditView => {
    const { atMs, ...rest }: AuditEntry = JSON.parse(entry);
    return { ...rest, at: new Date(atMs).toISOString() };
  });
  return toPage(views, limit, ({ id }) => id);
}

export const auditHandlers: Handlers<"audit"> = {
  ofProject: async ({ projectId, ...filter }, { project }) => {
    const owners = [project.project(), project.repository(), project.connections(), project.alerts()];
    await Promise.all([flushAllHistory(project), ...owners.map(async (owner) => unwrap(await owner.flushAudit()))]);
    return readAudit(project.database(), projectId, filter);
  },

  ofOrganization: async (filter, { env, principal: { organizationId } }) => {
    const owners = [connectionsOfOrganization(env, organizationId), modelsOfOrganization(env, organizationId)];
    await Promise.all(owners.map(async (owner) => unwrap(await owner.flushAudit())));
    return readAudit(directoryOf(env), organizationId, filter);
  },
};
