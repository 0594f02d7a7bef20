// A pass takes each reseal step through each of its scopes, in the order of their ids. What is created or changed
// behind the cursor is sealed under the current key already, so a pass can stop and go on at any time.
import { gt } from "drizzle-orm";
import { auditEntry, insertAudit } from "../../core/audit.ts";
import { query } from "../../core/database.ts";
import type { ResealReport } from "../../core/operations/secrets.ts";
import { directoryOf } from "../../core/placement.ts";
import { organizations, projects } from "../../core/schema/directory.ts";
import { sealerOf } from "../../core/sealing.ts";
import type { Env } from "../../durable-objects/env.ts";
import { actorOf } from "../access/principal.ts";
import { errorBodyOf } from "../http/route.ts";
import { type Handlers, refuseCursor } from "../operations/handler.ts";
import { RESEAL_STEPS, type ResealContext, type ResealStep } from "./reseal-steps.ts";

const PAGE_MAX_SCOPES = 50;

/** The key's id, since a pass under one key says nothing of another; the step; the last scope that it has finished. */
const CURSOR = /^([0-9a-f]{8})\.(\d{1,3})\.([\w-]*)$/;

async function scopesAfter(env: Env, { scope }: ResealStep, afterId: string): Promise<{ id: string }[]> {
  if (scope === "directory") return [{ id: scope }];
  const table = scope === "project" ? projects : organizations;
  const { id } = table;
  return query(directoryOf(env).select({ id }).from(table).where(gt(id, afterId)).orderBy(id).limit(PAGE_MAX_SCOPES));
}

/** Gives the id to go on after, unless the step is through. */
async function takeStep(
  step: ResealStep,
  afterId: string,
  context: Omit<ResealContext, "id">,
  report: ResealReport,
): Promise<string | undefined> {
  const scopes = await scopesAfter(context.env, step, afterId);
  let finishedId = afterId;
  for (const { id } of scopes) {
    const leave = (reason: string): number => report.left.push({ scope: id, what: step.what, reason });
    try {
      const { resealed, left } = await step.reseal({ ...context, id });
      report.resealed += resealed;
      if (left > 0 && resealed > 0) return finishedId;
      if (left > 0) leave(`${left} cannot be opened with MASTER_KEY or PREVIOUS_MASTER_KEYS.`);
    } catch (error) {
      // One region that is away must not hold up the others.
      leave(errorBodyOf(error).message);
    }
    finishedId = id;
  }
  return scopes.length < PAGE_MAX_SCOPES ? undefined : finishedId;
}

export const masterKeyHandlers: Handlers<"masterKey"> = {
  reseal: async ({ cursor }, { env, principal }) => {
    const sealer = sealerOf(env);
    const { keyId } = sealer;
    const [, cursorKeyId = keyId, position = "0", afterId = ""] = cursor ? (CURSOR.exec(cursor) ?? refuseCursor()) : [];
    const index = Number(position);
    const step = RESEAL_STEPS[index];
    if (!step || cursorKeyId !== keyId) refuseCursor();
    const actor = actorOf(principal);
    const report: ResealReport = { keyId, resealed: 0, left: [], nextCursor: null };
    const finishedId = await takeStep(step, afterId, { env, sealer, actor }, report);
    if (finishedId !== undefined) report.nextCursor = `${keyId}.${index}.${finishedId}`;
    else if (index + 1 < RESEAL_STEPS.length) report.nextCursor = `${keyId}.${index + 1}.`;
    const { resealed, left } = report;
    if (resealed > 0 || left.length > 0) {
      const entry = auditEntry(actor, "master_key.resealed", keyId, { what: step.what, resealed, left: left.length });
      await query(insertAudit(directoryOf(env), principal.organizationId, [entry]));
    }
    return report;
  },
};
