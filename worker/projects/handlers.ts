import { eq } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { createOrganization } from "../../core/directory.ts";
import { refuse } from "../../core/errors.ts";
import { newProjectId, regionOfProject } from "../../core/ids.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { ProjectView } from "../../core/operations/projects.ts";
import { directoryOf, Placement } from "../../core/placement.ts";
import { projects } from "../../core/schema/directory.ts";
import type { Env } from "../../durable-objects/env.ts";
import { refuseUnconfined } from "../access/authenticate.ts";
import { actorOf } from "../access/principal.ts";
import { urlOfResource } from "../oauth/addresses.ts";
import { type Handlers, refuseCursor } from "../operations/handler.ts";
import { applyPolicy } from "../policies/handlers.ts";
import { listProjects } from "./listing.ts";

function viewOf(env: Env, { id, name, region }: Pick<ProjectView, "id" | "name" | "region">): ProjectView {
  return { id, name, region, gitUrl: `${env.PUBLIC_URL}/git/${id}.git`, mcpUrl: urlOfResource(env, { projectId: id }) };
}

export const organizationHandlers: Handlers<"organizations"> = {
  create: ({ name }, { env, principal }) => {
    if (env.OPERATOR_ONLY) refuseUnconfined();
    const creator = { actor: actorOf(principal), organizationId: principal.organizationId };
    return query(createOrganization(directoryOf(env), { name, isOperator: false }, creator));
  },
};

export const regionHandlers: Handlers<"regions"> = {
  list: async ({ limit, cursor }, { env }) => {
    const regions = env.REGIONS.map(({ id }) => ({ id }));
    return toPage(regions.slice(regions.findIndex(({ id }) => id === cursor) + 1), limit, ({ id }) => id);
  },
};

export const projectHandlers: Handlers<"projects"> = {
  create: async ({ name, region: wanted, shards }, { env, principal: { organizationId, isOperator } }) => {
    const regions = env.REGIONS.map(({ id }) => id);
    const region =
      regions.find((id) => id === (wanted ?? id)) ??
      refuse("invalid_request", `There is no region "${wanted}". Choose one of: ${regions.join(", ")}.`);
    const id = newProjectId(region);
    const directory = directoryOf(env);
    await query(directory.insert(projects).values({ id, organizationId, name, region }));
    const placement = new Placement(env, id);
    await placement.project().create({ organizationId, isOperator, name, shards });
    await applyPolicy(env, placement, organizationId);
    await query(directory.update(projects).set({ isReady: true }).where(eq(projects.id, id)));
    return viewOf(env, { id, name, region });
  },

  list: async ({ limit, cursor }, { env, principal }) => {
    if (cursor && !regionOfProject(cursor)) refuseCursor();
    const views = (await listProjects(env, principal, limit + 1, cursor)).map((row) => viewOf(env, row));
    return toPage(views, limit, ({ id }) => id);
  },

  get: async ({ projectId }, { env, project }) => {
    return viewOf(env, { id: projectId, name: project.routing.name, region: project.region.id });
  },
};
