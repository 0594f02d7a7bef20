// Finding MCP servers in a registry, and a member's consent to the agents that use their own connections.
import { z } from "zod";
import { RoleSlug } from "../access/role.ts";
import { ConnectionName } from "../connections/settings.ts";
import { ConnectionView } from "./connections.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

export const ConnectorView = z.object({
  server: z.string().describe("Its name in the registry"),
  version: z.string(),
  description: z.string().describe("By its publisher, and checked by nobody"),
  url: z.string().optional().describe("Its Streamable HTTP endpoint. Without one it cannot be added"),
  variables: z.array(z.string()).describe("What adding it needs a value for"),
});
export type ConnectorView = z.infer<typeof ConnectorView>;

export const SEARCH_FIELDS = { query: z.string().min(1).max(200).describe("A part of the server's name") };

export const ConnectorChoice = z.strictObject({
  server: z.string().regex(/^[\w.-]{1,200}\/\w[\w.-]{0,199}$/, 'must be a name such as "com.example/crm"'),
  name: ConnectionName.describe("Of the new connection"),
  variables: z.record(z.string(), z.string().max(500)).default({}).describe("They are no secret"),
});
export type ConnectorChoice = z.infer<typeof ConnectorChoice>;

export const AddedConnector = ConnectionView.extend({
  needs: z.enum(["nothing", "key", "authorization", "client"]).describe("client: an OAuth client, then authorization"),
  next: z.string().describe("What a person does next"),
});
export type AddedConnector = z.infer<typeof AddedConnector>;

export const connectors = {
  search: contract({
    summary: "Search the MCP registry for servers to add as connections",
    method: "GET",
    path: `${PROJECT_PATH}/connectors`,
    permission: "project",
    input: z.strictObject({ ...inProject, ...SEARCH_FIELDS, ...paged }),
    output: pageOf(ConnectorView),
  }),
  add: contract({
    summary: "Add a server of the MCP registry as a connection of the project, and say what it still needs",
    method: "POST",
    path: `${PROJECT_PATH}/connectors`,
    permission: "secrets:write",
    input: z.strictObject({ ...inProject, ...ConnectorChoice.shape }),
    output: AddedConnector,
  }),
};

export const ConsentView = z.object({
  agent: z.string(),
  hash: z.string().describe("Of the definition and the persona that were agreed to"),
  agreedAt: z.iso.datetime(),
});
export type ConsentView = z.infer<typeof ConsentView>;

export const consents = {
  list: contract({
    summary: "List the agents that you have allowed to use your own connections",
    method: "GET",
    path: `${PROJECT_PATH}/consents`,
    permission: "member",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(ConsentView),
  }),
  withdraw: contract({
    summary: "Stop an agent from using your own connections, until you agree again",
    method: "DELETE",
    path: `${PROJECT_PATH}/consents/:agent`,
    permission: "member",
    input: z.strictObject({ ...inProject, agent: RoleSlug }),
    output: z.object({ agent: z.string() }),
  }),
};
