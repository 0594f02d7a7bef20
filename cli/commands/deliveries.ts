import type { DeliveryDetails, DeliveryFilter, DeliveryView } from "../../core/operations/deliveries.ts";
import { type Client, paginate } from "../../sdk/client/index.ts";
import { formatColumns, formatJson, formatTable, indent, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { formatInLine } from "../runs.ts";
import { first } from "./runs.ts";

interface DeliveryOptions extends SharedOptions {
  forMe?: boolean;
}

async function open(options: DeliveryOptions): Promise<{ deliveries: Client["deliveries"]; projectId: string }> {
  const { client, projectId } = await openProject(options);
  return { deliveries: options.forMe ? client.ownDeliveries : client.deliveries, projectId };
}

function formatOutcome({ outcome, status, count }: DeliveryView): string {
  return [outcome, status, count > 1 && `(${count} times)`].filter(Boolean).join(" ");
}

function formatDelivery(delivery: DeliveryView & Partial<DeliveryDetails>): string {
  const { id, at, webhook, reason, senderId, isVerified, replay, actions, request } = delivery;
  const facts = [
    ["Webhook", webhook],
    ["Arrived", at],
    ["Outcome", `${formatOutcome(delivery)}: ${reason}`],
    ["Verified", isVerified ? "yes" : "no"],
    ...(senderId ? [["Sender's id", formatInLine(senderId)]] : []),
    ...(replay ? [["Replay of", `${replay.of}, by ${replay.by}`]] : []),
  ];
  const sections = {
    [id]: formatColumns(facts),
    Runs: formatColumns(actions.map((done) => [done.action, done.workflowName, done.runId ?? done.reason ?? ""])),
    Headers: formatColumns(Object.entries(request?.headers ?? {})),
    Query: formatColumns(Object.entries(request?.query ?? {}).map(([name, value]) => [name, String(value)])),
    Body: typeof request?.body === "string" ? request.body : request?.body !== undefined && formatJson(request.body),
  };
  return Object.entries(sections)
    .flatMap(([title, text]) => (text ? `${title}\n${indent(text)}` : []))
    .join("\n");
}

export async function listDeliveries(
  webhook: string | undefined,
  options: DeliveryOptions & DeliveryFilter & { run?: string; limit: number },
): Promise<void> {
  const { deliveries, projectId } = await open(options);
  const { outcome, senderId, run: runId, since, until } = options;
  const filter = { projectId, webhook, outcome, senderId, runId, since, until };
  const items = await first(options.limit, (limit) => paginate(deliveries.list, { ...filter, limit }));
  const rows = items.map((one) => [one.id, one.at, one.webhook, formatOutcome(one), formatInLine(one.reason)]);
  show(options, { items }, formatTable(["DELIVERY", "ARRIVED", "WEBHOOK", "OUTCOME", "WHY"], rows, "No deliveries."));
}

export async function getDelivery(deliveryId: string, options: DeliveryOptions): Promise<void> {
  const { deliveries, projectId } = await open(options);
  const delivery = await deliveries.get({ projectId, deliveryId });
  show(options, delivery, formatDelivery(delivery));
}

export async function replayDelivery(
  deliveryId: string,
  options: DeliveryOptions & { workflow?: string },
): Promise<void> {
  const { deliveries, projectId } = await open(options);
  const replay = await deliveries.replay({ projectId, deliveryId, workflowName: options.workflow });
  show(options, replay, formatDelivery(replay));
  if (replay.outcome === "refused") process.exitCode = 1;
}
