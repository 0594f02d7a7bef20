import { refuse, unwrap } from "../../core/errors.ts";
import { OwnPrice } from "../../core/models/price.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { CapView } from "../../core/operations/model-costs.ts";
import type { Scope } from "../../durable-objects/models/caps.ts";
import { actorOf } from "../access/principal.ts";
import { budgetOf } from "../agents/resolve.ts";
import { type Handlers, type OperationContext, pageByName } from "../operations/handler.ts";
import { modelsOf } from "./providers.ts";

export const modelPriceHandlers: Handlers<"modelPrices"> = {
  list: async (page, context) => pageByName(await modelsOf(context).prices(), page),

  get: async ({ provider, model }, context) => unwrap(await modelsOf(context).price(`${provider}/${model}`)),

  set: async ({ provider, model, ...fields }, context) => {
    const name = `${provider}/${model}`;
    const price =
      OwnPrice.safeParse(fields).data ??
      refuse(
        "invalid_request",
        "Give inputPerMtok and outputPerMtok, with or without the cache's rates, or only sameAs.",
      );
    unwrap(await modelsOf(context).setPrice(name, price, actorOf(context.principal)));
    return { name, ...price };
  },

  delete: async ({ provider, model }, context) => {
    const name = `${provider}/${model}`;
    unwrap(await modelsOf(context).deletePrice(name, actorOf(context.principal)));
    return { name };
  },
};

export const modelUsageHandlers: Handlers<"modelUsage"> = {
  ofProject: async ({ projectId, ...days }, context) => modelsOf(context).usage(days, projectId),

  calls: async ({ projectId, sessionId, cursor, limit }, context) =>
    toPage(await modelsOf(context).calls(projectId, sessionId, cursor, limit + 1), limit, ({ id }) => id),

  ofOrganization: async (days, context) => {
    const models = modelsOf(context);
    const [{ total, byModel }, byProject] = await Promise.all([models.usage(days), models.usageByProject(days)]);
    return { total, byModel, byProject };
  },
};

async function setCap(
  { capUsd, ...scope }: Scope & { capUsd: number | null },
  context: OperationContext,
): Promise<CapView> {
  return unwrap(await modelsOf(context).setCap(scope, capUsd, actorOf(context.principal)));
}

const capOf = async (scope: Scope, context: OperationContext): Promise<CapView> => modelsOf(context).cap(scope);

export const spendingCapHandlers: Handlers<"spendingCaps"> = {
  ofOrganization: (_, context) => capOf({}, context),
  setOfOrganization: setCap,
  ofProject: capOf,
  setOfProject: setCap,
  ofSession: async (scope, context) => {
    const { rootId } = unwrap(await context.project.session(scope.sessionId).info());
    const { agent } = unwrap(await context.project.session(rootId).info());
    return modelsOf(context).cap({ ...scope, sessionId: rootId }, await budgetOf(context.project, agent));
  },
  setOfSession: async (wanted, context) => {
    const { rootId } = unwrap(await context.project.session(wanted.sessionId).info());
    return setCap({ ...wanted, sessionId: rootId }, context);
  },
};
