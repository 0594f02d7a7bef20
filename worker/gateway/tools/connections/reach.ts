// Which connections an agent reaches, and what it may do with each of their operations.
import { accessOfRun, aliasOf, type Names } from "../../../../core/access/access.ts";
import { type Verdict, verdictOf } from "../../../../core/access/tool-policy.ts";
import { connectionsOfOrganization } from "../../../../core/placement.ts";
import { Line } from "../../../connections/line.ts";
import type { AgentContext } from "../tool.ts";

const SCANNED_MAX_COUNT = 200;

export function reachOf({ admission, principal: { access, caller } }: AgentContext): Names {
  return accessOfRun({ connections: admission.agent.connections }, access, caller.grants).connections;
}

/** With "*", those of the first names that are aliases. The rest may be one for each of 50,000 customers. */
export async function namesOf(context: AgentContext): Promise<string[]> {
  const { env, project, principal } = context;
  const names = reachOf(context);
  if (names !== "*") return [...names].sort();
  const lists = await Promise.all([
    principal.caller.kind === "member" ? project.connections().list(principal.caller.id, "", SCANNED_MAX_COUNT) : [],
    project.connections().list("", "", SCANNED_MAX_COUNT),
    connectionsOfOrganization(env, principal.organizationId).list("", "", SCANNED_MAX_COUNT, project.projectId),
  ]);
  return [...new Set(lists.flatMap((list) => list.map(({ name }) => name)))]
    .filter((name) => !name.includes("/"))
    .sort();
}

export function openLine(context: AgentContext, alias: string, action?: string): Promise<Line> {
  const { env, project, principal } = context;
  const access = { ...principal.access, connections: reachOf(context) };
  return Line.open({ env, project, principal: { ...principal, access } }, alias, action);
}

export function mayOnlyRead({ admission: { agent } }: AgentContext): boolean {
  return agent.isReadOnly === true || agent.sandboxing === "contained";
}

/** Of the connection, the sender's roles and the agent. */
export function verdictOn({ admission }: AgentContext, line: Line, action: string): Verdict {
  const own = Object.entries(admission.agent.toolPolicies ?? {}).filter(([alias]) => alias === aliasOf(line.name));
  return verdictOf([...line.opened.policies, ...own.map(([, policy]) => policy)], action);
}
