import { STORE_PREFIX } from "../../core/access/access.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import { DEFAULT_BRANCH, type FileChange } from "../../core/operations/files.ts";
import { checkRoleChanges } from "../access/handouts.ts";
import { actorOf, forgetAccess, type Principal } from "../access/principal.ts";
import type { Handlers } from "../operations/handler.ts";
import { authorOf, draftOwnerOf } from "./callers.ts";

/** Gives the role files among them. */
export function checkFiles(principal: Principal, files: Record<string, FileChange>): string[] {
  const stored = Object.keys(files).find((path) => path.startsWith(STORE_PREFIX) && files[path] !== null);
  if (stored)
    refuse(
      "invalid_request",
      `${cut(stored, 200)} cannot be committed: store/ is the document store. Write it as a document, or move it.`,
    );
  return checkRoleChanges(principal, files);
}

export const commitHandlers: Handlers<"commits"> = {
  create: async ({ projectId, ...change }, { project, principal }) => {
    const paths = checkFiles(principal, change.files);
    const changesRoles = paths.length > 0 && change.branch === DEFAULT_BRANCH;
    const changedRoles = changesRoles ? paths : undefined;
    const reply = await project.repository().commit({
      ...change,
      author: authorOf(principal),
      actor: actorOf(principal),
      changedRoles,
    });
    if (changesRoles) forgetAccess(projectId);
    return unwrap(reply);
  },
};

export const fileHandlers: Handlers<"files"> = {
  read: async ({ ref, path }, { project, principal }) => {
    return unwrap(await project.repository().read({ ref, path }, draftOwnerOf(principal))).bytes;
  },

  list: async ({ ref, limit, cursor }, { project, principal }) => {
    return unwrap(await project.repository().list({ ref, limit, cursor }, draftOwnerOf(principal)));
  },
};

export const historyHandlers: Handlers<"history"> = {
  refs: async (page, { project }) => unwrap(await project.repository().refs(page)),
  log: async (request, { project, principal }) =>
    unwrap(await project.repository().log(request, draftOwnerOf(principal))),
  tree: async (request, { project, principal }) =>
    unwrap(await project.repository().tree(request, draftOwnerOf(principal))),
  find: async (request, { project, principal }) =>
    unwrap(await project.repository().find(request, draftOwnerOf(principal))),
  compare: async (request, { project, principal }) =>
    unwrap(await project.repository().compare(request, draftOwnerOf(principal))),
  diff: async (request, { project, principal }) =>
    unwrap(await project.repository().diff(request, draftOwnerOf(principal))),
  search: async (request, { project, principal }) =>
    unwrap(await project.repository().search(request, draftOwnerOf(principal))),
};
