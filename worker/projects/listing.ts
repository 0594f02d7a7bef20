// A list of projects tells nothing of those that its caller has no part in: not by a short page, nor by its cursor.
import { and, desc, eq, inArray, type SQL, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { directoryOf, Placement } from "../../core/placement.ts";
import { joinedProjects, projects } from "../../core/schema/directory.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Principal } from "../access/principal.ts";
import type { Statement } from "../members/change.ts";

type Row = typeof projects.$inferSelect;

/** It must be stored by the time that the member can use the membership, or the project is not listed for them. */
export function noteJoined(env: Env, memberId: string, projectId: string): Statement {
  return directoryOf(env).insert(joinedProjects).values({ memberId, projectId }).onConflictDoNothing();
}

function mayHavePart(env: Env, { isOwner, projectId, caller }: Principal): SQL | undefined {
  if (isOwner) return undefined;
  if (projectId) return eq(projects.id, projectId);
  const joined = directoryOf(env).select({ id: joinedProjects.projectId }).from(joinedProjects);
  return inArray(projects.id, joined.where(eq(joinedProjects.memberId, caller.id)));
}

function candidates(env: Env, principal: Principal, count: number, afterId: string | undefined): Promise<Row[]> {
  const directory = directoryOf(env);
  const { id, organizationId, isReady, position } = projects;
  const isTheirs = and(eq(organizationId, principal.organizationId), eq(isReady, true), mayHavePart(env, principal));
  const positionOf = (projectId: string): SQL =>
    directory
      .select({ position })
      .from(projects)
      .where(and(isTheirs, eq(id, projectId)))
      .getSQL();
  return query(
    directory
      .select()
      .from(projects)
      .where(and(isTheirs, afterId ? sql`${position} < (${positionOf(afterId)})` : undefined))
      .orderBy(desc(position))
      .limit(count),
  );
}

/** Newest first. Fewer than `count` only at the end. */
export async function listProjects(env: Env, principal: Principal, count: number, afterId?: string): Promise<Row[]> {
  const rows = await candidates(env, principal, count, afterId);
  if (principal.isOwner || principal.projectId) return rows;
  const memberships = await Promise.all(
    rows.map(({ id }) => new Placement(env, id).project().membership(principal.caller.id)),
  );
  const own = rows.filter((_, index) => memberships[index]);
  if (rows.length < count || own.length === count) return own;
  return own.concat(await listProjects(env, principal, count - own.length, rows.at(-1)?.id));
}
