import { CONNECTION_CALLBACK_PATH } from "../../core/console-paths.ts";
import { Refusal, refuse } from "../../core/errors.ts";
import type { ConnectionChange, ConnectionView } from "../../core/operations/connections.ts";
import { type Client, paginate } from "../../sdk/client/index.ts";
import { returnFromBrowser } from "../browser-return.ts";
import { connect } from "../connection.ts";
import { readJson } from "../input.ts";
import { formatJson, formatTable, indent, notice, print, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { askForValue } from "./secrets.ts";

export interface OwnerOptions extends SharedOptions {
  mine?: boolean;
  org?: boolean;
}

type Management = Omit<Client["organizationConnections"], "share">;

/** The operations of the chosen owner, with the project filled in where there is one. */
export async function manage(options: OwnerOptions): Promise<Management> {
  if (options.org) return (await connect(".")).client.organizationConnections;
  const { client, projectId } = await openProject(options);
  const methods = Object.entries(options.mine ? client.ownConnections : client.connections);
  return Object.fromEntries(
    methods.map(([action, method]) => [action, (input: object) => method({ ...input, projectId } as never)]),
  ) as Management;
}

/** The parser's own message quotes the text, and a credential with it. */
function readSettings(source: string | undefined): Promise<unknown> {
  return readJson(source, "The settings").catch((error) => {
    if (!(error instanceof Refusal) || error.code !== "invalid_json") throw error;
    refuse("invalid_json", "The settings are not JSON. Quote them, or give @FILE or - for stdin.");
  });
}

function objectOf(value: unknown, name: string): Record<string, unknown> {
  if (value === undefined || (typeof value === "object" && value && !Array.isArray(value))) return { ...value };
  refuse("invalid_request", `${name} must be one JSON object.`);
}

const describe = ({ name, status, problem = "" }: ConnectionView): string => `${name} is ${status}. ${problem}`.trim();

export async function listConnections(options: OwnerOptions): Promise<void> {
  const items = await Array.fromAsync(paginate((await manage(options)).list, { limit: 200 }));
  const rows = items.map(({ name, owner, projects, baseUrl = "", status, problem }) => [
    name,
    projects ? projects.join(",") || "no project" : owner,
    baseUrl,
    problem ? `${status}: ${problem}` : status,
  ]);
  const headings = ["NAME", options.org ? "SHARED WITH" : "OWNER", "BASE URL", "STATUS"];
  show(options, { items }, formatTable(headings, rows, "No connections."));
}

export async function showConnection(name: string, options: OwnerOptions): Promise<void> {
  const view = await (await manage(options)).get({ name });
  show(options, view, `${describe(view)}\n${formatJson(view.settings)}`);
}

export async function setConnection(
  name: string,
  source: string | undefined,
  options: OwnerOptions & { key?: boolean },
): Promise<void> {
  if (options.key && source === "-") refuse("invalid_request", "The settings and the key cannot both come from stdin.");
  const settings = objectOf(await readSettings(source), "The settings");
  const { set } = await manage(options);
  if (options.key) settings.credential = { key: await askForValue(`the key of ${name}`) };
  const view = await set({ ...settings, name });
  show(options, view, describe(view));
}

export async function importConnections(source: string, options: OwnerOptions): Promise<void> {
  const connections = (await readSettings(source)) as ConnectionChange[];
  const { items } = await (await manage(options)).setMany({ connections });
  const unready = items.filter(({ status }) => status !== "ready").map(describe);
  show(options, { items }, [`Connections set: ${items.length}.`, ...unready].join("\n"));
}

export async function deleteConnection(name: string, options: OwnerOptions): Promise<void> {
  show(options, await (await manage(options)).delete({ name }), `Deleted ${name}.`);
}

export async function share(name: string, options: SharedOptions & { stop?: boolean }): Promise<void> {
  const { client, projectId } = await openProject(options);
  const view = await client.organizationConnections.share({ name, [options.stop ? "remove" : "add"]: [projectId] });
  show(options, view, `${name} is shared with ${view.projects?.join(", ") || "no project"}.`);
}

export async function authorize(
  name: string,
  options: OwnerOptions & { wait: boolean; finish?: string },
): Promise<void> {
  const management = await manage(options);
  if (!options.wait) {
    const begun = await management.authorize({ name });
    const next = "Agree at this link, then run the command again with --finish and the address that you arrive at:";
    return show(options, begun, `${next}\n${indent(begun.url)}`);
  }
  const begin = async (loopbackPort: number): Promise<string> => {
    const { url, redirectUrl } = await management.authorize({ name, loopbackPort });
    if (!redirectUrl.endsWith(CONNECTION_CALLBACK_PATH))
      refuse("invalid_request", `The browser would go to ${redirectUrl}, and not come back here. Use --no-wait.`);
    notice(
      `The provider must allow the redirect URL ${redirectUrl}\nAgree in a browser on this computer:\n${indent(url)}`,
    );
    return url;
  };
  const view = await management.finishAuthorizing({
    url: options.finish ?? (await returnFromBrowser(begin, true)).href,
  });
  show(options, view, describe(view));
}

export async function call(
  alias: string,
  action: string | undefined,
  source: string | undefined,
  options: SharedOptions,
): Promise<void> {
  const args = objectOf(await readJson(source, "The arguments"), "The arguments");
  const { client, projectId } = await openProject(options);
  if (action !== undefined) return print(formatJson(await client.connections.call({ projectId, alias, action, args })));
  const items = await Array.fromAsync(paginate(client.connections.actions, { projectId, alias, limit: 200 }));
  const rows = items.map(({ name, verdict, description = "" }) => [name, verdict, description.split("\n", 1).join()]);
  show(options, { items }, formatTable(["OPERATION", "POLICY", "DESCRIPTION"], rows, "No operations."));
}

export async function listAsks(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.connections.asks, { projectId }));
  const texts = items.map(({ id, connection, action, args, caller, runId, sessionId, expiresAt }) => {
    const place = runId ?? sessionId;
    const by = `${caller.externalUserId ?? caller.id}${place ? ` in ${place}` : ""}`;
    return `${id}: ${action} on ${connection}, by ${by}, until ${expiresAt}\n${indent(formatJson(args))}`;
  });
  show(options, { items }, texts.join("\n") || "No call waits for you.");
}

export async function answerAsk(askId: string, allowed: boolean, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  show(options, await client.connections.answer({ projectId, askId, allowed }), allowed ? "Allowed." : "Denied.");
}
