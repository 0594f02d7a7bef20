// A connection as it stands: its own row over those that it takes from. "crm/acme" takes from "crm", and a member's
// own from the project's of the same name. Settings are overridden, tool policies add up, and an account is never
// inherited.
import { aliasOf } from "../../core/access/access.ts";
import type { ToolPolicy } from "../../core/access/tool-policy.ts";
import { applicationOf, type Credential, lackOf } from "../../core/connections/credential.ts";
import { destinationOf, type Service, type Settings } from "../../core/connections/settings.ts";
import { sha256Hex } from "../../core/ids.ts";
import type { ConnectionView } from "../../core/operations/connections.ts";
import type { ConnectionTable, Held, Row } from "./table.ts";

export interface Standing extends Pick<ConnectionView, "status" | "problem"> {
  row: Row;
  settings: Settings;
  policies: ToolPolicy[];
  /** Unless a base URL or `auth` is missing. */
  service?: Service;
  /** Unless it was supplied for another destination. */
  held?: Held;
  /** With what it inherits of the application. */
  credential: Credential;
}

function serviceOf(settings: Settings): Service | undefined {
  const { baseUrl, auth } = settings;
  return baseUrl && auth ? { ...settings, baseUrl, auth } : undefined;
}

function parentsOf(table: ConnectionTable, { memberId, name }: Row): Row[] {
  const names = [...new Set([aliasOf(name), name])].slice(0, memberId ? undefined : -1);
  return names.flatMap((parent) => table.get({ memberId: "", name: parent }) ?? []);
}

/** An OAuth client's secret goes to the token URL alone, so each customer may have a base URL of its own. */
function inheritedApplication(table: ConnectionTable, row: Row, parents: Row[], service: Service): Credential {
  const { auth } = service;
  // A GitHub App's key opens every installation, and an installation's id proves nothing of the member who gives it.
  if (auth.type === "github_app" ? row.memberId : auth.type !== "oauth2") return {};
  for (const parent of parents.toReversed()) {
    const held = table.open(parent);
    const { baseUrl = service.baseUrl, gitUrl } =
      auth.type === "oauth2" ? { ...parents[0]?.settings, ...parent.settings } : service;
    const application =
      held?.destination === destinationOf({ auth, baseUrl, gitUrl }) && applicationOf(auth, held.credential);
    if (application && (application.clientId || application.privateKey)) return application;
  }
  return {};
}

export function termsOf({ auth }: Service, { clientId, clientSecret }: Credential): string {
  return sha256Hex(JSON.stringify([auth, clientId, clientSecret]));
}

/** A provider also refuses a good grant to the wrong client, so its refusal lasts only as long as the terms do. */
function hasExpired(service: Service, { isExpired, terms }: Held, credential: Credential): boolean {
  const { auth } = service;
  const { refreshToken, expiresAt } = credential;
  if (isExpired && terms === termsOf(service, credential)) return true;
  const isLastToken = auth.type === "oauth2" && auth.grant === "authorization_code" && !refreshToken;
  return isLastToken && expiresAt !== undefined && Date.parse(expiresAt) <= Date.now();
}

/** A token that was asked for with other scopes is as good as none. */
function ownCredentialOf(service: Service, { credential, terms }: Held): Credential {
  const isMinted = service.auth.type === "oauth2" && service.auth.grant === "client_credentials";
  const isStale = isMinted && terms !== undefined && terms !== termsOf(service, credential);
  return isStale ? { ...credential, accessToken: undefined } : credential;
}

export function standingOf(table: ConnectionTable, row: Row): Standing {
  const parents = parentsOf(table, row);
  const layers = [...parents, row].map(({ settings }) => settings);
  const settings: Settings = Object.assign({}, ...layers);
  const service = serviceOf(settings);
  const known = { row, settings, service, policies: layers.flatMap(({ toolPolicy }) => toolPolicy ?? []) };
  if (!service) {
    const isOrphan = parents.length === 0 && (row.memberId !== "" || row.name.includes("/"));
    const whose = row.projects ? "organization" : "project";
    const why = isOrphan ? `, and the ${whose} has no "${aliasOf(row.name)}" to take it from` : "";
    const problem = `It has no ${settings.baseUrl ? "auth" : "baseUrl"}${why}.`;
    return { ...known, credential: {}, status: "incomplete", problem };
  }

  const stored = table.open(row);
  const held = stored?.destination === destinationOf(service) ? stored : undefined;
  const own = held ? ownCredentialOf(service, held) : {};
  const credential =
    own.clientId || own.privateKey ? own : { ...inheritedApplication(table, row, parents, service), ...own };
  const lack = lackOf(service.auth, credential);
  const standing = { ...known, held, credential };
  if (lack) {
    const problem =
      held || !row.sealed
        ? `It has no ${lack}.`
        : stored
          ? "Its credential was given for another base URL or auth. Give it again."
          : "Its credential was sealed under a master key that this server no longer has.";
    return { ...standing, status: "incomplete", problem };
  }
  return held && hasExpired(service, held, credential)
    ? { ...standing, status: "expired", problem: "Its grant has expired or was revoked. Authorize it again." }
    : { ...standing, status: "ready" };
}

export function viewOf({ row, settings, status, problem }: Standing): ConnectionView {
  const { name, memberId, projects, updatedAtMs } = row;
  const { description, kind = "http", baseUrl } = settings;
  const owner = memberId ? "member" : projects ? "organization" : "project";
  const updatedAt = new Date(updatedAtMs).toISOString();
  return { name, owner, description, kind, baseUrl, status, problem, projects, updatedAt };
}
