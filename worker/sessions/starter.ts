import QuickLRU from "quick-lru";
import { unwrap } from "../../core/errors.ts";
import { ACCESS_CACHE_MS } from "../../core/limits.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

interface Start {
  starterId: string;
  hasProgram: boolean;
  /** Of its checkout. */
  connection?: string;
}

/** So that a stream's checks of access need not wake a session that hibernates. */
const starts = new QuickLRU<string, Start>({ maxSize: 5000 });

export async function startOf(project: ProjectHandle, sessionId: string): Promise<Start> {
  const key = `${project.projectId} ${sessionId}`;
  const known = starts.get(key);
  if (known) return known;
  const { createdBy, workspace } = unwrap(await project.session(sessionId).info());
  const start = {
    starterId: createdBy.id,
    hasProgram: workspace.reach !== "empty",
    connection: workspace.checkout?.connection,
  };
  // Its starter can delete it and make another with its idempotency key, which may have the project's files.
  starts.set(key, start, start.hasProgram ? undefined : { maxAge: ACCESS_CACHE_MS });
  return start;
}
