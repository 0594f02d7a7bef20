import { unwrap } from "../../core/errors.ts";
import { DEFAULT_BRANCH } from "../../core/operations/files.ts";
import { forgetAccess } from "../access/principal.ts";
import type { Handlers } from "../operations/handler.ts";
import { authorOf, pusherOf } from "./callers.ts";

export const mergeHandlers: Handlers<"merges"> = {
  create: async ({ projectId, ...merge }, { project, principal }) => {
    const reply = await project.repository().merge({ ...merge, author: authorOf(principal) }, pusherOf(principal));
    if (merge.into === DEFAULT_BRANCH && !merge.dryRun) forgetAccess(projectId);
    return unwrap(reply);
  },
};

export const branchHandlers: Handlers<"branches"> = {
  create: async ({ projectId, ...branch }, { project, principal }) => {
    const reply = await project.repository().createBranch(branch, pusherOf(principal));
    if (branch.name === DEFAULT_BRANCH) forgetAccess(projectId);
    return unwrap(reply);
  },

  delete: async (branch, { project, principal }) =>
    unwrap(await project.repository().deleteBranch(branch, pusherOf(principal))),
};
