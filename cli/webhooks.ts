import { randomBytes } from "node:crypto";
import type { JsonSchema } from "../core/manifest.ts";
import type { WebhookView } from "../core/operations/triggers.ts";
import type { Verification, WebhookConfig } from "../core/webhooks/config.ts";
import { paginate } from "../sdk/client/index.ts";
import type { OpenProject } from "./projects.ts";

export interface WebhookBinding {
  config: WebhookConfig;
  inputSchema: JsonSchema;
}

export function listWebhooks({ client, projectId }: OpenProject): Promise<WebhookView[]> {
  return Array.fromAsync(paginate(client.webhooks.list, { projectId }));
}

/** Those of the live deployment. */
export async function webhookBindings({ client, projectId }: OpenProject): Promise<WebhookBinding[]> {
  const workflows = await Array.fromAsync(paginate(client.workflows.list, { projectId }));
  return workflows.flatMap(({ triggers = [], inputSchema }) =>
    triggers.flatMap((trigger) => (trigger.kind === "webhook" ? [{ config: trigger.config, inputSchema }] : [])),
  );
}

/** Hex is valid under every `secretEncoding`. */
export function newWebhookSecret(verify?: Verification): string {
  return (verify?.scheme === "hmac" ? verify.secretPrefix : "") + randomBytes(32).toString("hex");
}
