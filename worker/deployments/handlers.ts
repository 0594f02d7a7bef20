import { unwrap } from "../../core/errors.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";

export const deploymentHandlers: Handlers<"deployments"> = {
  create: async ({ ref, enable }, { project, principal }) => {
    const commitSha = unwrap(await project.repository().resolve(ref));
    return unwrap(await project.project().deploy(commitSha, { enable, callerId: principal.caller.id }));
  },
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
