import { unwrap } from "../../core/errors.ts";
import { modelsOfOrganization } from "../../core/placement.ts";
import type { Models } from "../../durable-objects/models/models.ts";
import { actorOf } from "../access/principal.ts";
import { type Handlers, type OperationContext, pageByName } from "../operations/handler.ts";

export const modelsOf = ({ env, principal }: OperationContext): DurableObjectStub<Models> =>
  modelsOfOrganization(env, principal.organizationId);

export const modelProviderHandlers: Handlers<"modelProviders"> = {
  list: async (page, context) => pageByName(await modelsOf(context).providers(), page),

  set: async (settings, context) => {
    const { principal } = context;
    const reach = { mayReachPrivate: principal.isOperator };
    return unwrap(await modelsOf(context).setProvider(settings, reach, actorOf(principal)));
  },

  delete: async ({ name }, context) => {
    unwrap(await modelsOf(context).deleteProvider(name, actorOf(context.principal)));
    return { name };
  },
};
