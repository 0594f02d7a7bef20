import { hasName } from "../../core/access/access.ts";
import { unwrap } from "../../core/errors.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { WorkflowView } from "../../core/operations/deployments.ts";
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

/** What it takes to choose a workflow and to start it. */
function outsideOf(view: WorkflowView): WorkflowView {
  const { name, displayName, description, icon, inputSchema, outputSchema, controls, commitSha, triggerKinds } = view;
  return { name, displayName, description, icon, inputSchema, outputSchema, controls, commitSha, triggerKinds };
}

export const workflowHandlers: Handlers<"workflows"> = {
  list: async (page, { project, principal: { access } }) => {
    const targets = (await project.freshRouting()).workflows?.values() ?? [];
    const views = Array.from(targets, ({ workflow, commitSha }) => ({
      ...workflow,
      commitSha,
      triggerKinds: [...new Set(workflow.triggers.map(({ kind }) => kind))],
    }));
    if (access.permissions.has("program:read")) return pageByName(views, page);
    return pageByName(views.filter(({ name }) => hasName(access.workflows, name)).map(outsideOf), page);
  },
};
