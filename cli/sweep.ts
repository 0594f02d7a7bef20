import type { SweepReport } from "../core/operations/operating.ts";
import type { Client } from "../sdk/client/index.ts";

export type SweepTotal = Omit<SweepReport, "nextCursor">;

export async function sweepToEnd(
  client: Client,
  scope: { organizationId?: string; asOf?: string },
  signal?: AbortSignal,
): Promise<SweepTotal> {
  const total: SweepTotal = { purged: 0, failures: [] };
  let cursor: string | undefined;
  do {
    const { purged, failures, nextCursor } = await client.retention.sweep({ ...scope, cursor }, { signal });
    total.purged += purged;
    total.failures.push(...failures);
    cursor = nextCursor ?? undefined;
  } while (cursor !== undefined);
  return total;
}
