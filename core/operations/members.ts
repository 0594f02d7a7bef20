// The people of an organization, and the ways in which they sign in.
import { z } from "zod";
import { Holding } from "../access/role.ts";
import { DisplayName, Email } from "../names.ts";
import { contract, paged, pageOf } from "./contract.ts";

const Id = z.string().regex(/^\w{1,100}$/, "must be an id");
const MemberRole = z.enum(["owner", "member"]);
const pagedById = { limit: paged.limit, cursor: Id.optional() };

export const MemberView = z.object({
  id: z.string(),
  role: MemberRole,
  email: z.string().nullable().describe("Null for the owner that the organization was created with"),
  name: z.string().nullable(),
  provider: z.string().nullable().describe("The name of the provider that they sign in through"),
  isSuspended: z.boolean().describe("Their provider has stopped vouching for them"),
  createdAt: z.iso.datetime(),
});
export type MemberView = z.infer<typeof MemberView>;

export const members = {
  me: contract({
    summary: "Show who the caller is",
    method: "GET",
    path: "/api/me",
    permission: "member",
    input: z.strictObject({}),
    output: MemberView.extend({
      organization: z.object({ id: z.string(), name: z.string() }),
      isOperator: z.boolean(),
    }),
  }),
  list: contract({
    summary: "List the organization's members",
    method: "GET",
    path: "/api/members",
    permission: "owner",
    input: z.strictObject(pagedById),
    output: pageOf(MemberView),
  }),
  setRole: contract({
    summary: "Make a member an owner, or an owner a member. One owner must remain",
    method: "PUT",
    path: "/api/members/:memberId",
    permission: "owner",
    input: z.strictObject({ memberId: Id, role: MemberRole }),
    output: MemberView,
  }),
  remove: contract({
    summary: "Remove a member, with their tokens, memberships and open invitations. One owner must remain",
    method: "DELETE",
    path: "/api/members/:memberId",
    permission: "owner",
    input: z.strictObject({ memberId: Id }),
    output: z.object({ id: z.string() }),
  }),
};

export const InvitedProject = z.strictObject({ projectId: z.string().max(100), ...Holding.shape });
export type InvitedProject = z.infer<typeof InvitedProject>;

export const InvitationView = z.object({
  id: z.string(),
  email: z.string(),
  role: MemberRole,
  projects: z.array(InvitedProject),
  invitedBy: z.string(),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime(),
});
export type InvitationView = z.infer<typeof InvitationView>;

export const invitations = {
  create: contract({
    summary: "Mail an invitation, in place of any earlier one to that address. Only the mail holds its link",
    method: "POST",
    path: "/api/invitations",
    permission: "owner",
    input: z.strictObject({
      email: Email,
      role: MemberRole.default("member"),
      projects: z.array(InvitedProject).max(50).default([]).describe("The memberships that come with it"),
    }),
    output: InvitationView,
  }),
  list: contract({
    summary: "List the open invitations",
    method: "GET",
    path: "/api/invitations",
    permission: "owner",
    input: z.strictObject(pagedById),
    output: pageOf(InvitationView),
  }),
  revoke: contract({
    summary: "Revoke an invitation",
    method: "DELETE",
    path: "/api/invitations/:invitationId",
    permission: "owner",
    input: z.strictObject({ invitationId: Id }),
    output: z.object({ id: z.string() }),
  }),
};

export const ownTokens = {
  list: contract({
    summary: "List the caller's own tokens for the organization, without their values",
    method: "GET",
    path: "/api/me/tokens",
    permission: "member",
    input: z.strictObject(pagedById),
    output: pageOf(
      z.object({
        id: z.string(),
        name: z.string(),
        createdAt: z.iso.datetime(),
        expiresAt: z.iso.datetime().nullable(),
        lastUsedAt: z.iso.datetime().nullable().describe("To within ten minutes"),
      }),
    ),
  }),
  revoke: contract({
    summary: "Revoke one of the caller's own tokens",
    method: "DELETE",
    path: "/api/me/tokens/:tokenId",
    permission: "member",
    input: z.strictObject({ tokenId: Id }),
    output: z.object({ id: z.string() }),
  }),
};

export const ConnectedClientView = z.object({
  id: z.string(),
  name: z.string().describe("What the client calls itself"),
  redirectUri: z.string().describe("Where its approval was sent"),
  projectId: z.string().nullable().describe("Null for /mcp"),
  mcpUrl: z.string().describe("The one URL that it can use"),
  createdAt: z.iso.datetime(),
  lastUsedAt: z.iso.datetime().describe("To within an hour"),
});
export type ConnectedClientView = z.infer<typeof ConnectedClientView>;

export const connectedClients = {
  list: contract({
    summary: "List the MCP clients that the caller has connected in the organization",
    method: "GET",
    path: "/api/me/clients",
    permission: "member",
    input: z.strictObject(pagedById),
    output: pageOf(ConnectedClientView),
  }),
  revoke: contract({
    summary: "Disconnect one of the caller's own MCP clients",
    method: "DELETE",
    path: "/api/me/clients/:id",
    permission: "member",
    input: z.strictObject({ id: Id }),
    output: z.object({ id: z.string() }),
  }),
};

export const signInLinks = {
  create: contract({
    summary: "Create a link that signs a browser in once as the caller, who must be an owner with no email address",
    method: "POST",
    path: "/api/me/sign-in-links",
    permission: "owner",
    input: z.strictObject({}),
    output: z.object({ url: z.string(), expiresAt: z.iso.datetime() }),
  }),
};

const ProviderName = z.string().regex(/^[a-z][a-z0-9-]{0,39}$/, "must be 1 to 40 small letters, digits or dashes");
const ClientText = z.string().regex(/^[ -~]{1,2000}$/, "must be 1 to 2,000 ASCII characters");

export const SignInProviderView = z.object({
  name: z.string(),
  label: z.string(),
  issuer: z.string(),
  clientId: z.string(),
  isRequired: z.boolean(),
  isForEveryone: z.boolean(),
  redirectUri: z.string().describe("To be registered with the provider"),
  signInUrl: z.string(),
});
export type SignInProviderView = z.infer<typeof SignInProviderView>;

export const signInProviders = {
  set: contract({
    summary: "Add or change an OpenID Connect provider that the organization's people sign in through",
    method: "PUT",
    path: "/api/sign-in-providers/:name",
    permission: "owner",
    input: z.strictObject({
      name: ProviderName,
      label: DisplayName.optional().describe("What its button says; by default its name"),
      issuer: z.url({ protocol: /^https?$/ }).regex(/^[^\s\p{Cc}\p{Cs}?#@]{1,500}$/u, "must be a plain URL"),
      clientId: ClientText,
      clientSecret: ClientText,
      isRequired: z.boolean().default(true).describe("Invitations cannot be accepted with a password"),
      isForEveryone: z.boolean().default(false).describe("For the operator: people of every organization may use it"),
    }),
    output: SignInProviderView,
  }),
  list: contract({
    summary: "List the organization's sign-in providers, without their secrets",
    method: "GET",
    path: "/api/sign-in-providers",
    permission: "owner",
    input: z.strictObject(paged),
    output: pageOf(SignInProviderView),
  }),
  delete: contract({
    summary: "Delete a sign-in provider that no member signs in through",
    method: "DELETE",
    path: "/api/sign-in-providers/:name",
    permission: "owner",
    input: z.strictObject({ name: ProviderName }),
    output: z.object({ name: z.string() }),
  }),
};
