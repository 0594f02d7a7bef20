import QuickLRU from "quick-lru";
import { aliasOf } from "../../core/access/access.ts";
import { raiseAlerts } from "../../core/alerts.ts";
import { Placement } from "../../core/placement.ts";
import type { Env } from "../env.ts";
import type { Standing } from "./standing.ts";

/** A batch can meet one expired connection thousands of times a second. */
const lately = new QuickLRU<string, true>({ maxSize: 1000, maxAge: 60_000 });

/** Tells the project whose call met it. A member's own connection is not the project's to know of. */
export async function alertOfExpiry(env: Env, projectId: string, { row, problem }: Standing): Promise<void> {
  const { memberId, name } = row;
  const key = `${projectId} ${name}`;
  if (memberId || lately.has(key)) return;
  lately.set(key, true);
  await raiseAlerts(new Placement(env, projectId), [
    { kind: "connection.expired", subject: aliasOf(name), origin: name, message: `${name}: ${problem}` },
  ]);
}
