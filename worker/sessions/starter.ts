import { unwrap } from "../../core/errors.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

interface Start {
  starterId: string;
  hasProgram: boolean;
  /** Of its checkout. */
  connection?: string;
}

/**
 * For one request, so that a stream's checks of access need not wake a session that hibernates. No longer, since a
 * session can be deleted and made again under its key, with other files. That ends its streams.
 */
const startsByRequest = new WeakMap<ProjectHandle, Map<string, Start>>();

export async function startOf(project: ProjectHandle, sessionId: string): Promise<Start> {
  const starts = startsByRequest.get(project) ?? new Map<string, Start>();
  startsByRequest.set(project, starts);
  const known = starts.get(sessionId);
  if (known) return known;
  const { createdBy, workspace } = unwrap(await project.session(sessionId).info());
  const start = {
    starterId: createdBy.id,
    hasProgram: workspace.reach !== "empty",
    connection: workspace.checkout?.connection,
  };
  starts.set(sessionId, start);
  return start;
}
