// A delivery needs no database: the URL names the project's region, and its objects know the rest.

import { type Arrival, newDeliveryId } from "../../core/deliveries.ts";
import { Refusal } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import { WEBHOOK_BODY_DEFAULT_BYTES } from "../../core/limits.ts";
import type { WebhookRoute } from "../../core/routing.ts";
import { excerptOf } from "../deliveries/masking.ts";
import type { RequestBody } from "../http/body.ts";
import type { RequestContext } from "../http/route.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { admit } from "./admit.ts";
import { answerOf } from "./answer.ts";
import { isMultipart, parseMultipart } from "./body.ts";
import { deliver, type Outcome } from "./deliver.ts";
import { logTurnedAway } from "./turned-away.ts";
import { isSameSecret } from "./verify.ts";

const UNKNOWN_WEBHOOK = {
  code: "not_found",
  message: "There is no webhook at this URL. Its token may have been rotated, or its workflow not enabled.",
} as const;

export async function receiveWebhook(context: RequestContext, body: RequestBody): Promise<Response> {
  const { req, env } = context;
  const { projectId = "", name = "", token = "" }: Record<string, string> = req.param();
  const arrivedAtMs = Date.now();
  const id = newDeliveryId(arrivedAtMs);
  const project = await ProjectHandle.open(env, projectId).catch((error) => {
    throw error instanceof Refusal ? new Refusal(UNKNOWN_WEBHOOK) : error;
  });
  // A refusal that a shard has confirmed is returned, since one that is thrown has the routing checked again.
  const reply = await project.withRouting(async ({ webhooks }) => {
    const webhook = webhooks.get(name);
    const arrival: Arrival = {
      id,
      route: webhook ? name : "",
      memberId: webhook?.member?.id,
      method: cut(req.method, 20),
    };
    if (webhook && isSameSecret(Buffer.from(token), Buffer.from(webhook.token)))
      return receive(context, body, project, webhook, arrival, arrivedAtMs);
    // Nothing that a stranger without the URL sends is kept.
    await logTurnedAway(project, arrival, UNKNOWN_WEBHOOK, () => undefined);
    return new Refusal(UNKNOWN_WEBHOOK);
  });
  if (reply instanceof Refusal) throw reply;
  return reply;
}

async function receive(
  { req, env }: RequestContext,
  body: RequestBody,
  project: ProjectHandle,
  webhook: WebhookRoute,
  arrival: Arrival,
  arrivedAtMs: number,
): Promise<Response | Refusal> {
  let bytes: Uint8Array | undefined;
  const excerpt = (): Arrival["excerpt"] => excerptOf(req.raw, webhook, bytes);
  let outcome: Outcome;
  let acknowledgment: Response | undefined;
  try {
    const maxBytes = webhook.config.maxBodyBytes ?? WEBHOOK_BODY_DEFAULT_BYTES;
    bytes = await body.bytes(maxBytes, " The trigger's maxBodyBytes sets it.");
    const contentType = req.raw.headers.get("content-type");
    const multipart = isMultipart(contentType) ? await parseMultipart(bytes, contentType) : undefined;
    const admission = admit(webhook, req.raw, bytes, env.PUBLIC_URL, Date.now(), multipart);
    if (admission.handshake) {
      await logTurnedAway(project, arrival, undefined, excerpt);
      return admission.handshake;
    }
    const { payload, deliveryId } = admission;
    arrival.senderId = deliveryId;
    arrival.isVerified = webhook.config.verify !== undefined;
    acknowledgment = admission.acknowledgment;
    const identity = deliveryId === undefined ? undefined : ["webhook", arrival.route, deliveryId];
    outcome = await deliver(env, project, webhook, { arrival, payload, identity, arrivedAtMs });
  } catch (error) {
    if (!(error instanceof Refusal) || error.code === "unavailable") throw error;
    await logTurnedAway(project, arrival, { code: error.code, message: error.message }, excerpt);
    return error;
  }
  if (outcome.refusal) return new Refusal(outcome.refusal);
  const answer = outcome.answer && (await answerOf(project, outcome.answer, outcome.answering));
  return answer ?? acknowledgment ?? acknowledge(outcome);
}

function acknowledge({ actions }: Outcome): Response {
  const runIds: string[] = [];
  const skipped: string[] = [];
  for (const { action, runId, reason } of actions) {
    if (action === "skipped") skipped.push(String(reason));
    else if (runId && action !== "canceled" && action !== "signalled") runIds.push(runId);
  }
  return Response.json({ runIds: runIds.sort(), skipped: skipped.length > 0 ? skipped : undefined }, { status: 202 });
}
