import type { Placement } from "../../core/placement.ts";
import type { Env } from "../../durable-objects/env.ts";
import { deleteSession } from "../../durable-objects/shared/delete-session.ts";

const BATCH_MAX_SESSIONS = 25;

/** One batch. Tells whether more may be due. */
export async function purgeSessions(project: Placement<Env>, archivedBeforeMs: number): Promise<boolean> {
  const due = await project.project().sessionsArchivedBefore(archivedBeforeMs, BATCH_MAX_SESSIONS);
  for (const id of due) await deleteSession(project, id, { onlyIfArchived: true });
  if (due.length < BATCH_MAX_SESSIONS) return false;
  // A batch that stays in the list must not hold the sweep for ever.
  const next = await project.project().sessionsArchivedBefore(archivedBeforeMs, BATCH_MAX_SESSIONS);
  return next.some((id) => !due.includes(id));
}
