import { unwrap } from "../../core/errors.ts";
import type { Handlers } from "../operations/handler.ts";

export const commitHandlers: Handlers<"commits"> = {
  create: async ({ projectId: _, ...change }, { project, principal: { caller } }) => {
    const author = { name: caller.id, email: `${caller.id}@foldwork.invalid` };
    return unwrap(await project.repository().commit({ ...change, author }));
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
