import type { SessionWorkspace } from "../../core/agents/workspace.ts";
import { type Answer, unwrap } from "../../core/errors.ts";
import type { Placement } from "../../core/placement.ts";
import type { Env } from "../env.ts";
import type { SessionBranch } from "../repository/session-branch.ts";

/** Calls a method of the session's `SessionBranch`, which is in the repository. */
export async function callBranch<Name extends keyof SessionBranch>(
  project: Placement<Env>,
  workspace: SessionWorkspace,
  name: Name,
  ...given: Parameters<SessionBranch[Name]>
): Promise<Awaited<ReturnType<SessionBranch[Name]>>> {
  const reply: unknown = await project.repository().session(workspace, name, ...given);
  return unwrap(reply as Answer<Awaited<ReturnType<SessionBranch[Name]>>>);
}
