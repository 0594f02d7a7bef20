// Reads of the delivery log. Each sees one member's own deliveries, or else the project's, and never both.
import { and, desc, eq, gte, isNull, lt, type SQL, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { type DeliveryEntry, deliveryIdBoundAt, isDeliveryId, runWithInputOf } from "../../core/deliveries.ts";
import { slotOfRun } from "../../core/ids.ts";
import type { DeliveryFilter } from "../../core/operations/deliveries.ts";
import { deliveries } from "../../core/schema/region-deliveries.ts";
import type { StoredValue } from "../../core/values.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { runFromHistory } from "../runs/history.ts";

export interface Scope {
  project: ProjectHandle;
  memberId: string | undefined;
}

export interface StoredDelivery {
  entry: DeliveryEntry;
  input: StoredValue | null;
}

function isIn({ project, memberId }: Scope): SQL | undefined {
  return and(
    eq(deliveries.projectId, project.projectId),
    memberId === undefined ? isNull(deliveries.memberId) : eq(deliveries.memberId, memberId),
  );
}

/** Users' text cannot match, since its quotes are escaped. */
function actedOn(runId: string): SQL {
  return slotOfRun(runId) === undefined ? sql`false` : sql`strpos(${deliveries.entry}, ${`"runId":"${runId}"`}) > 0`;
}

export async function listDeliveries(
  scope: Scope,
  { webhook, outcome, senderId, runId, since, until }: DeliveryFilter,
  beforeId: string | undefined,
  limit: number,
): Promise<DeliveryEntry[]> {
  const condition = and(
    isIn(scope),
    webhook ? eq(deliveries.webhook, JSON.stringify(webhook)) : undefined,
    outcome ? eq(deliveries.outcome, outcome) : undefined,
    senderId ? sql`${deliveries.senderHash} = md5(${JSON.stringify(senderId)})` : undefined,
    runId ? actedOn(runId) : undefined,
    since ? gte(deliveries.id, deliveryIdBoundAt(Date.parse(since))) : undefined,
    until ? lt(deliveries.id, deliveryIdBoundAt(Date.parse(until))) : undefined,
    beforeId ? lt(deliveries.id, beforeId) : undefined,
  );
  const database = scope.project.database();
  const rows = await query(
    database
      .select({ entry: deliveries.entry })
      .from(deliveries)
      .where(condition)
      .orderBy(desc(deliveries.id))
      .limit(limit),
  );
  return rows.map(({ entry }) => JSON.parse(entry));
}

export async function findDelivery(scope: Scope, id: string): Promise<StoredDelivery | undefined> {
  if (!isDeliveryId(id)) return undefined;
  const [row] = await query(
    scope.project
      .database()
      .select({ entry: deliveries.entry, input: deliveries.input })
      .from(deliveries)
      .where(and(isIn(scope), eq(deliveries.id, id))),
  );
  return row && { entry: JSON.parse(row.entry), input: row.input };
}

/** The input that it gave its bindings, with the entry that vouches for it: for a duplicate, the first delivery's. */
export async function withInput(scope: Scope, delivery: StoredDelivery): Promise<StoredDelivery | undefined> {
  const { duplicateOf } = delivery.entry;
  const source = duplicateOf ? await findDelivery(scope, duplicateOf) : delivery;
  const runId = source && runWithInputOf(source.entry.actions);
  const input = source?.input ?? (runId && (await runFromHistory(scope.project, runId))?.input);
  return input && source ? { entry: source.entry, input } : undefined;
}
