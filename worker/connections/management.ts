// The project, the organization and a member manage their connections with the same operations.
import { hasName } from "../../core/access/access.ts";
import { invariant, refuse, unwrap } from "../../core/errors.ts";
import type { ConnectionChange } from "../../core/operations/connections.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { Operations, OutputOf, ParsedInputOf } from "../../core/operations/index.ts";
import { connectionsOfOrganization, refuseUnknownProject } from "../../core/placement.ts";
import type { Connections } from "../../durable-objects/connections/connections.ts";
import { actorOf } from "../access/principal.ts";
import type { Handlers, OperationContext, ProjectContext } from "../operations/handler.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { askHandlers } from "./asks.ts";
import { gatewayHandlers } from "./gateway.ts";

type Context = OperationContext & Partial<ProjectContext>;

/** What a member may set without `secrets:write`. The rest would steer the project's calls to a host of their choice. */
const PERSONAL_FIELDS = ["name", "credential", "toolPolicy", "description"];

const objectOf = ({ env, principal, project }: Context): DurableObjectStub<Connections> =>
  project?.connections() ?? connectionsOfOrganization(env, principal.organizationId);

async function checkProjects({ env, principal }: Context, ids: string[]): Promise<void> {
  for (const id of new Set(ids)) {
    const { routing } = await ProjectHandle.open(env, id);
    if (routing.organizationId !== principal.organizationId) refuseUnknownProject(id);
  }
}

function checkOwn({ principal: { access } }: Context, change: ConnectionChange): void {
  if (!hasName(access.connections, change.name))
    refuse("forbidden", `Your roles do not list the connection "${change.name}".`);
  const field = Object.keys(change).find((name) => !PERSONAL_FIELDS.includes(name));
  if (field && !access.permissions.has("secrets:write"))
    refuse("forbidden", `Setting ${field} needs secrets:write. Give only a credential, to use the project's settings.`);
}

type Managing = Omit<Operations["organizationConnections"], "share">;
type Management = {
  [Action in keyof Managing]: (
    input: ParsedInputOf<Managing[Action]>,
    context: Context,
  ) => Promise<OutputOf<Managing[Action]>>;
};

function management(isOwn: boolean): Management {
  const memberIdOf = ({ principal }: Context): string => (isOwn ? principal.caller.id : "");

  const setMany: Management["setMany"] = async ({ connections }, context) => {
    const { principal, project } = context;
    const names = new Set<string>();
    for (const change of connections) {
      if (names.has(change.name)) refuse("invalid_request", `${change.name} is given twice.`);
      names.add(change.name);
      if (isOwn) checkOwn(context, change);
    }
    await checkProjects(
      context,
      connections.flatMap(({ projects = [] }) => projects),
    );
    const reach = { mayReachPrivate: (project ? await project.project().identity() : principal).isOperator };
    return { items: unwrap(await objectOf(context).set(memberIdOf(context), connections, reach, actorOf(principal))) };
  };

  return {
    list: async ({ limit, cursor = "" }, context) =>
      toPage(await objectOf(context).list(memberIdOf(context), cursor, limit + 1), limit, ({ name }) => name),

    get: async ({ name }, context) => unwrap(await objectOf(context).get({ memberId: memberIdOf(context), name })),

    set: async ({ projectId: _, ...change }: ConnectionChange & { projectId?: string }, context) => {
      const [view] = (await setMany({ connections: [change] }, context)).items;
      invariant(view, "a connection that was set has no view");
      return view;
    },

    setMany,

    delete: async ({ name }, context) => {
      unwrap(await objectOf(context).delete({ memberId: memberIdOf(context), name }, actorOf(context.principal)));
      return { name };
    },

    authorize: async ({ name, loopbackPort }, context) => {
      if (isOwn) checkOwn(context, { name });
      const key = { memberId: memberIdOf(context), name };
      return unwrap(await objectOf(context).authorize(key, actorOf(context.principal), loopbackPort));
    },

    finishAuthorizing: async ({ url }, context) =>
      unwrap(await objectOf(context).finishAuthorizing(memberIdOf(context), url, actorOf(context.principal))),
  };
}

export const ownConnectionHandlers: Handlers<"ownConnections"> = management(true);

export const organizationConnectionHandlers: Handlers<"organizationConnections"> = {
  ...management(false),
  share: async ({ name, add, remove }, context) => {
    await checkProjects(context, add);
    return unwrap(await objectOf(context).share(name, add, remove, actorOf(context.principal)));
  },
};

export const connectionHandlers: Handlers<"connections"> = {
  ...management(false),
  ...gatewayHandlers,
  ...askHandlers,

  // With those that the organization shares, unless the project has one of that name.
  list: async ({ projectId, limit, cursor = "" }, { env, principal, project }) => {
    const [shared, own] = await Promise.all([
      connectionsOfOrganization(env, principal.organizationId).list("", cursor, limit + 1, projectId),
      project.connections().list("", cursor, limit + 1),
    ]);
    const byName = new Map([...shared, ...own].map(({ projects: _, ...view }) => [view.name, view]));
    // In SQLite's order, which the cursor goes by.
    const views = [...byName.values()].sort((a, b) => Buffer.compare(Buffer.from(a.name), Buffer.from(b.name)));
    return toPage(views, limit, ({ name }) => name);
  },
};
