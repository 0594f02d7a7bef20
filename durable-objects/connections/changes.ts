// What a change makes of a connection's row. A credential never follows its connection to another destination.
import type { ToolPolicy } from "../../core/access/tool-policy.ts";
import { type Credential, checkFields } from "../../core/connections/credential.ts";
import { destinationOf, isGitAction, type Service, type Settings } from "../../core/connections/settings.ts";
import { Refusal, refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { exceedsBytes } from "../../core/json.ts";
import { CONNECTION_SETTINGS_MAX_BYTES, formatBytes } from "../../core/limits.ts";
import { isCodeHostAction } from "../../core/operations/code-hosts.ts";
import type { ConnectionChange } from "../../core/operations/connections.ts";
import { checkOutsideUrl, type Reach } from "../../core/outbound.ts";
import { pkcs8Of } from "./github.ts";
import { standingOf } from "./standing.ts";
import type { ConnectionTable, Held, Row } from "./table.ts";

function checkUrls(name: string, { baseUrl, gitUrl = baseUrl, auth }: Service, reach: Reach): void {
  const urls = [
    baseUrl,
    gitUrl,
    ...(auth.type === "oauth2" ? [auth.tokenUrl, auth.authorizeUrl ?? auth.tokenUrl] : []),
  ];
  try {
    for (const url of urls) {
      if (checkOutsideUrl(url, reach).protocol === "http:" && !reach.mayReachPrivate)
        refuse("invalid_request", "A credential crosses the public internet only over https.");
    }
  } catch (error) {
    throw error instanceof Refusal ? new Refusal({ code: error.code, message: `${name}: ${error.message}` }) : error;
  }
}

/** A misspelled or renamed one would leave the real operation allowed. An MCP server's tools come and go. */
function checkTools(name: string, service: Service, { tools }: ToolPolicy): void {
  const { kind, operations = {} } = service;
  const isUnknown = (tool: string): boolean =>
    !Object.hasOwn(operations, tool) && !isGitAction(service, tool) && !isCodeHostAction(service, tool);
  const unknown = kind !== "mcp" && Object.keys(tools).find(isUnknown);
  if (unknown) refuse("invalid_request", `The tool policy names "${unknown}", which is no operation of ${name}.`);
}

function heldOf(name: string, service: Service, given: Credential, before: Held | undefined): Held {
  const { auth } = service;
  checkFields(name, auth, given);
  const keepsGrant =
    auth.type === "oauth2" &&
    auth.grant === "authorization_code" &&
    !given.accessToken &&
    !given.refreshToken &&
    (given.clientId === undefined || given.clientId === before?.credential.clientId);
  // A new secret for the same OAuth client leaves its tokens good.
  if (before && keepsGrant) return { ...before, credential: { ...before.credential, ...given } };
  const credential = given.privateKey === undefined ? given : { ...given, privateKey: pkcs8Of(name, given.privateKey) };
  return { id: newId("crd"), destination: destinationOf(service), credential };
}

export function changedRow(table: ConnectionTable, before: Row, change: ConnectionChange, reach: Reach): Row {
  const { name, credential, projects = before.projects, ...changes } = change;
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  const entries = Object.entries({ ...before.settings, ...Object.fromEntries(given) });
  const settings: Settings = Object.fromEntries(entries.filter(([, value]) => value !== null));
  if (exceedsBytes(JSON.stringify(settings), CONNECTION_SETTINGS_MAX_BYTES))
    refuse("too_large", `The settings of ${name} are larger than ${formatBytes(CONNECTION_SETTINGS_MAX_BYTES)}.`);

  const row = { ...before, settings, projects };
  const { service, held, problem } = standingOf(table, row);
  if (!service) refuse("invalid_request", `${name}: ${problem}`);
  checkUrls(name, service, reach);
  if (settings.toolPolicy && (change.toolPolicy || change.operations)) checkTools(name, service, settings.toolPolicy);
  if (credential === null) return { ...row, sealed: undefined };
  if (credential) return { ...row, sealed: table.seal(row, heldOf(name, service, credential, held)) };
  if (!held && standingOf(table, before).held)
    refuse(
      "invalid_request",
      `That changes where the credential of ${name} is sent. Give the credential again, or null to remove it.`,
    );
  return row;
}
