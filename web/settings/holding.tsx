// What a membership, an invitation or a token holds: roles, and a value for each `{parameter}` that they name.
import { type ReactNode, useState } from "react";
import type { Holding } from "../../core/access/role.ts";
import { paths } from "../../core/console-paths.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  Badge,
  Checkbox,
  humanize,
  Link,
  Loaded,
  Note,
  TextArea,
  TextField,
  textOf,
} from "../../sdk/react/kit/index.ts";
import { useList } from "../../sdk/react/operations.ts";
import { chosenOf, linesOf, numberOf } from "./fields.ts";

const GRANT_FIELD = "grant:";

const LIMITS = [
  ["perMinute", "A minute"],
  ["perDay", "A day"],
  ["perMonth", "A month"],
] as const;

export function HoldingFields({ held }: { held?: Holding }): ReactNode {
  const projectId = useProjectId();
  const seesRoles = useAccess().can("roles:read");
  const list = useList("roles.list", seesRoles ? {} : null, { loadsAll: true });
  const [chosen, setChosen] = useState(held?.roles ?? []);
  const files = list.data ?? [];
  const named = JSON.stringify(
    files.filter(({ slug }) => chosen.includes(slug)).map(({ role }) => ({ ...role, name: "", description: "" })),
  );
  const parameters = new Set([
    ...Object.keys(held?.grants ?? {}),
    ...named.matchAll(/\{([A-Za-z]\w*)\}/g).map(([, name]) => String(name)),
  ]);
  const slugs = [...new Set([...files.map(({ slug }) => slug), ...(held?.roles ?? [])])];
  const choices = (
    <fieldset className="fw-stack settings-choices">
      <legend>Roles</legend>
      {slugs.map((slug) => {
        const role = files.find((file) => file.slug === slug)?.role;
        return (
          <Checkbox
            key={slug}
            label={role?.name ?? slug}
            hint={role ? role.description : "Its file is invalid or gone, so it gives nothing."}
            checked={chosen.includes(slug)}
            onChange={({ target }) =>
              setChosen(target.checked ? [...chosen, slug] : chosen.filter((one) => one !== slug))
            }
          />
        );
      })}
    </fieldset>
  );
  const none = (
    <Note>
      The project has no roles yet. <Link to={paths.settings(projectId, "roles")}>Make one first.</Link>
    </Note>
  );
  return (
    <>
      {/* Not in the boxes, which are missing while the roles load. */}
      {seesRoles && chosen.map((slug) => <input key={slug} type="hidden" name="roles" value={slug} />)}
      {seesRoles ? (
        <Loaded query={list}>{() => (slugs.length > 0 ? choices : none)}</Loaded>
      ) : (
        <TextArea name="roleLines" label="Roles" hint="One on each line." defaultValue={held?.roles.join("\n")} />
      )}
      {[...parameters].map((name) => (
        <TextArea
          key={name}
          name={GRANT_FIELD + name}
          label={humanize(name)}
          hint={`What {${name}} stands for in these roles, one value on each line. With none, those parts give nothing.`}
          defaultValue={held?.grants[name]?.join("\n")}
        />
      ))}
      <details open={Object.keys(held?.limits ?? {}).length > 0}>
        <summary>Limit its tool calls, runs and messages</summary>
        <div className="settings-columns">
          {LIMITS.map(([name, label]) => (
            <TextField
              key={name}
              name={name}
              label={label}
              type="number"
              min={1}
              placeholder={held?.limits?.[name] === null ? "No limit" : "Default"}
              defaultValue={held?.limits?.[name] ?? ""}
            />
          ))}
        </div>
      </details>
    </>
  );
}

export function holdingOf(fields: FormData, held?: Holding): Holding {
  const grants = [...fields.keys()]
    .filter((name) => name.startsWith(GRANT_FIELD))
    .map((field) => {
      const name = field.slice(GRANT_FIELD.length);
      // "acme " is another customer than "acme", so a value that was there is not tidied.
      const lines = textOf(fields, field).split(/\r?\n/);
      return [
        name,
        lines.map((line) => (held?.grants[name]?.includes(line) ? line : line.trim())).filter(Boolean),
      ] as const;
    });
  // A limit that was lifted stays lifted while its field is blank.
  const limits = LIMITS.map(([name]) => [
    name,
    numberOf(fields, name) ?? (held?.limits?.[name] === null ? null : undefined),
  ]);
  return {
    roles: [...chosenOf(fields, "roles"), ...linesOf(fields, "roleLines")],
    grants: Object.fromEntries(grants.filter(([, values]) => values.length > 0)),
    limits: Object.fromEntries(limits),
  };
}

export function Held({ roles, grants }: Holding): ReactNode {
  return (
    <div className="fw-row">
      {roles.length === 0 && <span className="fw-muted">No role</span>}
      {roles.map((role) => (
        <Badge key={role} tone="accent">
          {role}
        </Badge>
      ))}
      {Object.entries(grants).map(([name, values]) => (
        <span key={name} className="fw-muted">
          {name}: {values.join(", ")}
        </span>
      ))}
    </div>
  );
}
