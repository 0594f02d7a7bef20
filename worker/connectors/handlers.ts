import { unwrap } from "../../core/errors.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { Handlers } from "../operations/handler.ts";
import { addConnector, planConnector } from "./add.ts";
import { searchRegistry } from "./registry.ts";

export const connectorHandlers: Handlers<"connectors"> = {
  search: (input, { env }) => searchRegistry(env, input),
  add: async (input, context) => addConnector(context, await planConnector(context, input)),
};

export const consentHandlers: Handlers<"consents"> = {
  list: async ({ limit, cursor = "" }, { project, principal }) =>
    toPage(await project.connections().consents(principal.caller.id, cursor, limit + 1), limit, ({ agent }) => agent),

  withdraw: async ({ agent }, { project, principal }) => {
    unwrap(await project.connections().withdrawConsent(principal.caller.id, agent));
    return { agent };
  },
};
