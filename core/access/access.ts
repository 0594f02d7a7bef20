// Access is what someone may do in one project: their roles, with their grants filled in. Whether an entry is a
// pattern is decided from the role's own text, before any grant is put into it, so a grant is only ever a literal.
import { type Permission, permissionsOf } from "./permissions.ts";
import { type Declaration, type Grants, PARAMETER, type Role } from "./role.ts";
import { isAsStrict, type ToolPolicy } from "./tool-policy.ts";

export const STORE_PREFIX = "store/";

/** Past this, a cross product of grants is refused, or gives nothing where a role has grown since. */
export const EXPANSIONS_MAX_COUNT = 2000;

export type Names = "*" | ReadonlySet<string>;

export interface DocumentRule {
  /** Of a tree: empty, or ending in "/". */
  path: string;
  isTree: boolean;
  canWrite: boolean;
}

const NAME_LISTS = ["agents", "workflows", "apps", "environments", "connections"] as const;

export interface Access extends Record<(typeof NAME_LISTS)[number], Names> {
  permissions: ReadonlySet<Permission>;
  /** For paths under `store/`, and for the files in git. */
  store: DocumentRule[];
  program: DocumentRule[];
  /** By a connection's alias. */
  toolPolicies: ReadonlyMap<string, ToolPolicy[]>;
}

type Rules = Omit<Role, "version" | "name">;

/** Undefined stands for whatever grants there may be. */
type Filling = Grants | undefined;

const parametersOf = (template: string): string[] => [
  ...new Set(Array.from(template.matchAll(PARAMETER), ([, name]) => String(name))),
];

const valuesOf = (grants: Grants, name: string): string[] => (Object.hasOwn(grants, name) && grants[name]) || [];

function templatesOf(role: Rules): string[] {
  const paths = role.documents?.map((entry) => (typeof entry === "string" ? entry : entry.path)) ?? [];
  return [...paths, ...NAME_LISTS.flatMap((list) => role[list] ?? [])];
}

export function isTooLarge(role: Rules, grants: Grants): boolean {
  const counts = templatesOf(role).map((template) =>
    parametersOf(template).reduce((count, name) => count * valuesOf(grants, name).length, 1),
  );
  return counts.reduce((sum, count) => sum + count, 0) > EXPANSIONS_MAX_COUNT;
}

function expand(template: string, grants: Grants): string[] {
  const names = parametersOf(template);
  if (names.some((name) => valuesOf(grants, name).length === 0)) return [];
  let choices: Record<string, string>[] = [{}];
  for (const name of names)
    choices = choices.flatMap((choice) => valuesOf(grants, name).map((value) => ({ ...choice, [name]: value })));
  // In one pass, so that a value which looks like a parameter stays as it is.
  return choices.map((choice) => template.replace(PARAMETER, (_, name: string) => String(choice[name])));
}

function namesOf(templates: string[], grants: Filling): Names {
  if (templates.some((template) => template === "*" || (!grants && template.includes("{")))) return "*";
  return new Set(templates.flatMap((template) => expand(template, grants ?? {})));
}

function rulesOf(entry: NonNullable<Rules["documents"]>[number], grants: Filling): DocumentRule[] {
  const { path: pattern, access } = typeof entry === "string" ? { path: entry, access: "read" } : entry;
  const canWrite = access === "write";
  if (!grants && pattern.includes("{"))
    return [{ path: pattern.slice(0, pattern.lastIndexOf("/", pattern.indexOf("{")) + 1), isTree: true, canWrite }];
  const isTree = pattern.endsWith("**");
  return expand(isTree ? pattern.slice(0, -2) : pattern, grants ?? {}).map((path) => ({ path, isTree, canWrite }));
}

export function accessOf(given: Rules[], grants: Filling): Access {
  const roles = given.filter((role) => !grants || !isTooLarge(role, grants));
  const permissions = new Set(roles.flatMap((role) => role.permissions ?? []).flatMap(permissionsOf));
  const rules = roles.flatMap((role) => role.documents ?? []).flatMap((entry) => rulesOf(entry, grants));
  const program = rules
    .filter(({ path }) => !path.startsWith(STORE_PREFIX))
    .map((rule) => ({ ...rule, canWrite: false }));
  const toolPolicies = new Map<string, ToolPolicy[]>();
  for (const [alias, policy] of given.flatMap((role) => Object.entries(role.toolPolicies ?? {})))
    toolPolicies.set(alias, [...(toolPolicies.get(alias) ?? []), policy]);
  const names = (list: (typeof NAME_LISTS)[number]): Names =>
    namesOf(
      roles.flatMap((role) => role[list] ?? []),
      grants,
    );
  return {
    permissions,
    agents: names("agents"),
    workflows: names("workflows"),
    apps: names("apps"),
    environments: names("environments"),
    connections: names("connections"),
    store: rules
      .map((rule) => (rule.path ? rule : { ...rule, path: STORE_PREFIX }))
      .filter(({ path }) => path.startsWith(STORE_PREFIX)),
    program: permissions.has("program:read") ? [{ path: "", isTree: true, canWrite: false }] : program,
    toolPolicies,
  };
}

export const NO_ACCESS: Access = accessOf([], {});

export const ALL_ACCESS: Access = accessOf(
  [
    {
      ...Object.fromEntries(NAME_LISTS.map((list) => [list, ["*"]])),
      permissions: ["*"],
      documents: [{ path: "**", access: "write" }],
    },
  ],
  {},
);

export const hasName = (names: Names, name: string): boolean => names === "*" || names.has(name);
export const hasAnyName = (names: Names): boolean => names === "*" || names.size > 0;

/** What code calls a connection by: "crm" for "crm/acme". */
export const aliasOf = (connectionName: string): string => connectionName.split("/", 1)[0] as string;

function contains(outer: DocumentRule, inner: Pick<DocumentRule, "path" | "isTree">): boolean {
  return outer.isTree ? inner.path.startsWith(outer.path) : !inner.isTree && inner.path === outer.path;
}

/** Paths are compared as they are, so whoever stores or finds one must refuse "." and ".." as its parts. */
export function mayUseDocument(access: Access, path: string, use: "read" | "write"): boolean {
  const rules = path.startsWith(STORE_PREFIX) ? access.store : access.program;
  return rules.some((rule) => (use === "read" || rule.canWrite) && contains(rule, { path, isTree: false }));
}

function commonRules(some: DocumentRule[], others: DocumentRule[]): DocumentRule[] {
  return some.flatMap((one) =>
    others.flatMap((other) => {
      const narrower = contains(one, other) ? other : contains(other, one) && one;
      return narrower ? { ...narrower, canWrite: one.canWrite && other.canWrite } : [];
    }),
  );
}

/** A run holds what its workflow declares and its caller also has. A declared alias stands for the caller's own. */
export function accessOfRun(declaration: Declaration, caller: Access, grants: Grants): Access {
  const declared = accessOf([declaration], grants);
  const permissions = new Set([...declared.permissions].filter((permission) => caller.permissions.has(permission)));
  const isDeclared = (name: string): boolean =>
    hasName(declared.connections, name) || hasName(declared.connections, aliasOf(name));
  return {
    ...NO_ACCESS,
    permissions,
    agents:
      caller.agents === "*"
        ? declared.agents
        : new Set([...caller.agents].filter((name) => hasName(declared.agents, name))),
    workflows: permissions.has("runs:write") ? caller.workflows : NO_ACCESS.workflows,
    connections:
      caller.connections === "*" ? declared.connections : new Set([...caller.connections].filter(isDeclared)),
    store: commonRules(declared.store, caller.store),
    program: commonRules(declared.program, caller.program),
    toolPolicies: caller.toolPolicies,
  };
}

/** Something in `wanted` that `held` lacks, in words for a message. */
export function excessOf(wanted: Access, held: Access): string | undefined {
  for (const permission of wanted.permissions)
    if (!held.permissions.has(permission)) return `the permission ${permission}`;
  for (const list of NAME_LISTS) {
    const names = wanted[list];
    if (names === "*" && held[list] !== "*") return `all ${list}`;
    for (const name of names === "*" ? [] : names) if (!hasName(held[list], name)) return `${name} among the ${list}`;
  }
  for (const area of ["store", "program"] as const) {
    const rule = wanted[area].find(
      (one) => !held[area].some((own) => contains(own, one) && (own.canWrite || !one.canWrite)),
    );
    if (rule) return `${rule.canWrite ? "writing" : "reading"} ${rule.path}${rule.isTree ? "**" : ""}`;
  }
  for (const [alias, policies] of held.toolPolicies) {
    const isReached = wanted.connections === "*" || [...wanted.connections].some((name) => aliasOf(name) === alias);
    if (isReached && !isAsStrict(wanted.toolPolicies.get(alias) ?? [], policies))
      return `more of the tools of ${alias}`;
  }
  return undefined;
}

/** What a member lacks of a workflow's declaration, for its runs to work with that member's access. */
export function lackFor(
  workflowName: string,
  declaration: Declaration,
  held: Access,
  grants: Grants,
): string | undefined {
  if (!hasName(held.workflows, workflowName)) return `${workflowName} among the workflows`;
  const declared = accessOf([declaration], grants);
  const { connections } = accessOfRun(declaration, held, grants);
  const aliases = new Set(connections === "*" ? [] : [...connections].flatMap((name) => [name, aliasOf(name)]));
  const missing =
    declared.connections === "*" ? undefined : [...declared.connections].find((name) => !aliases.has(name));
  return missing
    ? `${missing} among the connections`
    : excessOf({ ...declared, connections: NO_ACCESS.connections }, held);
}
