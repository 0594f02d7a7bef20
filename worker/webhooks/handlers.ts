import { refuse } from "../../core/errors.ts";
import type { WebhookView } from "../../core/operations/triggers.ts";
import type { WebhookRoute } from "../../core/routing.ts";
import { secretNamesOf } from "../../core/webhooks/config.ts";
import { actorOf } from "../access/principal.ts";
import { type Handlers, type ProjectContext, pageByName } from "../operations/handler.ts";
import { sendTest } from "./send.ts";

function webhookUrlOf({ env, project }: ProjectContext, key: string, { token }: WebhookRoute): string {
  return `${env.PUBLIC_URL}/hooks/${project.projectId}/${key}/${token}`;
}

/** A member's own has a `key` that is not its name. */
export function viewOfWebhook(context: ProjectContext, webhook: WebhookRoute, key = webhook.config.name): WebhookView {
  const { config, targets, secrets } = webhook;
  return {
    name: config.name,
    url: webhookUrlOf(context, key, webhook),
    workflows: targets.map(({ workflow }) => workflow.name),
    scheme: config.verify?.scheme ?? null,
    missingSecrets: [...new Set(secretNamesOf(config))].filter((name) => !secrets.get(name)),
  };
}

async function enabledWebhook({ project }: ProjectContext, name: string): Promise<WebhookRoute> {
  const webhook = (await project.freshRouting()).webhooks.get(name);
  return webhook && !webhook.member ? webhook : refuse("not_found", `There is no enabled webhook "${name}".`);
}

export const webhookHandlers: Handlers<"webhooks"> = {
  list: async (page, context) => {
    const { webhooks } = await context.project.freshRouting();
    return pageByName(
      [...webhooks.values()].flatMap((webhook) => (webhook.member ? [] : viewOfWebhook(context, webhook))),
      page,
    );
  },

  send: async ({ name, ...wishes }, context) => {
    // Whoever may replace the secret could sign deliveries anyway.
    if (!context.principal.access.permissions.has("secrets:write"))
      refuse("forbidden", "Sending as a webhook's sender needs the permission secrets:write too.");
    // Or a workflow that is bound to it could start itself for ever.
    if (context.principal.run) refuse("forbidden", "Only a member or a token can do that, and not a workflow's code.");
    const webhook = await enabledWebhook(context, name);
    return sendTest(context.env, webhook, webhookUrlOf(context, name, webhook), wishes);
  },

  rotate: async ({ name }, context) => {
    await enabledWebhook(context, name);
    await context.project.project().rotateWebhook(name, actorOf(context.principal));
    return viewOfWebhook(context, await enabledWebhook(context, name));
  },
};
