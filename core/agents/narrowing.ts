// A subagent holds only what its own definition and that of each ancestor all allow.
import { aliasOf } from "../access/access.ts";
import { type ToolPolicy, verdictOf } from "../access/tool-policy.ts";
import { type AgentDefinition, Sandboxing } from "./definition.ts";

const covers = (wide: string, name: string): boolean => wide === "*" || wide === name || wide === aliasOf(name);

/** Names that could meet only once a {parameter} is filled in are left out. */
function commonConnections(some: string[] = [], others: string[] = []): string[] {
  const within = (names: string[], wides: string[]): string[] =>
    names.filter((name) => wides.some((wide) => covers(wide, name)));
  return [...new Set([...within(some, others), ...within(others, some)])];
}

function strictestOf(policies: ToolPolicy[]): ToolPolicy {
  const tools = policies.flatMap((policy) => Object.keys(policy.tools));
  return {
    default: verdictOf(policies),
    tools: Object.fromEntries(tools.map((tool) => [tool, verdictOf(policies, tool)])),
  };
}

export function narrowedBy<Own extends AgentDefinition>(own: Own, above: AgentDefinition): Own {
  const policies = [own, above].flatMap(({ toolPolicies = {} }) => Object.entries(toolPolicies));
  const byAlias = Array.from(
    Map.groupBy(policies, ([alias]) => alias),
    ([alias, entries]) => [alias, strictestOf(entries.map(([, policy]) => policy))],
  );
  const allowed = above.delegation?.models;
  const models = own.delegation?.models?.filter((model) => allowed?.includes(model) ?? true) ?? allowed;
  return {
    ...own,
    sandboxing: Sandboxing.options.find((level) => level === own.sandboxing || level === above.sandboxing),
    connections: commonConnections(own.connections, above.connections),
    toolPolicies: Object.fromEntries(byAlias),
    delegation: { ...own.delegation, models },
  };
}
