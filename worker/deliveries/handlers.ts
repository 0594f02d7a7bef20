import {
  type Arrival,
  type DeliveryEntry,
  isDeliveryId,
  newDeliveryId,
  timeOfDelivery,
  webhookOfRoute,
} from "../../core/deliveries.ts";
import { ERROR_STATUS, refuse } from "../../core/errors.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { DeliveryView } from "../../core/operations/deliveries.ts";
import type { StoredValue } from "../../core/values.ts";
import { enablerOf } from "../enablements/handlers.ts";
import { type Handlers, type ProjectContext, refuseCursor } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { flushAllHistory } from "../runs/search.ts";
import { loadValue } from "../runs/values.ts";
import { deliver } from "../webhooks/deliver.ts";
import type { WebhookPayload } from "../webhooks/payload.ts";
import { masked } from "./masking.ts";
import { findDelivery, listDeliveries, type Scope, type StoredDelivery, withInput } from "./search.ts";

function reasonOf({ outcome, refusal, duplicateOf, actions, count }: DeliveryEntry): string {
  const counted = count === undefined ? "" : " These came past the cap on such entries, and were only counted.";
  if (refusal) return refusal.message + counted;
  if (outcome === "handshake") return `The sender checked the URL, and was answered.${counted}`;
  if (outcome === "duplicate") return `It has the same id as ${duplicateOf}, so nothing more was done.`;
  if (outcome === "filtered") return "It matches no binding's where.";
  const kinds = Map.groupBy(actions, ({ action }) => action);
  const parts = Array.from(
    kinds,
    ([action, done]) => `${action} ${[...new Set(done.map((one) => one.workflowName))].join(", ")}`,
  );
  return `${parts.join("; ").replace(/^./, (first) => first.toUpperCase())}.`;
}

function viewOf(entry: DeliveryEntry): DeliveryView {
  const { id, route, method, outcome, refusal, senderId, isVerified = false, actions, count = 1 } = entry;
  return {
    id,
    at: new Date(timeOfDelivery(id)).toISOString(),
    webhook: webhookOfRoute(route),
    method,
    outcome,
    reason: reasonOf(entry),
    status: refusal && ERROR_STATUS[refusal.code],
    senderId,
    isVerified,
    actions,
    count,
    duplicateOf: entry.duplicateOf,
    replay: entry.replay,
  };
}

async function find(scope: Scope, id: string): Promise<StoredDelivery> {
  await flushAllHistory(scope.project);
  return (await findDelivery(scope, id)) ?? refuse("not_found", `The log has no delivery "${id}".`);
}

async function payloadOf(project: ProjectHandle, input: StoredValue): Promise<WebhookPayload> {
  return ((await loadValue(project, input)) as { payload: WebhookPayload }).payload;
}

function handlersFor(scopeOf: (context: ProjectContext) => Scope): Handlers<"deliveries"> {
  return {
    list: async ({ limit, cursor, ...filter }, context) => {
      const scope = scopeOf(context);
      if (cursor && !isDeliveryId(cursor)) refuseCursor();
      await flushAllHistory(scope.project);
      return toPage((await listDeliveries(scope, filter, cursor, limit + 1)).map(viewOf), limit, ({ id }) => id);
    },

    get: async ({ deliveryId }, context) => {
      const { project, principal } = context;
      const scope = scopeOf(context);
      const delivery = await find(scope, deliveryId);
      const { entry } = delivery;
      // A request is a run's input.
      if (!scope.memberId && !principal.access.permissions.has("runs:read")) return { ...viewOf(entry), request: null };
      const input = (await withInput(scope, delivery))?.input;
      const request = input ? { ...(await payloadOf(project, input)), ...entry.excerpt } : entry.excerpt;
      const webhook = (await project.freshRouting()).webhooks.get(entry.route);
      return { ...viewOf(entry), request: request ? masked(request, webhook) : null };
    },

    replay: async ({ deliveryId, workflowName, idempotencyKey }, context) => {
      const { env, project, principal } = context;
      // Or one that hears of a failure, or of the webhook itself, could go round for ever.
      if (principal.run?.enabledAs)
        refuse("forbidden", "A run that a trigger began cannot replay a delivery. Retry the failed run instead.");
      const scope = scopeOf(context);
      const source = await withInput(scope, await find(scope, deliveryId));
      if (!source?.input)
        refuse(
          "wrong_state",
          `${deliveryId} cannot be replayed: the log keeps a whole request only once it has been let in. Have the sender send it again.`,
        );
      const payload = await payloadOf(project, source.input);
      const { route, memberId, method, isVerified } = source.entry;
      const replay = { of: deliveryId, by: principal.caller.id };
      const arrival: Arrival = { id: newDeliveryId(Date.now()), route, memberId, method, isVerified, replay };
      return project.withRouting(async ({ webhooks }) => {
        const name = webhookOfRoute(route);
        const webhook = webhooks.get(route) ?? refuse("wrong_state", `The webhook "${name}" is no longer enabled.`);
        if (webhook.config.verify && !isVerified)
          refuse("wrong_state", `${deliveryId} came before "${name}" verified its sender, and so may be anyone's.`);
        if (workflowName && !webhook.targets.some(({ workflow }) => workflow.name === workflowName))
          refuse("not_found", `The webhook "${name}" has no enabled workflow "${workflowName}".`);
        const identity = idempotencyKey ? ["replay", deliveryId, workflowName, idempotencyKey] : undefined;
        const outcome = await deliver(env, project, webhook, {
          arrival,
          payload,
          identity,
          onlyWorkflow: workflowName,
        });
        return viewOf({ ...arrival, ...outcome });
      });
    },
  };
}

export const deliveryHandlers = handlersFor(({ project }) => ({ project, memberId: undefined }));

export const ownDeliveryHandlers = handlersFor(({ project, principal }) => ({
  project,
  memberId: enablerOf(principal).id,
}));
