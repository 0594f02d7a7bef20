import { createInterface } from "node:readline/promises";
import { refuse } from "../../core/errors.ts";
import { type Binding, nameOfTrigger } from "../../core/manifest.ts";
import type { EnablementPreview, EnablementView } from "../../core/operations/enablements.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatColumns, formatTable, indent, notice, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { formatNames } from "./access.ts";

interface EnablementOptions extends SharedOptions {
  forMe?: boolean;
  digest?: string;
  member?: string;
}

function formatBinding(binding: Binding, workflowName: string): string {
  const { kind, reach } = binding;
  const effect = reach ? ` (${reach.action}s the live run whose key is at ${reach.key.join(" and ")})` : "";
  return `${kind} ${nameOfTrigger(binding, workflowName)}${effect}`;
}

function formatPreview(preview: EnablementPreview): string {
  const { workflowName, commitSha, triggers, documents = [] } = preview;
  const rows = [
    ["Triggers", formatNames(triggers.map((trigger) => formatBinding(trigger, workflowName)))],
    ["Secrets", formatNames(preview.secrets)],
    ["Connections", formatNames(preview.connections)],
    [
      "Documents",
      formatNames(
        documents.map((entry) => (typeof entry === "string" ? `${entry} (read)` : `${entry.path} (${entry.access})`)),
      ),
    ],
    ["Agents", formatNames(preview.agents)],
    ["Permissions", formatNames(preview.permissions)],
  ];
  return `${workflowName}, at commit ${commitSha.slice(0, 7)}:\n${indent(formatColumns(rows))}`;
}

async function agreeTo(preview: EnablementPreview): Promise<string> {
  notice(formatPreview(preview));
  if (!process.stdin.isTTY)
    refuse("invalid_request", `To agree to this, run the command again with --digest ${preview.digest}`, { preview });
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question("Enable it? [y/N] ").finally(() => terminal.close());
  return /^y(es)?$/i.test(answer.trim()) ? preview.digest : refuse("invalid_request", "It was not enabled.");
}

function formatEnablements(items: EnablementView[]): string {
  const rows = items.map(({ workflowName, memberId = "the project", commitSha, status, reason, webhooks = [] }) => [
    workflowName,
    memberId,
    commitSha.slice(0, 7),
    status,
    reason ?? webhooks.map(({ url }) => url).join(" "),
  ]);
  return formatTable(["WORKFLOW", "FOR", "COMMIT", "STATUS", ""], rows, "No workflow is enabled.");
}

export async function enable(workflowName: string, options: EnablementOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const operations = options.forMe ? client.ownEnablements : client.enablements;
  const digest = options.digest ?? (await agreeTo(await operations.preview({ projectId, workflowName })));
  const enablement = await operations.enable({ projectId, workflowName, digest });
  show(options, enablement, formatEnablements([enablement]));
}

export async function disable(workflowName: string, options: EnablementOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const disabled = options.forMe
    ? await client.ownEnablements.disable({ projectId, workflowName })
    : await client.enablements.disable({ projectId, workflowName, memberId: options.member });
  show(options, disabled, `Disabled ${workflowName}. Its live runs go on, and no deploy enables it again.`);
}

export async function listEnablements(options: EnablementOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(
    paginate((options.forMe ? client.ownEnablements : client.enablements).list, { projectId }),
  );
  show(options, { items }, formatEnablements(items));
}
