// The driver has no interactive transactions, so a check that must still hold at the write is a statement of its batch.
import { eq, type SQL, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import { type AuditEntry, insertAudit } from "../../core/audit.ts";
import { query, sqlStateOf } from "../../core/database.ts";
import { directoryOf } from "../../core/placement.ts";
import { organizations } from "../../core/schema/directory.ts";
import type { Env } from "../../durable-objects/env.ts";

export type Statement = BatchItem<"pg">;

const DIVISION_BY_ZERO = "22012";
const FOREIGN_KEY_VIOLATION = "23503";
const UNIQUE_VIOLATION = "23505";

/** Fails its batch unless the condition holds. */
export function onlyIf(env: Env, condition: SQL | undefined): Statement {
  return directoryOf(env).execute(sql`select 1 / (${condition})::int`);
}

/** One transaction. False when an `onlyIf` or a constraint undid it. */
export function commit(env: Env, statements: Statement[]): Promise<boolean> {
  return query(
    directoryOf(env)
      .batch(statements as [Statement, ...Statement[]])
      .then(
        () => true,
        (error) => {
          if ([DIVISION_BY_ZERO, FOREIGN_KEY_VIOLATION, UNIQUE_VIOLATION].includes(sqlStateOf(error) ?? ""))
            return false;
          throw error;
        },
      ),
  );
}

/** Changes of one organization take turns, so that two owners cannot remove each other. */
export function changeOrganization(
  env: Env,
  organizationId: string,
  entry: AuditEntry,
  statements: Statement[],
): Promise<boolean> {
  const directory = directoryOf(env);
  const { id } = organizations;
  const turn = directory.select({ id }).from(organizations).where(eq(id, organizationId)).for("no key update");
  return commit(env, [turn, ...statements, insertAudit(directory, organizationId, [entry])]);
}
