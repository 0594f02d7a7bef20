// The organization's people, their invitations and their ways of signing in.
import { refuse } from "../../core/errors.ts";
import type { MemberView } from "../../core/operations/members.ts";
import { type Client, paginate } from "../../sdk/client/index.ts";
import { connect } from "../connection.ts";
import { formatColumns, formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { type HoldingOptions, holdingOf } from "./access.ts";
import { askForValue } from "./secrets.ts";
import { limitsOf } from "./usage.ts";

interface ProviderOptions extends SharedOptions {
  issuer: string;
  clientId: string;
  label?: string;
  allowPasswords?: boolean;
  forEveryone?: boolean;
}

const clientOf = async (): Promise<Client> => (await connect(".")).client;

async function idOf(client: Client, idOrEmail: string): Promise<string> {
  if (!idOrEmail.includes("@")) return idOrEmail;
  for await (const { id, email } of paginate(client.members.list, { limit: 200 }))
    if (email === idOrEmail.toLowerCase()) return id;
  refuse("not_found", `The organization has no member ${idOrEmail}.`);
}

function formatSignIn({ email, provider, isSuspended }: MemberView): string {
  if (provider) return isSuspended ? `${provider} (suspended)` : provider;
  return email ? "password" : "token";
}

export async function listMembers(options: SharedOptions): Promise<void> {
  const items = await Array.fromAsync(paginate((await clientOf()).members.list, { limit: 200 }));
  const rows = items.map((member) => [
    member.id,
    member.email ?? "",
    member.name ?? "",
    member.role,
    formatSignIn(member),
  ]);
  show(options, { items }, formatTable(["ID", "EMAIL", "NAME", "ROLE", "SIGN-IN"], rows, "No members."));
}

export async function invite(email: string, options: HoldingOptions & { owner?: boolean }): Promise<void> {
  const projects =
    options.role || options.grant || limitsOf(options)
      ? [{ projectId: (await openProject(options)).projectId, ...holdingOf(options) }]
      : [];
  const invitation = await (await clientOf()).invitations.create({
    email,
    role: options.owner ? "owner" : "member",
    projects,
  });
  show(options, invitation, `Mailed ${invitation.id} to ${invitation.email}. It works until ${invitation.expiresAt}.`);
}

export async function setRole(member: string, role: MemberView["role"], options: SharedOptions): Promise<void> {
  const client = await clientOf();
  const changed = await client.members.setRole({ memberId: await idOf(client, member), role });
  show(options, changed, `${member} is now ${role === "owner" ? "an owner" : "a member"}.`);
}

export async function removeMember(member: string, options: SharedOptions): Promise<void> {
  const client = await clientOf();
  show(options, await client.members.remove({ memberId: await idOf(client, member) }), `Removed ${member}.`);
}

export async function listInvitations(options: SharedOptions): Promise<void> {
  const items = await Array.fromAsync(paginate((await clientOf()).invitations.list, { limit: 200 }));
  const rows = items.map(({ id, email, role, expiresAt }) => [id, email, role, expiresAt]);
  show(options, { items }, formatTable(["ID", "EMAIL", "ROLE", "EXPIRES"], rows, "No open invitations."));
}

export async function revokeInvitation(invitationId: string, options: SharedOptions): Promise<void> {
  show(options, await (await clientOf()).invitations.revoke({ invitationId }), `Revoked ${invitationId}.`);
}

export async function listOwnTokens(options: SharedOptions): Promise<void> {
  const items = await Array.fromAsync(paginate((await clientOf()).ownTokens.list, { limit: 200 }));
  const rows = items.map(({ id, name, expiresAt, lastUsedAt }) => [
    id,
    name,
    expiresAt ?? "never",
    lastUsedAt ?? "never",
  ]);
  show(options, { items }, formatTable(["ID", "NAME", "EXPIRES", "LAST USED"], rows, "No tokens."));
}

export async function revokeOwnToken(tokenId: string, options: SharedOptions): Promise<void> {
  show(options, await (await clientOf()).ownTokens.revoke({ tokenId }), `Revoked ${tokenId}.`);
}

export async function listClients(options: SharedOptions): Promise<void> {
  const items = await Array.fromAsync(paginate((await clientOf()).connectedClients.list, { limit: 200 }));
  const rows = items.map(({ id, name, mcpUrl, lastUsedAt }) => [id, name, mcpUrl, lastUsedAt]);
  show(options, { items }, formatTable(["ID", "NAME", "FOR", "LAST USED"], rows, "No connected clients."));
}

export async function revokeClient(id: string, options: SharedOptions): Promise<void> {
  show(options, await (await clientOf()).connectedClients.revoke({ id }), `Disconnected ${id}.`);
}

export async function listProviders(options: SharedOptions): Promise<void> {
  const items = await Array.fromAsync(paginate((await clientOf()).signInProviders.list, {}));
  const rows = items.map(({ name, issuer, signInUrl }) => [name, issuer, signInUrl]);
  show(options, { items }, formatTable(["NAME", "ISSUER", "SIGN-IN URL"], rows, "No sign-in providers."));
}

export async function setProvider(name: string, options: ProviderOptions): Promise<void> {
  const { issuer, clientId, label, allowPasswords, forEveryone } = options;
  const provider = await (await clientOf()).signInProviders.set({
    name,
    label,
    issuer,
    clientId,
    clientSecret: await askForValue("the client secret"),
    isRequired: !allowPasswords,
    isForEveryone: forEveryone,
  });
  const rows = [
    ["Register this redirect URI", provider.redirectUri],
    ["People sign in at", provider.signInUrl],
  ];
  show(options, provider, formatColumns(rows));
}

export async function deleteProvider(name: string, options: SharedOptions): Promise<void> {
  show(options, await (await clientOf()).signInProviders.delete({ name }), `Deleted ${name}.`);
}
