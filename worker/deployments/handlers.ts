import { unwrap } from "../../core/errors.ts";
import { toPage } from "../../core/operations/contract.ts";
import { actorOf } from "../access/principal.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";

export const deploymentHandlers: Handlers<"deployments"> = {
  create: async ({ ref, enable }, { project, principal }) => {
    const commitSha = unwrap(await project.repository().resolve(ref));
    return unwrap(
      await project.project().deploy(commitSha, { actor: actorOf(principal), access: principal.access }, enable),
    );
  },

  list: async ({ limit, cursor }, { project }) =>
    toPage(await project.project().deployments(cursor, limit + 1), limit, ({ id }) => id),
};

export const settingHandlers: Handlers<"settings"> = {
  get: async (_, { project }) => project.project().settings(),
  set: async ({ projectId: _, ...changes }, { project, principal }) =>
    project.project().changeSettings(changes, actorOf(principal)),
};

export const workflowHandlers: Handlers<"workflows"> = {
  list: async (page, { project }) => {
    const targets = (await project.freshRouting()).workflows?.values() ?? [];
    return pageByName(
      Array.from(targets, ({ workflow, commitSha }) => ({ ...workflow, commitSha })),
      page,
    );
  },
};
