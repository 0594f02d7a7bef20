import { AlertKind } from "../../core/alerts.ts";
import { cut } from "../../core/json.ts";
import type { ChannelView } from "../../core/operations/alerts.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { askForValue } from "./secrets.ts";

interface ChannelOptions extends SharedOptions {
  name?: string;
  kind?: AlertKind[];
  workflow?: string[];
  allWorkflows?: boolean;
}

function describeChoice({ kinds, workflows }: ChannelView): string {
  const chosen = AlertKind.options.every((kind) => kinds.includes(kind)) ? "every kind" : kinds.join(", ");
  return workflows ? `${chosen} (workflows: ${workflows.join(", ")})` : chosen;
}

function describeDelivery({ lastDelivery, waitingCount }: ChannelView): string {
  const outcome = lastDelivery?.error ? `failed: ${lastDelivery.error}` : "delivered";
  const waiting = waitingCount > 0 ? ` (${waitingCount} waiting)` : "";
  return `${lastDelivery ? `${lastDelivery.at} ${outcome}` : "none"}${waiting}`;
}

export async function listAlerts(options: SharedOptions & { limit: number }): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { items } = await client.alerts.list({ projectId, limit: options.limit });
  const rows = items.map(({ createdAt, title, causes: [cause] }) => [
    createdAt,
    title,
    cause?.runId ?? "",
    cut(cause?.message.replace(/\s+/g, " ") ?? "", 120),
  ]);
  show(options, { items }, formatTable(["AT", "ALERT", "RUN", "CAUSE"], rows, "No recent alerts."));
}

export async function addChannel(
  type: ChannelView["type"],
  argument: string | undefined,
  options: ChannelOptions,
): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { name = type, kind: kinds, workflow: workflows } = options;
  const field = type === "email" ? "address" : "url";
  const to = { [field]: argument ?? (await askForValue(`the ${field}`)) };
  const added = await client.alertChannels.create({ projectId, name, type, ...to, kinds, workflows });
  const secret = added.secret ? `\nIts signing secret, which is not shown again: ${added.secret}` : "";
  show(options, added, `Added ${name}, for ${describeChoice(added)}.${secret}\nTry it: foldwork alerts test ${name}`);
}

export async function listChannels(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.alertChannels.list, { projectId }));
  const rows = items.map((one) => [one.name, one.type, one.to, describeChoice(one), one.setBy, describeDelivery(one)]);
  const headings = ["NAME", "TYPE", "TO", "FOR", "SET BY", "LAST DELIVERY"];
  show(options, { items }, formatTable(headings, rows, "No alert channels. Add one with `foldwork alerts add`."));
}

export async function changeChannel(name: string, options: ChannelOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const workflows = options.allWorkflows ? null : options.workflow;
  const changed = await client.alertChannels.change({ projectId, name, kinds: options.kind, workflows });
  show(options, changed, `${name} is now for ${describeChoice(changed)}.`);
}

export async function testChannel(name: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const outcome = await client.alertChannels.test({ projectId, name });
  show(options, outcome, outcome.error ? `The test was not delivered. ${outcome.error}` : `Delivered to ${name}.`);
  if (outcome.error) process.exitCode = 1;
}

export async function removeChannel(name: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  show(options, await client.alertChannels.delete({ projectId, name }), `Removed ${name}.`);
}
