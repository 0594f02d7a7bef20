import { z } from "zod";
import { KEY_MAX_CHARACTERS } from "../limits.ts";
import { WorkflowName } from "../names.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";
import { RunFilter } from "./runs.ts";

export const DeliveryOutcome = z.enum(["accepted", "filtered", "duplicate", "handshake", "refused"]);
export type DeliveryOutcome = z.infer<typeof DeliveryOutcome>;

export const DeliveryAction = z.object({
  action: z.enum(["started", "joined", "debounced", "canceled", "signalled", "discarded", "skipped"]),
  workflowName: z.string(),
  runId: z.string().optional(),
  reason: z.string().optional().describe("Why it was discarded or skipped"),
  code: z.string().optional().describe("The error for which it was skipped"),
  retryAfterSeconds: z.number().optional().describe("For a limit, how long it was still to last"),
});
export type DeliveryAction = z.infer<typeof DeliveryAction>;

export const DeliveryView = z.object({
  id: z.string(),
  at: z.string(),
  webhook: z.string(),
  method: z.string().optional(),
  outcome: DeliveryOutcome,
  reason: z.string(),
  status: z.int().optional().describe("Of a refusal"),
  senderId: z.string().optional().describe("The sender's own id for it"),
  isVerified: z.boolean(),
  actions: z.array(DeliveryAction),
  count: z.int().describe("More than 1 for requests past the cap, which are only counted"),
  duplicateOf: z.string().optional(),
  replay: z.object({ of: z.string(), by: z.string() }).optional(),
});
export type DeliveryView = z.infer<typeof DeliveryView>;

export const DeliveryRequestView = z.object({
  headers: z.record(z.string(), z.string()),
  query: z.record(z.string(), z.union([z.string(), z.array(z.string())])),
  body: z.unknown().optional().describe("As a run gets it. Of a handshake or an early refusal, the start of its text"),
  bodyBase64: z.string().optional(),
});
export type DeliveryRequestView = z.infer<typeof DeliveryRequestView>;

export const DeliveryDetails = DeliveryView.extend({ request: DeliveryRequestView.nullable() });
export type DeliveryDetails = z.infer<typeof DeliveryDetails>;

const Text = z.string().min(1).max(KEY_MAX_CHARACTERS);

export const DeliveryFilter = z.strictObject({
  webhook: Text.optional(),
  outcome: DeliveryOutcome.optional(),
  senderId: Text.optional(),
  runId: Text.optional().describe("Only those that acted on this run"),
  since: RunFilter.shape.since.describe("Arrived at or after this"),
  until: RunFilter.shape.until.describe("Arrived before this"),
});
export type DeliveryFilter = z.infer<typeof DeliveryFilter>;

const ofDelivery = { ...inProject, deliveryId: Text };
const listing = { input: DeliveryFilter.extend({ ...inProject, ...paged }), output: pageOf(DeliveryView) };
const getting = { input: z.strictObject(ofDelivery), output: DeliveryDetails };
const replaying = {
  input: z.strictObject({
    ...ofDelivery,
    workflowName: WorkflowName.optional().describe("Only to this workflow's bindings"),
    idempotencyKey: Text.optional().describe("A repeat within 30 days does nothing more"),
  }),
  output: DeliveryView,
};

export const deliveries = {
  list: contract({
    summary: "List the requests to the project's webhooks, newest first",
    method: "GET",
    path: `${PROJECT_PATH}/deliveries`,
    permission: "webhooks:read",
    ...listing,
  }),
  get: contract({
    summary: "Get a delivery. Its headers and body also take runs:read",
    method: "GET",
    path: `${PROJECT_PATH}/deliveries/:deliveryId`,
    permission: "webhooks:read",
    ...getting,
  }),
  replay: contract({
    summary: "Give a delivery to its webhook's bindings again, as they are now",
    method: "POST",
    path: `${PROJECT_PATH}/deliveries/:deliveryId/replay`,
    permission: "webhooks:write",
    ...replaying,
  }),
};

export const ownDeliveries = {
  list: contract({
    summary: "List the requests to the webhooks of your own enablements, newest first",
    method: "GET",
    path: `${PROJECT_PATH}/own-deliveries`,
    permission: "project",
    ...listing,
  }),
  get: contract({
    summary: "Get a delivery to a webhook of your own, with its headers and body",
    method: "GET",
    path: `${PROJECT_PATH}/own-deliveries/:deliveryId`,
    permission: "project",
    ...getting,
  }),
  replay: contract({
    summary: "Give a delivery to a webhook of your own again",
    method: "POST",
    path: `${PROJECT_PATH}/own-deliveries/:deliveryId/replay`,
    permission: "project",
    ...replaying,
  }),
};
