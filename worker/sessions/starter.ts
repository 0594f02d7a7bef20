import QuickLRU from "quick-lru";
import { unwrap } from "../../core/errors.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

/** It never changes, and so a stream's checks of access need not wake a session that hibernates. */
const starters = new QuickLRU<string, string>({ maxSize: 5000 });

export async function starterOf(project: ProjectHandle, sessionId: string): Promise<string> {
  const key = `${project.projectId} ${sessionId}`;
  const id = starters.get(key) ?? unwrap(await project.session(sessionId).info()).createdBy.id;
  starters.set(key, id);
  return id;
}
