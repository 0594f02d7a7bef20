// Goes through the installation's projects in the order of their creation, and purges each by its organization's policy.

import { and, asc, eq, gte } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { DELIVERY_RETENTION_DAYS } from "../../core/deliveries.ts";
import { refuse } from "../../core/errors.ts";
import { RETENTION_DEFAULT_DAYS } from "../../core/limits.ts";
import type { SweepReport } from "../../core/operations/operating.ts";
import { directoryOf, Placement } from "../../core/placement.ts";
import { organizations, projects } from "../../core/schema/directory.ts";
import type { Env } from "../../durable-objects/env.ts";
import { refreshPrices } from "../../durable-objects/models/fetched-prices.ts";
import { errorBodyOf } from "../http/route.ts";
import { type Handlers, refuseCursor } from "../operations/handler.ts";
import { purgeDeliveries } from "./deliveries.ts";
import { purgeBatch } from "./purge.ts";
import { purgeSessions } from "./sessions.ts";

const DAY_MS = 86_400_000;
const STEP_MAX_PROJECTS = 50;

/** Cloudflare ends a Cron Trigger after 15 minutes. */
const SCHEDULED_MAX_MS = 12 * 60_000;

/** A project's position, and the run of it to go on after. */
const CURSOR = /^(\d{1,15})\.(run_[0-9a-f]{26,27})?$/;

interface Step {
  nowMs: number;
  organizationId?: string;
  cursor?: string;
}

/** Ends with the first batch that purges something. */
async function sweepStep(env: Env, { nowMs, organizationId, cursor }: Step): Promise<SweepReport> {
  const [, from = "0", fromRunId = ""] = cursor ? (CURSOR.exec(cursor) ?? refuseCursor()) : [];
  if (!cursor && !organizationId) await refreshPrices(env);
  const page = await query(
    directoryOf(env)
      .select({ id: projects.id, position: projects.position, policy: organizations.policy })
      .from(projects)
      .innerJoin(organizations, eq(organizations.id, projects.organizationId))
      .where(
        and(gte(projects.position, Number(from)), organizationId ? eq(organizations.id, organizationId) : undefined),
      )
      .orderBy(asc(projects.position))
      .limit(STEP_MAX_PROJECTS),
  );
  const report: SweepReport = { purged: 0, failures: [], nextCursor: null };
  for (const { id, position, policy } of page) {
    report.nextCursor = `${position + 1}.`;
    const endedBeforeMs = nowMs - (policy.retentionDays ?? RETENTION_DEFAULT_DAYS) * DAY_MS;
    try {
      const placement = new Placement(env, id);
      // Nothing else would wake a project that only has schedules.
      await placement.project().reviveAlarm();
      const afterRunId = position === Number(from) ? fromRunId : "";
      // First, since a delivery's body may be a run's input.
      if (await purgeDeliveries(placement, Math.max(endedBeforeMs, nowMs - DELIVERY_RETENTION_DAYS * DAY_MS)))
        return { ...report, nextCursor: `${position}.${afterRunId}` };
      const batch = await purgeBatch(placement, endedBeforeMs, afterRunId);
      if (batch.afterId !== undefined) report.nextCursor = `${position}.${batch.afterId}`;
      if (batch.afterId === undefined && (await purgeSessions(placement, endedBeforeMs)))
        return { ...report, purged: batch.count, nextCursor: `${position}.` };
      if (batch.count > 0) return { ...report, purged: batch.count };
    } catch (error) {
      // One region that is away must not keep the others from being swept.
      const { code, message } = errorBodyOf(error);
      report.failures.push({ projectId: id, code, message });
    }
  }
  return page.length < STEP_MAX_PROJECTS ? { ...report, nextCursor: null } : report;
}

export async function sweepOnSchedule(env: Env): Promise<void> {
  const nowMs = Date.now();
  let cursor: string | undefined;
  do {
    cursor = (await sweepStep(env, { nowMs, cursor })).nextCursor ?? undefined;
  } while (cursor !== undefined && Date.now() - nowMs < SCHEDULED_MAX_MS);
}

export const retentionHandlers: Handlers<"retention"> = {
  sweep: async ({ organizationId, asOf, cursor }, { env }) => {
    if (asOf && !organizationId) {
      refuse(
        "invalid_request",
        "asOf purges runs before their time, so it needs one organization: give organizationId.",
      );
    }
    return sweepStep(env, { nowMs: asOf ? Date.parse(asOf) : Date.now(), organizationId, cursor });
  },
};
