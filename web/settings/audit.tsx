import { ScrollText } from "lucide-react";
import { type ReactNode, use } from "react";
import { paths } from "../../core/console-paths.ts";
import type { AuditView } from "../../core/operations/access.ts";
import { ProjectContext } from "../../sdk/react/context.ts";
import { humanize, Link, Select, Time } from "../../sdk/react/kit/index.ts";
import { useList } from "../../sdk/react/operations.ts";
import { Who } from "../../sdk/react/who.tsx";
import { setSearch, useSearchFields } from "../shell/location.ts";
import { Listing, TwoLines } from "./listing.tsx";

function Actor({ actor: { id, runId, sessionId } }: AuditView): ReactNode {
  const projectId = use(ProjectContext);
  const members = useList("members.list", projectId ? null : {}, { loadsAll: true }).data;
  if (!projectId) {
    const member = members?.find((one) => one.id === id);
    return <span title={id}>{member ? (member.name ?? "Owner") : id}</span>;
  }
  const through = sessionId ? (
    <Link to={paths.session(projectId, sessionId)}>through an agent</Link>
  ) : (
    runId && <Link to={paths.run(projectId, runId)}>through a run</Link>
  );
  return (
    <p>
      <Who id={id} /> {through}
    </p>
  );
}

function describe({ target, details = {} }: AuditView): string {
  const told = Object.entries(details).filter(
    ([, value]) => value !== null && !["{}", "[]"].includes(JSON.stringify(value)),
  );
  const textOf = (value: unknown): string =>
    typeof value === "string" ? value : Array.isArray(value) ? value.map(textOf).join(", ") : JSON.stringify(value);
  return [target, ...told.map(([name, value]) => `${humanize(name)}: ${textOf(value)}`)].join(" · ");
}

/** The project's where there is one, and else the organization's. */
export function Audit(): ReactNode {
  const name = use(ProjectContext) ? "audit.ofProject" : "audit.ofOrganization";
  const { about } = useSearchFields();
  const list = useList(name, { action: about }, { keepsPrevious: true });
  const seen = useList(name, {}).data ?? [];
  const subjects = new Set([...seen.map(({ action }) => action.replace(/\..*/, "")), ...(about ? [about] : [])]);
  return (
    <Listing
      title="Audit log"
      description="Who changed what, newest first. No entry holds a secret's value."
      add={
        <Select
          label="Show"
          isLabelHidden
          value={about ?? ""}
          onChange={({ target }) => setSearch({ about: target.value })}
        >
          <option value="">Everything</option>
          {[...subjects].sort().map((subject) => (
            <option key={subject} value={subject}>
              {humanize(subject)}
            </option>
          ))}
        </Select>
      }
      list={list}
      empty={[ScrollText, "Nothing has changed yet", "Add a member, a token or a secret, and it is recorded here."]}
      keyOf={({ id }) => id}
      columns={[
        {
          title: "What",
          cell: (entry) => <TwoLines first={humanize(entry.action.replace(".", " "))} second={describe(entry)} />,
        },
        { title: "Who", isRight: true, cell: (entry) => <Actor {...entry} /> },
        { title: "When", isRight: true, cell: ({ at }) => <Time at={at} /> },
      ]}
    />
  );
}
