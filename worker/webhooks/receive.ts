// A delivery needs no database: the URL names the project's region, and its objects know the rest.

import { type Caller, callerOfProject } from "../../core/caller.ts";
import { Refusal, refuse } from "../../core/errors.ts";
import { inputText } from "../../core/input-text.ts";
import { WEBHOOK_BODY_DEFAULT_BYTES, WEBHOOK_INPUT_MAX_BYTES } from "../../core/limits.ts";
import type { WebhookRoute } from "../../core/routing.ts";
import { passes } from "../../core/triggers/where.ts";
import type { Env } from "../../durable-objects/env.ts";
import { principalOfEnabler, suspensionOf } from "../enablements/standing.ts";
import type { RequestBody } from "../http/body.ts";
import type { RequestContext } from "../http/route.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { misfitOf } from "../runs/check-input.ts";
import { type PlannedRun, placingKeyOf, plannedRunOf, startRuns } from "../runs/start.ts";
import { admit } from "./admit.ts";
import type { WebhookPayload } from "./payload.ts";
import { isSameSecret } from "./verify.ts";

function refuseUnknownWebhook(): never {
  refuse("not_found", "There is no webhook at this URL. Its token may have been rotated, or its workflow not enabled.");
}

export async function receiveWebhook({ req, env }: RequestContext, body: RequestBody): Promise<Response> {
  const { projectId = "", name = "", token = "" }: Record<string, string> = req.param();
  const project = await ProjectHandle.open(env, projectId).catch((error) => {
    throw error instanceof Refusal ? refuseUnknownWebhook() : error;
  });
  const requestId = crypto.randomUUID();
  return project.withRouting(async ({ webhooks }) => {
    const webhook = webhooks.get(name);
    if (!webhook || !isSameSecret(Buffer.from(token), Buffer.from(webhook.token))) refuseUnknownWebhook();
    const maxBytes = webhook.config.maxBodyBytes ?? WEBHOOK_BODY_DEFAULT_BYTES;
    const bytes = await body.bytes(maxBytes, " The trigger's maxBodyBytes sets it.");
    const admission = admit(webhook, req.raw, bytes, env.PUBLIC_URL, Date.now());
    if (admission.handshake) return admission.handshake;
    const { payload, deliveryId, acknowledgment } = admission;
    const delivery = { name, payload, deliveryId, requestId, ...(await callerOf(env, project, webhook)) };
    const accepted = await deliver(project, webhook, delivery);
    return acknowledgment ?? accepted;
  });
}

interface Delivery {
  /** As in its URL. */
  name: string;
  payload: WebhookPayload;
  deliveryId: string | undefined;
  requestId: string;
  caller: Caller;
  isLimited?: boolean;
}

async function callerOf(
  env: Env,
  project: ProjectHandle,
  { config, member, targets }: WebhookRoute,
): Promise<Pick<Delivery, "caller" | "isLimited">> {
  if (!member) return { caller: callerOfProject("webhook", config.name) };
  const principal = await principalOfEnabler(env, project, member);
  if (!principal || targets.some(({ workflow }) => suspensionOf(principal, workflow)))
    refuse("forbidden", "This webhook is suspended: the member who enabled it has lost access that it needs.");
  // Whatever its member may do in person, a delivery reaches no other caller's run.
  return { caller: principal.caller, isLimited: true };
}

async function deliver(
  project: ProjectHandle,
  { config, targets: bound }: WebhookRoute,
  delivery: Delivery,
): Promise<Response> {
  const { payload, deliveryId, requestId, caller, isLimited } = delivery;
  const input = { source: "webhook", payload };
  const text = inputText(input, WEBHOOK_INPUT_MAX_BYTES);
  const targets = bound.filter(({ workflow }) =>
    workflow.triggers.some(
      (binding) =>
        binding.kind === "webhook" && binding.config.name === config.name && passes(binding.config.where, input),
    ),
  );
  const misfits = targets.map(({ workflow }) => misfitOf(workflow, input));
  const skipped = misfits.filter((misfit) => misfit !== undefined);
  const plannedRuns = targets
    .filter((_, index) => !misfits[index])
    .map(
      (target): PlannedRun => ({ ...plannedRunOf(target, input, "webhook", caller), enabledAs: target.workflow.name }),
    );

  // Runs without a key start together. One with a key must start in that key's slot, under a receipt of its own.
  const groups = Map.groupBy(plannedRuns, (planned) =>
    placingKeyOf(planned) === undefined ? "" : planned.workflowName,
  );
  const misfit = plannedRuns.length === 0 && skipped.length > 0 ? skipped.join(" ") : undefined;
  const runIds: string[] = [];
  // Even with nothing to start a shard is asked, since newer routing may want the delivery.
  for (const [name, group] of groups.size === 0 ? [["", []] as [string, PlannedRun[]]] : groups) {
    const receipt = deliveryId
      ? { key: JSON.stringify(["webhook", delivery.name, deliveryId, name]), digest: null }
      : undefined;
    // Should a later group find the routing old, all are sent again, so even a delivery without an id needs receipts.
    const own = groups.size > 1 ? { key: JSON.stringify(["request", requestId, name]), digest: null } : undefined;
    runIds.push(...(await startRuns(project, group, text, { receipt: receipt ?? own, isLimited, misfit })).runIds);
  }
  return Response.json({ runIds, skipped: skipped.length > 0 ? skipped : undefined }, { status: 202 });
}
