import { sql } from "drizzle-orm";
import type { Database } from "../../core/database.ts";
import { type DeliveryEntry, webhookOfRoute } from "../../core/deliveries.ts";
import { deliveries } from "../../core/schema/region-deliveries.ts";
import type { NewsLine } from "./journal.ts";
import { tableOf } from "./table-of.ts";

export type DeliveryLine = Extract<NewsLine, ["delivery", ...string[]]>;

/** Each id at most once. Repeating it changes nothing. */
export async function writeDeliveries(database: Database, projectId: string, lines: DeliveryLine[]): Promise<void> {
  const rows = tableOf(
    lines.map(([, json, input]) => ({ json, input, entry: JSON.parse(json) as DeliveryEntry })),
    [
      ({ entry }) => entry.id,
      ({ entry }) => JSON.stringify(webhookOfRoute(entry.route)),
      ({ entry }) => entry.memberId ?? "",
      ({ entry }) => entry.outcome,
      ({ entry }) => JSON.stringify(entry.senderId) ?? "",
      ({ entry }) => entry.count ?? 1,
      ({ json }) => json,
      ({ input }) => input,
    ],
  );
  await database.execute(sql`
    INSERT INTO ${deliveries} (project_id, id, webhook, member_id, outcome, sender_hash, count, entry, input)
    SELECT ${projectId}, id, webhook, nullif(member, ''), outcome, md5(nullif(sender, '')), count::integer, entry,
      nullif(input, '')
    FROM ${rows} AS delivery (id, webhook, member, outcome, sender, count, entry, input)
    ON CONFLICT (project_id, id) DO UPDATE SET count = excluded.count, entry = excluded.entry
    WHERE ${deliveries}.count < excluded.count
  `);
}
