import type { SessionWorkspace } from "../../core/agents/workspace.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import type { ParsedInputOf } from "../../core/operations/index.ts";
import type { MergeOutcome } from "../../core/operations/merges.ts";
import type { sessionChanges } from "../../core/operations/session-changes.ts";
import type { SessionInfo } from "../../core/sessions/state.ts";
import { callBranch } from "../../durable-objects/shared/session-branch.ts";
import { admit } from "../access/authorize.ts";
import { forgetAccess, type Principal } from "../access/principal.ts";
import { authorOf, pusherOf } from "../files/callers.ts";
import type { Handlers } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

export async function openSession(
  project: ProjectHandle,
  sessionId: string,
): Promise<{ info: SessionInfo; workspace: SessionWorkspace }> {
  const info = unwrap(await project.session(sessionId).info());
  return { info, workspace: { ...info.workspace, sessionId } };
}

export async function mergeSession(
  project: ProjectHandle,
  principal: Principal,
  { sessionId, ...merge }: Omit<ParsedInputOf<typeof sessionChanges.merge>, "projectId">,
): Promise<MergeOutcome> {
  const { workspace } = await openSession(project, sessionId);
  return callBranch(
    project,
    workspace,
    "merge",
    { ...merge, author: authorOf(principal) },
    pusherOf(principal),
  ).finally(() => merge.dryRun || forgetAccess(project.projectId));
}

export const sessionChangeHandlers: Handlers<"sessionChanges"> = {
  diff: async ({ sessionId, turnId, limit, cursor }, { project }) => {
    const { workspace } = await openSession(project, sessionId);
    const turn = turnId === undefined ? undefined : unwrap(await project.session(sessionId).turn(turnId));
    return callBranch(project, workspace, "diff", { limit, cursor }, turn?.checkpoint);
  },

  merge: async ({ projectId, ...merge }, { project, principal }) =>
    mergeSession(project, admit("program:write", principal, projectId), merge),

  openPullRequest: async ({ sessionId, title, expectedSha, ...pull }, context) => {
    admit("program:write", context.principal, pull.projectId);
    const { info, workspace } = await openSession(context.project, sessionId);
    if (workspace.checkout) refuse("wrong_state", `This session has ${workspace.checkout.repo} only to read.`);
    if (workspace.reach !== "shared")
      refuse("wrong_state", "This session has no branch in the project, since its starter lacked program:write.");
    const ref = expectedSha
      ? (await callBranch(context.project, workspace, "checkpoint", expectedSha)).sha
      : info.branch;
    const { pullRequestHandlers } = await import("../code-hosts/pull-requests.ts");
    return pullRequestHandlers.open(
      { ...pull, ref, name: info.branch, title: title ?? (info.title || info.branch) },
      context,
    );
  },
};
