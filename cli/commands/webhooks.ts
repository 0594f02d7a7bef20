import { refuse } from "../../core/errors.ts";
import { textOf } from "../input.ts";
import { formatJson, formatTable, notice, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { listWebhooks } from "../webhooks.ts";

export async function webhooks(options: SharedOptions): Promise<void> {
  const items = await listWebhooks(await openProject(options));
  const rows = items.map(({ name, workflows, url }) => [name, workflows.join(", "), url]);
  show(options, { items }, formatTable(["NAME", "WORKFLOWS", "URL"], rows, "No enabled webhooks."));
}

export interface SendOptions extends SharedOptions {
  event?: string;
  id?: string;
  header: string[];
}

function headerOf(line: string): [string, string] {
  const [, name, value] = /^([^:]+):(.*)$/.exec(line) ?? [];
  if (name === undefined || value === undefined)
    refuse("invalid_request", `Write the header ${line} as "Name: value".`);
  return [name.trim(), value.trim()];
}

export async function sendWebhook(name: string, source: string | undefined, options: SendOptions): Promise<void> {
  const body = source === undefined ? undefined : await textOf(source, "The body");
  const headers = Object.fromEntries(options.header.map(headerOf));
  const { client, projectId } = await openProject(options);
  const outcome = await client.webhooks.send({
    projectId,
    name,
    body,
    headers,
    event: options.event,
    deliveryId: options.id,
  });
  const { sent, status, answer } = outcome;
  if (!options.json && body === undefined) notice(`Sent ${sent.body}`);
  show(options, outcome, `${status} ${typeof answer === "string" ? answer : formatJson(answer)}`);
  if (status >= 400) process.exitCode = 1;
  else if (Object(answer).runIds?.length === 0)
    notice("No run started. `foldwork webhooks log` says why. If a where filtered it out, try --event or a body.");
}
