import { refuse, unwrap } from "../../core/errors.ts";
import { type ModelApi, splitModelName } from "../../core/models/provider.ts";
import { modelsOfOrganization } from "../../core/placement.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Models } from "../../durable-objects/models/models.ts";
import { actorOf } from "../access/principal.ts";
import { type Handlers, type OperationContext, pageByName } from "../operations/handler.ts";

export const modelsOf = ({ env, principal }: OperationContext): DurableObjectStub<Models> =>
  modelsOfOrganization(env, principal.organizationId);

/** Which API the provider of a PROVIDER/MODEL speaks. Refuses with what to do where there is no such provider. */
export async function apiOfModel(env: Env, organizationId: string, modelName: string): Promise<ModelApi> {
  const providers = await modelsOfOrganization(env, organizationId).providers();
  const { provider } = splitModelName(modelName);
  const api = providers.find(({ name }) => name === provider)?.api;
  if (api) return api;
  const state =
    providers.length === 0
      ? "No model provider is configured."
      : `There is no model provider "${provider}", only ${providers.map(({ name }) => name).join(", ")}.`;
  refuse("wrong_state", `${state} An owner can add one with \`foldwork providers add ${provider}\`.`);
}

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
