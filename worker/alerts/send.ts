import { type Answer, answer, refuse } from "../../core/errors.ts";
import { fetchOutside, type Reach } from "../../core/outbound.ts";
import type { AlertDelivery } from "../../core/protocol/alerts.ts";
import type { Env } from "../../durable-objects/env.ts";
import { sendMail } from "../mail/send.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { mailOf, signedWebhookOf, slackMessageOf } from "./formats.ts";
import { checkReaders } from "./readers.ts";
import { viewOfAlert } from "./view.ts";

const SEND_TIMEOUT_MS = 15_000;

export async function reachOf(project: ProjectHandle): Promise<Reach> {
  return { mayReachPrivate: (await project.project().identity()).isOperator };
}

/** The answer's body is not kept, since it may quote the URL. */
async function post(project: ProjectHandle, url: string, body: string, more?: Record<string, string>): Promise<void> {
  const reach = await reachOf(project);
  const headers = { "content-type": "application/json", "user-agent": "Foldwork", ...more };
  const signal = AbortSignal.timeout(SEND_TIMEOUT_MS);
  const response = await fetchOutside(url, { method: "POST", headers, body, signal }, reach);
  await response.body?.cancel();
  if (!response.ok) refuse("upstream_refused", `${new URL(url).host} answered ${response.status}.`);
}

/** One attempt. */
export function sendAlert(env: Env, projectId: string, delivery: AlertDelivery): Promise<Answer<void>> {
  return answer(async () => {
    const { alert, destination } = delivery;
    const project = await ProjectHandle.open(env, projectId);
    await checkReaders(env, project, delivery, alert.kind === "test" ? [] : [alert.kind]);
    const view = viewOfAlert(env, project, alert);
    if (destination.type === "email") return sendMail(env, { to: destination.address, ...mailOf(view) });
    if (destination.type === "slack") return post(project, destination.url, JSON.stringify(slackMessageOf(view)));
    const { body, headers } = signedWebhookOf(view, destination.secret);
    return post(project, destination.url, body, headers);
  });
}
