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

function wordsOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(wordsOf).join(", ");
  if (typeof value === "object" && value !== null)
    return Object.entries(value)
      .map(([name, one]) => `${name} (${wordsOf(one)})`)
      .join(", ");
  return /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(String(value)) ? new Date(String(value)).toLocaleString() : String(value);
}

function Details({ target, details = {} }: AuditView): ReactNode {
  const isMember = use(ProjectContext) && target.startsWith("mem_");
  const told = Object.entries(details).filter(([, value]) => value !== null && wordsOf(value) !== "");
  return (
    <>
      <span title={target}>
        {isMember ? <Who id={target} /> : target.replace(/^([a-z]{3}_)?([\da-f]{8})[\da-f]{16,}$/, "$1$2…")}
      </span>
      {told.map(([name, value]) => ` · ${humanize(name)}: ${wordsOf(value)}`).join("")}
    </>
  );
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
          cell: (entry) => (
            <TwoLines first={humanize(entry.action.replace(".", " "))} second={<Details {...entry} />} />
          ),
        },
        {
          title: "By",
          isRight: true,
          cell: (entry) => (
            <>
              <Actor {...entry} />
              <div className="fw-muted">
                <Time at={entry.at} />
              </div>
            </>
          ),
        },
      ]}
    />
  );
}
