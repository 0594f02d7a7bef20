// Purges a project's old deliveries. A body in R2 goes before its row, so the next sweep finds what a crash leaves.
import { and, asc, eq, lt, lte, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { deliveryIdBoundAt } from "../../core/deliveries.ts";
import type { Placement, PlacementEnv } from "../../core/placement.ts";
import { deliveries } from "../../core/schema/region-deliveries.ts";
import { blobsOf } from "../../core/values.ts";

/** As many keys as R2 deletes at once. */
const BATCH_MAX_DELIVERIES = 1000;

/** One batch. Tells whether more may be due. */
export async function purgeDeliveries(project: Placement<PlacementEnv>, arrivedBeforeMs: number): Promise<boolean> {
  const isOfProject = eq(deliveries.projectId, project.projectId);
  const due = await query(
    project
      .database()
      .select({
        id: deliveries.id,
        input: sql<string | null>`CASE WHEN substr(${deliveries.input}, 1, 1) = '@' THEN ${deliveries.input} END`,
      })
      .from(deliveries)
      .where(and(isOfProject, lt(deliveries.id, deliveryIdBoundAt(arrivedBeforeMs))))
      .orderBy(asc(deliveries.id))
      .limit(BATCH_MAX_DELIVERIES),
  );
  const last = due.at(-1);
  if (!last) return false;
  const keys = due.flatMap(({ input }) => (input ? blobsOf(input) : [])).map(({ name }) => project.key("values", name));
  if (keys.length > 0) await project.bucket().delete(keys);
  await query(
    project
      .database()
      .delete(deliveries)
      .where(and(isOfProject, lte(deliveries.id, last.id))),
  );
  return due.length === BATCH_MAX_DELIVERIES;
}
