import { STORE_PREFIX } from "../../core/access/access.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import { DEFAULT_BRANCH } from "../../core/operations/files.ts";
import { checkRoleChanges } from "../access/handouts.ts";
import { actorOf, forgetAccess } from "../access/principal.ts";
import type { Handlers } from "../operations/handler.ts";
import { authorOf } from "./callers.ts";

export const commitHandlers: Handlers<"commits"> = {
  create: async ({ projectId, ...change }, { project, principal }) => {
    const stored = Object.keys(change.files).find(
      (path) => path.startsWith(STORE_PREFIX) && change.files[path] !== null,
    );
    if (stored)
      refuse(
        "invalid_request",
        `${cut(stored, 200)} cannot be committed: store/ is the document store. Write it as a document, or move it.`,
      );
    const paths = checkRoleChanges(principal, change.files);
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
  read: async ({ ref, path }, { project }) => {
    return unwrap(await project.repository().read({ ref, path })).bytes;
  },

  list: async ({ ref, limit, cursor }, { project }) => {
    return unwrap(await project.repository().list({ ref, limit, cursor }));
  },
};

export const historyHandlers: Handlers<"history"> = {
  refs: async (page, { project }) => unwrap(await project.repository().refs(page)),
  log: async (request, { project }) => unwrap(await project.repository().log(request)),
  tree: async (request, { project }) => unwrap(await project.repository().tree(request)),
  diff: async (request, { project }) => unwrap(await project.repository().diff(request)),
  search: async (request, { project }) => unwrap(await project.repository().search(request)),
};
