// Connections are managed in the same way by a project, by the organization and by a member, and called in one.
import { z } from "zod";
import type { Need } from "../access/need.ts";
import { Verdict } from "../access/tool-policy.ts";
import { Caller } from "../caller.ts";
import { Credential } from "../connections/credential.ts";
import { ConnectionName, Kind, SETTING_CHANGES, Settings } from "../connections/settings.ts";
import { CONNECTIONS_MAX_PER_REQUEST, WAIT_MAX_MS } from "../limits.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

export const ConnectionView = z.object({
  name: z.string(),
  owner: z.enum(["project", "organization", "member"]),
  description: z.string().optional(),
  kind: Kind,
  baseUrl: z.string().optional(),
  status: z.enum(["ready", "incomplete", "expired"]),
  problem: z.string().optional().describe("Why it is not ready"),
  projects: z.array(z.string()).optional().describe("Those that the organization shares it with"),
  updatedAt: z.iso.datetime(),
});
export type ConnectionView = z.infer<typeof ConnectionView>;

const named = { name: ConnectionName };
const change = { ...named, ...SETTING_CHANGES, credential: Credential.nullish().describe("It cannot be read back") };
const ProjectIds = z.array(z.string().max(100)).max(1000);
const sharing = { projects: ProjectIds.optional().describe("The only projects that may call it") };

export type ConnectionChange = z.infer<z.ZodObject<typeof change & typeof sharing>>;

interface Management<Scope, More> {
  whose: string;
  /** It ends in "connection". */
  path: string;
  read: Need;
  write: Need;
  scope: Scope;
  more: More;
}

// biome-ignore lint/nursery/useExplicitReturnType: The client's and the handlers' types are inferred from it.
function management<Scope extends z.ZodRawShape, More extends z.ZodRawShape>(given: Management<Scope, More>) {
  const { whose, path, read, write, scope, more } = given;
  return {
    list: contract({
      summary: `List ${whose} connections`,
      method: "GET",
      path: `${path}s`,
      permission: read,
      input: z.strictObject({ ...scope, ...paged }),
      output: pageOf(ConnectionView),
    }),
    get: contract({
      summary: `Show one of ${whose} connections, with its own settings and without its credential`,
      method: "GET",
      path: `${path}s/:name{.+}`,
      permission: read,
      input: z.strictObject({ ...scope, ...named }),
      output: ConnectionView.extend({ settings: Settings }),
    }),
    set: contract({
      summary: `Create or change one of ${whose} connections. What is left out stays, and null removes it`,
      method: "PUT",
      path: `${path}s/:name{.+}`,
      permission: write,
      input: z.strictObject({ ...scope, ...change, ...more }),
      output: ConnectionView,
    }),
    setMany: contract({
      summary: `Create or change many of ${whose} connections, all or none`,
      method: "POST",
      path: `${path}s`,
      permission: write,
      input: z.strictObject({
        ...scope,
        connections: z.array(z.strictObject({ ...change, ...more })).max(CONNECTIONS_MAX_PER_REQUEST),
      }),
      output: z.object({ items: z.array(ConnectionView) }),
    }),
    delete: contract({
      summary: `Delete one of ${whose} connections`,
      method: "DELETE",
      path: `${path}s/:name{.+}`,
      permission: write,
      input: z.strictObject({ ...scope, ...named }),
      output: z.object({ name: z.string() }),
    }),
    authorize: contract({
      summary: `Begin OAuth for one of ${whose} connections. Gives the address at which a person agrees`,
      method: "POST",
      path: `${path}-authorizations`,
      permission: write,
      input: z.strictObject({
        ...scope,
        ...named,
        loopbackPort: z.number().int().min(1024).max(65_535).optional().describe("Where the browser is sent on to"),
      }),
      output: z.object({ url: z.string(), redirectUrl: z.string(), expiresAt: z.iso.datetime() }),
    }),
    finishAuthorizing: contract({
      summary: `Finish OAuth for one of ${whose} connections. Only the caller who began it can`,
      method: "POST",
      path: `${path}-authorizations/finish`,
      permission: write,
      input: z.strictObject({ ...scope, url: z.url().max(16_384).describe("Where the provider sent the browser") }),
      output: ConnectionView,
    }),
  };
}

export const ActionView = z.object({
  name: z.string(),
  description: z.string().optional(),
  inputSchema: z.record(z.string(), z.unknown()).optional().describe("Of an MCP tool"),
  verdict: Verdict.describe("What the tool policies say of a call by this caller"),
});
export type ActionView = z.infer<typeof ActionView>;

export const AskView = z.object({
  id: z.string(),
  connection: z.string(),
  action: z.string(),
  args: z.record(z.string(), z.unknown()),
  caller: Caller.pick({ kind: true, id: true, externalUserId: true }),
  runId: z.string().optional(),
  sessionId: z.string().optional(),
  expiresAt: z.iso.datetime(),
});
export type AskView = z.infer<typeof AskView>;

const alias = z
  .string()
  .min(1)
  .max(500)
  .describe('Such as "crm", or a full name where the caller has several under it');

export const connections = {
  ...management({
    whose: "the project's",
    path: `${PROJECT_PATH}/connection`,
    read: "secrets:read",
    write: "secrets:write",
    scope: inProject,
    more: {},
  }),
  call: contract({
    summary: "Call an operation of a connection. The gateway adds the credential",
    method: "POST",
    path: `${PROJECT_PATH}/connection-calls`,
    permission: "connection",
    input: z.strictObject({
      ...inProject,
      alias,
      action: z.string().min(1).max(200),
      args: z.record(z.string(), z.unknown()).default({}),
      waitMs: z.number().int().min(0).max(WAIT_MAX_MS).optional().describe("For a person's answer, if the policy asks"),
    }),
    output: z.unknown(),
  }),
  actions: contract({
    summary: "List the operations of a connection, or the tools of an MCP server",
    method: "GET",
    path: `${PROJECT_PATH}/connection-actions`,
    permission: "connection",
    input: z.strictObject({ ...inProject, alias, ...paged }),
    output: pageOf(ActionView),
  }),
  asks: contract({
    summary: "List the calls that wait for the caller's answer, oldest first",
    method: "GET",
    path: `${PROJECT_PATH}/connection-asks`,
    permission: "project",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(AskView),
  }),
  answer: contract({
    summary: "Allow or deny a call that waits",
    method: "POST",
    path: `${PROJECT_PATH}/connection-asks/:askId`,
    permission: "project",
    input: z.strictObject({ ...inProject, askId: z.string().max(100), allowed: z.boolean() }),
    output: z.object({ id: z.string(), allowed: z.boolean() }),
  }),
};

export const ownConnections = management({
  whose: "your own",
  path: `${PROJECT_PATH}/own-connection`,
  read: "member",
  write: "member",
  scope: inProject,
  more: {},
});

export const organizationConnections = {
  ...management({
    whose: "the organization's",
    path: "/api/connection",
    read: "owner",
    write: "owner",
    scope: {},
    more: sharing,
  }),
  share: contract({
    summary: "Share one of the organization's connections with projects, or stop",
    method: "POST",
    path: "/api/connection-shares",
    permission: "owner",
    input: z.strictObject({ ...named, add: ProjectIds.default([]), remove: ProjectIds.default([]) }),
    output: ConnectionView,
  }),
};
