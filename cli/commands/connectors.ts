import { refuse } from "../../core/errors.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatTable, indent, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

export async function searchConnectors(query: string, options: SharedOptions & { cursor?: string }): Promise<void> {
  const { client, projectId } = await openProject(options);
  const page = await client.connectors.search({ projectId, query, cursor: options.cursor, limit: 30 });
  const texts = page.items.map(({ server, version, description, url, variables }) => {
    const needs = variables.length > 0 ? `, which needs ${variables.join(", ")}` : "";
    const where = url ? `${url}${needs}` : "It has no remote endpoint, so it cannot be added.";
    return `${server} ${version}\n${indent(`${description}\n${where}`)}`;
  });
  if (page.nextCursor) texts.push(`For more, add --cursor ${JSON.stringify(page.nextCursor)}`);
  show(options, page, texts.join("\n") || "No server has that in its name.");
}

export async function addConnector(
  server: string,
  name: string,
  pairs: string[],
  options: SharedOptions,
): Promise<void> {
  const variables = pairs.map(
    (pair) => /^([^=]+)=(.*)$/s.exec(pair)?.slice(1) ?? refuse("invalid_request", "Give each variable as NAME=VALUE."),
  );
  const { client, projectId } = await openProject(options);
  const added = await client.connectors.add({ projectId, server, name, variables: Object.fromEntries(variables) });
  show(options, added, `Added ${name}, at ${added.baseUrl}\n${added.next}`);
}

export async function listConsents(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.consents.list, { projectId }));
  const rows = items.map(({ agent, hash, agreedAt }) => [agent, hash.slice(0, 12), agreedAt]);
  show(options, { items }, formatTable(["AGENT", "HASH", "AGREED"], rows, "No agent may use your own connections."));
}

export async function withdrawConsent(agent: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const text = `${agent} must ask before it uses your own connections again.`;
  show(options, await client.consents.withdraw({ projectId, agent }), text);
}
