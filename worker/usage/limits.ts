import { DEFAULT_HOLDER, type Limits } from "../../core/access/limits.ts";
import { OWNER_ROLE } from "../../core/access/role.ts";
import { type Caller, standsForProject } from "../../core/caller.ts";
import type { Metered } from "../../core/engine/tally.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { slotOfKey } from "../../core/ids.ts";
import type { LimitsView } from "../../core/operations/usage.ts";
import { actorOf, forgetAccess, rememberedLimits } from "../access/principal.ts";
import type { Handlers } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

const NO_LIMITS: Limits = { perMinute: null, perDay: null, perMonth: null };

function meteredBy(project: ProjectHandle, holderId: string, limits: Limits): Metered | undefined {
  if (Object.values(limits).every((limit) => limit === null)) return undefined;
  return { holderId, limits, homeShard: project.routing.slots[slotOfKey(holderId)] ?? 0 };
}

async function limitsOf(project: ProjectHandle, { id, roles }: Caller): Promise<Limits> {
  if (roles.includes(OWNER_ROLE)) return NO_LIMITS;
  return (await rememberedLimits(project, id)) ?? refuse("forbidden", `${id} no longer has access to this project.`);
}

/** For a token or a member. Undefined for one who has no limit. */
export async function meteredAs(project: ProjectHandle, caller: Caller): Promise<Metered | undefined> {
  return meteredBy(project, caller.id, await limitsOf(project, caller));
}

/** For a session that is created, or set to work. Refuses past the caller's limits. */
export async function countStart(project: ProjectHandle, caller: Caller): Promise<void> {
  const metered = standsForProject(caller) ? undefined : await meteredAs(project, caller);
  if (metered) unwrap(await project.shard(metered.homeShard).lendStarts(metered, 1));
}

async function viewOf(project: ProjectHandle, holderId: string, limits: Limits | undefined): Promise<LimitsView> {
  if (!limits) refuse("not_found", `The project has no token or membership "${holderId}". Owners have no limits.`);
  const metered = meteredBy(project, holderId, limits);
  const tally = metered && (await project.shard(metered.homeShard).tally(metered));
  return { holderId, ...limits, usedToday: tally?.today ?? null, usedThisMonth: tally?.thisMonth ?? null };
}

export const limitHandlers: Handlers<"limits"> = {
  own: async (_, { project, principal: { caller } }) => viewOf(project, caller.id, await limitsOf(project, caller)),

  get: async ({ holderId }, { project }) => viewOf(project, holderId, await project.project().limitsOf(holderId)),

  set: async ({ projectId, holderId, ...limits }, { project, principal }) => {
    await project.project().setLimits(holderId, limits, actorOf(principal));
    forgetAccess(projectId);
    return viewOf(project, holderId, await project.project().limitsOf(holderId));
  },

  getDefaults: async (_, { project }) => project.project().defaultLimits(),

  setDefaults: async ({ projectId, ...limits }, { project, principal }) => {
    await project.project().setLimits(DEFAULT_HOLDER, limits, actorOf(principal));
    forgetAccess(projectId);
    return limits;
  },
};
