import { refuse, unwrap } from "../../core/errors.ts";
import type { Drafter } from "../../durable-objects/repository/draft.ts";
import { forgetAccess, type Principal } from "../access/principal.ts";
import type { Handlers } from "../operations/handler.ts";
import { authorOf, draftOwnerOf, pusherOf } from "./callers.ts";
import { checkFiles } from "./handlers.ts";

function drafterOf(principal: Principal): Drafter {
  if (!draftOwnerOf(principal)) refuse("forbidden", "A workflow cannot use its caller's draft. Commit to a branch.");
  return { ...pusherOf(principal), author: authorOf(principal) };
}

export const draftHandlers: Handlers<"drafts"> = {
  get: async (_, { project, principal }) => unwrap(await project.repository().draftStatus(drafterOf(principal))),

  save: async (request, { project, principal }) => {
    checkFiles(principal, request.files);
    return unwrap(await project.repository().saveDraft(request, drafterOf(principal)));
  },

  publish: async (request, { project, principal }) => {
    const reply = await project.repository().publishDraft(request, drafterOf(principal));
    forgetAccess(project.projectId);
    return unwrap(reply);
  },

  update: async (request, { project, principal }) =>
    unwrap(await project.repository().updateDraft(request, drafterOf(principal))),

  discard: async (request, { project, principal }) =>
    unwrap(await project.repository().discardDraft(request, drafterOf(principal))),
};
