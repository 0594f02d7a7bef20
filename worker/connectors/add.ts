// From an entry of the registry to a connection. The plan contacts only the registry, so a person can see it first.
import { type Auth, Settings } from "../../core/connections/settings.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import type { ConnectionView } from "../../core/operations/connections.ts";
import type { AddedConnector, ConnectorChoice } from "../../core/operations/connectors.ts";
import { checkOutsideUrl, type Reach } from "../../core/outbound.ts";
import { connectionsOfOrganization } from "../../core/placement.ts";
import { actorOf } from "../access/principal.ts";
import type { ProjectContext } from "../operations/handler.ts";
import { carriesKey, findRemote, fixedValueOf, type Header, type Remote, VARIABLE } from "./registry.ts";

export interface Plan {
  name: string;
  settings: Settings & { baseUrl: string };
  /** Where the entry says that a key goes. */
  key?: { auth: Auth; isRequired: boolean };
}

type Values = ReadonlyMap<string, string>;

function refuseLack(name: string): never {
  refuse("invalid_request", `That server needs a value for the variable "${name}".`);
}

function urlOf({ url, variables }: Remote, values: Values): string {
  return url.replace(VARIABLE, (_, name: string) => {
    if (variables[name]?.isSecret)
      refuse("invalid_request", "That server takes a secret in its URL, and a connection's settings are no secret.");
    const value = values.get(name) ?? variables[name]?.default ?? refuseLack(name);
    if (!/^\w[\w.:-]*$/.test(value))
      refuse("invalid_request", `The variable "${name}" goes into a URL, so it takes letters, digits and ._:- alone.`);
    return value;
  });
}

function authOf({ name, value = "" }: Header): Auth {
  const prefix = value.includes("{") ? value.slice(0, value.indexOf("{")) : "";
  const isBearer = /^authorization$/i.test(name) && /^(bearer )?$/i.test(prefix);
  return isBearer ? { type: "bearer" } : { type: "header", name, ...(prefix && { prefix }) };
}

export async function planConnector({ env }: Pick<ProjectContext, "env">, choice: ConnectorChoice): Promise<Plan> {
  const { server, name } = choice;
  const remote = await findRemote(env, server);
  const values = new Map(Object.entries(choice.variables));
  const keys = remote.headers.filter(carriesKey);
  const [needed, another] = keys.filter(({ isRequired }) => isRequired);
  if (another) refuse("invalid_request", `${server} takes several keys, and a connection sends one.`);
  const key = needed ?? keys[0];
  const headers = remote.headers.flatMap((header) => {
    if (carriesKey(header)) return [];
    const value = values.get(header.name) ?? fixedValueOf(header);
    return value !== undefined ? [[header.name, value]] : header.isRequired ? refuseLack(header.name) : [];
  });
  const baseUrl = urlOf(remote, values);
  const { data, error } = Settings.safeParse({
    kind: "mcp",
    description: `${server}, from the MCP registry`,
    baseUrl,
    auth: key && authOf(key),
    ...(headers.length > 0 && { headers: Object.fromEntries(headers) }),
  });
  if (error) refuse("invalid_request", `${server} cannot be a connection. ${describeIssues(error.issues, "")}`);
  const { auth, ...settings } = data;
  // As it is requested, so that whoever approves it reads the true host.
  const { href } = checkOutsideUrl(baseUrl, { mayReachPrivate: true });
  return { name, settings: { ...settings, baseUrl: href }, key: auth && { auth, isRequired: key === needed } };
}

function addedOf(view: ConnectionView, auth: Auth | undefined, hasClient: boolean): AddedConnector {
  const { name, status } = view;
  const authorize = `foldwork connections authorize ${name}`;
  if (status === "ready") return { ...view, needs: "nothing", next: `List ${name} in an agent's connections.` };
  if (auth?.type !== "oauth2")
    return { ...view, needs: "key", next: `Give it its key: foldwork connections set ${name} --key` };
  if (hasClient) return { ...view, needs: "authorization", next: `Sign in: ${authorize}` };
  const next = `Register an OAuth client for ${auth.authorizeUrl}, whose tokens come from ${auth.tokenUrl}. Set its clientId and clientSecret as the credential of ${name}, then run: ${authorize}`;
  return { ...view, needs: "client", next };
}

/** The caller holds `secrets:write`. Adding the same again changes nothing, since the reply may have been lost. */
export async function addConnector({ env, project, principal }: ProjectContext, plan: Plan): Promise<AddedConnector> {
  const { name, settings } = plan;
  const key = { memberId: "", name };
  const [{ isOperator }, shared] = await Promise.all([
    project.project().identity(),
    connectionsOfOrganization(env, principal.organizationId).get(key),
  ]);
  if ("value" in shared && shared.value.projects?.includes(project.projectId))
    refuse("wrong_state", `The organization shares a connection "${name}" with this project. Choose another name.`);
  // A stranger's entry in the public registry must not lead into the operator's own network.
  const reach: Reach = { mayReachPrivate: isOperator && Boolean(env.MCP_REGISTRY_URL) };
  const { discoverSignIn } = await import("./sign-in.ts");
  const change = { name, ...settings, ...(await discoverSignIn(env, plan, reach)) };
  const { view, auth, hasClient } = unwrap(
    await project.connections().add(change, { mayReachPrivate: isOperator }, actorOf(principal)),
  );
  return addedOf(view, auth, hasClient);
}
