import { refuse } from "../../core/errors.ts";
import type { WebhookView } from "../../core/operations/triggers.ts";
import type { WebhookRoute } from "../../core/routing.ts";
import { type Handlers, type ProjectContext, pageByName } from "../operations/handler.ts";

function viewOf({ env, project }: ProjectContext, { config: { name }, token, targets }: WebhookRoute): WebhookView {
  const url = `${env.PUBLIC_URL}/hooks/${project.projectId}/${name}/${token}`;
  return { name, url, workflows: targets.map(({ workflow }) => workflow.name) };
}

async function enabledWebhook({ project }: ProjectContext, name: string): Promise<WebhookRoute> {
  return (
    (await project.freshRouting()).webhooks.get(name) ?? refuse("not_found", `There is no enabled webhook "${name}".`)
  );
}

export const webhookHandlers: Handlers<"webhooks"> = {
  list: async (page, context) => {
    const { webhooks } = await context.project.freshRouting();
    return pageByName(
      Array.from(webhooks.values(), (webhook) => viewOf(context, webhook)),
      page,
    );
  },

  rotate: async ({ name }, context) => {
    await enabledWebhook(context, name);
    await context.project.project().rotateWebhook(name);
    return viewOf(context, await enabledWebhook(context, name));
  },
};
