// Who may do what in a project: its roles, memberships and tokens, and the log of changes to them.
import { z } from "zod";
import { Holding, RoleFile } from "../access/role.ts";
import { Caller } from "../caller.ts";
import { DisplayName } from "../names.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

export const roles = {
  list: contract({
    summary: "List the role files on main, with the reason for each that is invalid",
    method: "GET",
    path: `${PROJECT_PATH}/roles`,
    permission: "roles:read",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(RoleFile),
  }),
};

const Names = z.union([z.literal("*"), z.array(z.string())]);

export const AccessView = z.object({
  caller: Caller,
  permissions: z.array(z.string()),
  workflows: Names,
  connections: Names,
  documents: z.array(z.object({ path: z.string(), access: z.enum(["read", "write"]) })),
});
export type AccessView = z.infer<typeof AccessView>;

export const access = {
  get: contract({
    summary: "Show what the caller may do in a project",
    method: "GET",
    path: `${PROJECT_PATH}/access`,
    permission: "project",
    input: z.strictObject(inProject),
    output: AccessView,
  }),
  nameOf: contract({
    summary: "Give the name of a member or a token. A caller with no permission in the project learns only its own",
    method: "GET",
    path: `${PROJECT_PATH}/callers/:holderId`,
    permission: "project",
    input: z.strictObject({ ...inProject, holderId: z.string().regex(/^\w{1,100}$/, "must be an id") }),
    output: z.object({ name: z.string().nullable().describe("Null where it is unknown, gone or withheld") }),
  }),
};

export const MembershipView = Holding.extend({ memberId: z.string() });
export type MembershipView = z.infer<typeof MembershipView>;

const inMembership = { ...inProject, memberId: z.string().regex(/^\w{1,100}$/, "must be a member's id") };

export const memberships = {
  set: contract({
    summary: "Give a member of the organization these roles and grants in the project, in place of any others",
    method: "PUT",
    path: `${PROJECT_PATH}/memberships/:memberId`,
    permission: "memberships:write",
    input: z.strictObject({ ...inMembership, ...Holding.shape }),
    output: MembershipView,
  }),
  delete: contract({
    summary: "Take a member out of the project",
    method: "DELETE",
    path: `${PROJECT_PATH}/memberships/:memberId`,
    permission: "memberships:write",
    input: z.strictObject(inMembership),
    output: z.object({ memberId: z.string() }),
  }),
  list: contract({
    summary: "List the project's memberships. Owners need none",
    method: "GET",
    path: `${PROJECT_PATH}/memberships`,
    permission: "memberships:read",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(MembershipView),
  }),
};

export const TokenView = Holding.extend({
  id: z.string(),
  name: z.string(),
  externalUserId: z.string().nullable(),
  createdBy: z.string(),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime().nullable(),
  lastUsedAt: z.iso.datetime().nullable().describe("To within two minutes"),
});
export type TokenView = z.infer<typeof TokenView>;

export const tokens = {
  create: contract({
    summary: "Create a token that holds only these roles, in this project. Its value is shown once",
    method: "POST",
    path: `${PROJECT_PATH}/tokens`,
    permission: "memberships:write",
    input: z.strictObject({
      ...inProject,
      name: DisplayName,
      ...Holding.shape,
      externalUserId: DisplayName.optional().describe("Your own id for its holder, which runs see in `caller`"),
      expiresAt: z.iso.datetime({ offset: true }).optional(),
    }),
    output: TokenView.extend({ token: z.string() }),
  }),
  delete: contract({
    summary: "Revoke a token",
    method: "DELETE",
    path: `${PROJECT_PATH}/tokens/:tokenId`,
    permission: "memberships:write",
    input: z.strictObject({ ...inProject, tokenId: z.string().max(100) }),
    output: z.object({ id: z.string() }),
  }),
  list: contract({
    summary: "List the project's tokens, without their values",
    method: "GET",
    path: `${PROJECT_PATH}/tokens`,
    permission: "memberships:read",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(TokenView),
  }),
};

export const AuditView = z.object({
  id: z.string(),
  at: z.iso.datetime(),
  actor: z.object({
    id: z.string(),
    runId: z.string().optional(),
    enabledAs: z.string().optional(),
    sessionId: z.string().optional(),
  }),
  action: z.string(),
  target: z.string(),
  details: z.record(z.string(), z.unknown()).optional(),
});
export type AuditView = z.infer<typeof AuditView>;

const auditFilter = {
  action: z
    .string()
    .regex(/^[a-z_]+(\.[a-z_]+)?$/, 'must be an action such as "token.revoked", or its first word')
    .optional(),
  limit: paged.limit,
  cursor: z
    .string()
    .regex(/^aud_\w{1,100}$/, "must be the nextCursor of the page before")
    .optional(),
};

export const audit = {
  ofProject: contract({
    summary: "List the changes of a project's access, secrets, deployments and enablements, newest first",
    method: "GET",
    path: `${PROJECT_PATH}/audit`,
    permission: "*",
    input: z.strictObject({ ...inProject, ...auditFilter }),
    output: pageOf(AuditView),
  }),
  ofOrganization: contract({
    summary: "List the changes of the organization itself, such as of its members, newest first",
    method: "GET",
    path: "/api/audit",
    permission: "owner",
    input: z.strictObject(auditFilter),
    output: pageOf(AuditView),
  }),
};
