import type { ReactNode } from "react";
import { permissionsOf, THINGS } from "../../core/access/permissions.ts";
import type { Role } from "../../core/access/role.ts";
import { Checkbox, TextArea, TextField, textOf } from "../../sdk/react/kit/index.ts";
import { chosenOf, linesOf, optionalOf } from "./fields.ts";

const THING_TITLES: Record<(typeof THINGS)[number], string> = {
  program: "Files and workflows",
  secrets: "Secrets and connections",
  automations: "Triggers and alerts",
  webhooks: "Webhooks and deliveries",
  runs: "Everyone's runs",
  sessions: "Everyone's chats",
  memberships: "Members and tokens",
  roles: "Roles",
  publications: "Shared links",
};

const LISTS = [
  ["workflows", "Workflows that it may run"],
  ["agents", "Agents that it may talk to"],
  ["connections", "Connections that it may use"],
] as const;

function documentsOf(role: Role | undefined, access: "read" | "write"): string {
  const rules =
    role?.documents?.map((entry) => (typeof entry === "string" ? { path: entry, access: "read" } : entry)) ?? [];
  return rules.flatMap((rule) => (rule.access === access ? rule.path : [])).join("\n");
}

export function RoleFields({ role }: { role?: Role }): ReactNode {
  const held = new Set<string>(role?.permissions?.flatMap(permissionsOf));
  const box = (permission: string, label: string): ReactNode => (
    <Checkbox name="permissions" value={permission} label={label} defaultChecked={held.has(permission)} />
  );
  return (
    <>
      <div className="settings-columns">
        <TextField name="name" label="Name" defaultValue={role?.name} required />
        <TextField name="description" label="Description" defaultValue={role?.description} />
      </div>
      <p className="fw-muted">
        Write one name on each line, or <code>*</code> for all. <code>{"{customer}"}</code> stands for a value that each
        member or token is given, as in <code>{"store/{customer}/**"}</code>.
      </p>
      <div className="settings-columns">
        {LISTS.map(([name, label]) => (
          <TextArea key={name} name={name} label={label} className="fw-mono" defaultValue={role?.[name]?.join("\n")} />
        ))}
      </div>
      <div className="settings-columns">
        <TextArea
          name="readable"
          label="Documents that it may read"
          className="fw-mono"
          defaultValue={documentsOf(role, "read")}
        />
        <TextArea
          name="writable"
          label="Documents that it may write"
          className="fw-mono"
          defaultValue={documentsOf(role, "write")}
        />
      </div>
      <fieldset className="settings-choices settings-permissions">
        <legend>Permissions across the project. Give customers none</legend>
        {THINGS.map((thing) => (
          <fieldset key={thing} aria-label={THING_TITLES[thing]}>
            <span>{THING_TITLES[thing]}</span>
            {box(`${thing}:read`, "See")}
            {box(`${thing}:write`, "Change")}
            {thing === "program" && box("program:publish", "Deploy")}
          </fieldset>
        ))}
      </fieldset>
    </>
  );
}

/** What the form does not show stays as it is in `before`. */
export function roleOf(fields: FormData, before?: Role): Role {
  const filled = <Entry,>(list: Entry[]): Entry[] | undefined => (list.length > 0 ? list : undefined);
  const chosen = chosenOf(fields, "permissions");
  const isSame = String(chosen.toSorted()) === String([...new Set(before?.permissions?.flatMap(permissionsOf))].sort());
  return {
    ...before,
    version: 1,
    name: textOf(fields, "name").trim(),
    description: optionalOf(fields, "description"),
    ...Object.fromEntries(LISTS.map(([name]) => [name, filled(linesOf(fields, name))])),
    documents: filled([
      ...linesOf(fields, "readable"),
      ...linesOf(fields, "writable").map((path) => ({ path, access: "write" as const })),
    ]),
    permissions: isSame ? before?.permissions : filled(chosen),
  };
}
