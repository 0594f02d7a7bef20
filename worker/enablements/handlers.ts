import { lackFor } from "../../core/access/access.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import type { Page } from "../../core/operations/contract.ts";
import type { EnablementView } from "../../core/operations/enablements.ts";
import type { Enablement, Enabler } from "../../core/routing.ts";
import { actorOf, type Principal } from "../access/principal.ts";
import { type Handlers, type ProjectContext, pageByName } from "../operations/handler.ts";
import { viewOfWebhook } from "../webhooks/handlers.ts";
import { principalOfEnabler, suspensionOf } from "./standing.ts";

async function viewOf(
  context: ProjectContext,
  { workflow, commitSha, deploymentId, member }: Enablement,
): Promise<EnablementView> {
  const { env, project, principal } = context;
  const view = { workflowName: workflow.name, commitSha };
  const isLive = project.routing.workflows?.get(workflow.name)?.deploymentId === deploymentId;
  if (!member) return { ...view, status: isLive ? "active" : "stale" };
  const reason = suspensionOf(await principalOfEnabler(env, project, member), workflow);
  const webhooks = [...project.routing.webhooks]
    .filter(
      ([, route]) =>
        route.member?.id === member.id && route.targets.some((target) => target.workflow.name === workflow.name),
    )
    .map(([key, route]) => viewOfWebhook(context, route, key));
  // Whoever has the URL starts runs as that member.
  const isOwn = member.id === principal.caller.id && !principal.run;
  return {
    ...view,
    memberId: member.id,
    status: reason ? "suspended" : "active",
    reason,
    webhooks: isOwn ? webhooks : undefined,
  };
}

async function list(
  context: ProjectContext,
  page: { limit: number; cursor?: string },
  isWanted: (enablement: Enablement) => boolean,
): Promise<Page<EnablementView>> {
  const named = (await context.project.freshRouting()).enablements
    .filter(isWanted)
    .map((enablement) => ({ name: `${enablement.workflow.name} ${enablement.member?.id ?? ""}`, enablement }));
  const { items, nextCursor } = pageByName(named, page);
  return { items: await Promise.all(items.map(({ enablement }) => viewOf(context, enablement))), nextCursor };
}

async function enable(
  context: ProjectContext,
  workflowName: string,
  digest: string,
  member?: Enabler,
): Promise<EnablementView> {
  const { project, principal } = context;
  unwrap(
    await project
      .project()
      .enable(workflowName, digest, { actor: actorOf(principal), access: principal.access }, member),
  );
  const { items } = await list(
    context,
    { limit: 1 },
    (one) => one.workflow.name === workflowName && one.member?.id === member?.id,
  );
  return items[0] ?? refuse("wrong_state", `${workflowName} was enabled, and has been disabled since.`);
}

async function disable(
  { project, principal }: ProjectContext,
  workflowName: string,
  memberId: string | undefined,
): Promise<{ workflowName: string }> {
  unwrap(await project.project().disable(workflowName, memberId, actorOf(principal)));
  return { workflowName };
}

export const enablementHandlers: Handlers<"enablements"> = {
  preview: async ({ workflowName }, { project }) => unwrap(await project.project().preview(workflowName)),
  enable: ({ workflowName, digest }, context) => enable(context, workflowName, digest),
  disable: ({ workflowName, memberId }, context) => disable(context, workflowName, memberId),
  list: (page, context) => list(context, page, () => true),
};

export function enablerOf({ caller, isOwner, run }: Principal): Enabler {
  if (caller.kind !== "member" || run) refuse("forbidden", "Only a member, in person, has enablements of their own.");
  return { id: caller.id, isOwner };
}

export const ownEnablementHandlers: Handlers<"ownEnablements"> = {
  preview: async ({ workflowName }, { project, principal }) =>
    unwrap(await project.project().preview(workflowName, enablerOf(principal).id)),

  enable: async ({ workflowName, digest }, context) => {
    const { project, principal } = context;
    const enabler = enablerOf(principal);
    const preview = unwrap(await project.project().preview(workflowName, enabler.id));
    const lack = lackFor(workflowName, preview, principal.access, principal.caller.grants);
    if (lack) refuse("forbidden", `Enabling ${workflowName} takes ${lack}, which you do not hold.`);
    return enable(context, workflowName, digest, enabler);
  },

  disable: ({ workflowName }, context) => disable(context, workflowName, enablerOf(context.principal).id),
  list: (page, context) => list(context, page, ({ member }) => member?.id === context.principal.caller.id),
};
