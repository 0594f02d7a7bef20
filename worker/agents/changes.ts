import type { SessionWorkspace } from "../../core/agents/workspace.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import type { SessionInfo } from "../../core/sessions/state.ts";
import { callBranch } from "../../durable-objects/shared/session-branch.ts";
import { admit } from "../access/authorize.ts";
import { forgetAccess } from "../access/principal.ts";
import { authorOf, pusherOf } from "../files/callers.ts";
import type { Handlers } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

async function open(
  project: ProjectHandle,
  sessionId: string,
): Promise<{ info: SessionInfo; workspace: SessionWorkspace }> {
  const info = unwrap(await project.session(sessionId).info());
  return { info, workspace: { ...info.workspace, sessionId } };
}

export const sessionChangeHandlers: Handlers<"sessionChanges"> = {
  diff: async ({ sessionId, turnId, limit, cursor }, { project }) => {
    const { workspace } = await open(project, sessionId);
    const turn = turnId === undefined ? undefined : unwrap(await project.session(sessionId).turn(turnId));
    return callBranch(project, workspace, "diff", { limit, cursor }, turn?.checkpoint);
  },

  merge: async ({ projectId, sessionId, ...merge }, { project, principal }) => {
    admit("program:write", principal, projectId);
    const { workspace } = await open(project, sessionId);
    return callBranch(
      project,
      workspace,
      "merge",
      { ...merge, author: authorOf(principal) },
      pusherOf(principal),
    ).finally(() => merge.dryRun || forgetAccess(projectId));
  },

  openPullRequest: async ({ sessionId, title, ...pull }, context) => {
    admit("program:write", context.principal, pull.projectId);
    const { info, workspace } = await open(context.project, sessionId);
    if (workspace.reach !== "shared")
      refuse("wrong_state", "This session has no branch in the project, since its starter lacked program:write.");
    const { pullRequestHandlers } = await import("../code-hosts/pull-requests.ts");
    return pullRequestHandlers.open(
      { ...pull, ref: info.branch, title: title ?? (info.title || info.branch) },
      context,
    );
  },
};
