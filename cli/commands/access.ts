// Roles, and the tokens and memberships that hold them.
import type { Grants, Holding } from "../../core/access/role.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatColumns, formatTable, notice, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { type LimitOptions, limitsOf } from "./usage.ts";

export interface HoldingOptions extends SharedOptions, LimitOptions {
  role?: string[];
  grant?: Grants;
}

interface TokenOptions extends HoldingOptions {
  expiresIn?: string;
  externalUserId?: string;
}

export const holdingOf = ({ role = [], grant = {}, ...rest }: HoldingOptions): Holding => ({
  roles: role,
  grants: grant,
  limits: limitsOf(rest),
});

export const formatNames = (names: "*" | string[] = []): string => (names === "*" ? "all" : names.join(", ") || "none");

function formatHolding({ roles, grants }: Holding): string[] {
  return [
    roles.join(", "),
    Object.entries(grants)
      .flatMap(([name, values]) => values.map((value) => `${name}=${value}`))
      .join(", "),
  ];
}

export async function showAccess(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const access = await client.access.get({ projectId });
  const rows = [
    ["Caller", access.caller.id],
    ["Roles", formatNames(access.caller.roles)],
    ["Permissions", formatNames(access.permissions)],
    ["Workflows", formatNames(access.workflows)],
    ["Connections", formatNames(access.connections)],
    ["Documents", formatNames(access.documents.map(({ path, access }) => `${path} (${access})`))],
  ];
  show(options, access, formatColumns(rows));
}

export async function listRoles(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.roles.list, { projectId }));
  const rows = items.map(({ slug, role, problem }) => [slug, role?.name ?? `invalid: ${problem}`]);
  show(options, { items }, formatTable(["ROLE", "NAME"], rows, "No roles. Add .work/roles/SLUG.json, and deploy."));
}

export async function listTokens(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.tokens.list, { projectId, limit: 200 }));
  const rows = items.map((token) => [
    token.id,
    token.name,
    ...formatHolding(token),
    token.expiresAt ?? "never",
    token.lastUsedAt ?? "never",
  ]);
  show(options, { items }, formatTable(["ID", "NAME", "ROLES", "GRANTS", "EXPIRES", "LAST USED"], rows, "No tokens."));
}

export async function createToken(name: string, options: TokenOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { expiresIn: expiresAt, externalUserId } = options;
  const created = await client.tokens.create({ projectId, name, ...holdingOf(options), expiresAt, externalUserId });
  show(options, created, created.token);
  if (!options.json)
    notice(`Created ${created.id}, with the roles: ${formatNames(created.roles)}. It is not shown again.`);
}

export async function revokeToken(tokenId: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  show(options, await client.tokens.delete({ projectId, tokenId }), `Revoked ${tokenId}.`);
}

export async function listMemberships(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.memberships.list, { projectId }));
  const rows = items.map((membership) => [membership.memberId, ...formatHolding(membership)]);
  show(options, { items }, formatTable(["MEMBER", "ROLES", "GRANTS"], rows, "No memberships. Owners need none."));
}

export async function setMembership(memberId: string, options: HoldingOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const membership = await client.memberships.set({ projectId, memberId, ...holdingOf(options) });
  show(options, membership, `${memberId} now has the roles: ${formatNames(membership.roles)}.`);
}

export async function deleteMembership(memberId: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  show(options, await client.memberships.delete({ projectId, memberId }), `${memberId} is no longer in the project.`);
}
