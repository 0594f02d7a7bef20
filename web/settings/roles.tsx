import { ShieldCheck } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { ROLES_FOLDER, Role, type RoleFile } from "../../core/access/role.ts";
import { paths } from "../../core/console-paths.ts";
import { describeIssues } from "../../core/issues.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Badge, counted, Link } from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { ChangeButton, findNow } from "./changing.tsx";
import { AddButton, Listing, RemoveButton, TwoLines } from "./listing.tsx";
import { RoleFields, roleOf } from "./role-fields.tsx";

const pathOf = (slug: string): string => `${ROLES_FOLDER}/${slug}.json`;

function summaryOf({ workflows, agents, connections, documents, permissions }: Role): string {
  const lists = {
    workflow: workflows,
    agent: agents,
    connection: connections,
    "document path": documents,
    permission: permissions,
  };
  const parts = Object.entries(lists).flatMap(([noun, names = []]) =>
    (names as unknown[]).includes("*") ? `every ${noun}` : names.length > 0 ? counted(names.length, noun) : [],
  );
  return parts.join(", ") || "Nothing";
}

export default function Roles(): ReactNode {
  const call = useCall();
  const projectId = useProjectId();
  const { can } = useAccess();
  const canWrite = can("roles:write") && can("program:write");
  const list = useList("roles.list", {}, { loadsAll: true });
  const head = useRef<string | null>(undefined);

  /** Each save comes after this, and fails if main has moved since. */
  async function fileOf(slug: string): Promise<RoleFile | undefined> {
    head.current = (await call("files.list", { limit: 1 })).commitSha;
    return findNow(call, "roles.list", (file) => file.slug === slug);
  }

  async function save(slug: string, role: Role | null, verb: string): Promise<unknown> {
    // An invalid file would be committed, and take away all that the role gave.
    const issues = role && Role.safeParse(role).error?.issues;
    if (issues) throw new Error(describeIssues(issues, ""));
    const files = { [pathOf(slug)]: role && `${JSON.stringify(role, null, 2)}\n` };
    return call("commits.create", {
      message: `${verb} the role ${slug}`,
      files,
      expectedHead: role ? head.current : undefined,
    });
  }

  async function create(fields: FormData): Promise<unknown> {
    const role = roleOf(fields);
    const slug =
      role.name
        .normalize("NFKD")
        .toLowerCase()
        .match(/[a-z0-9]+/g)
        ?.join("-")
        .slice(0, 64) ?? `role-${Date.now()}`;
    if (slug === "owner" || (await fileOf(slug)))
      throw new Error(`There is a role "${slug}" already. Choose another name.`);
    return save(slug, role, "Add");
  }

  const problemOf = ({ slug, problem }: RoleFile): ReactNode => (
    <p>
      <Badge tone="danger">Invalid</Badge> {problem}{" "}
      {can("program:read") && <Link to={paths.file(projectId, pathOf(slug))}>Open its file</Link>}
    </p>
  );
  return (
    <Listing
      title="Roles"
      description="A role says what its holders may use. Each is a file on main, so a change is a commit, and counts at once."
      add={
        canWrite && (
          <AddButton title="Make a role" submitLabel="Commit" isWide onSubmit={create}>
            <RoleFields />
          </AddButton>
        )
      }
      list={list}
      empty={[
        ShieldCheck,
        "No roles yet",
        "Make one, such as Support or Customer, and then give it to members and tokens.",
      ]}
      keyOf={({ slug }) => slug}
      columns={[
        { title: "Name", cell: ({ slug, role }) => <TwoLines first={role?.name ?? slug} second={role?.description} /> },
        { title: "Gives", cell: (file) => (file.role ? summaryOf(file.role) : problemOf(file)) },
      ]}
      actions={
        canWrite &&
        (({ slug, role }) =>
          role && (
            <>
              <ChangeButton
                title={`Change ${role.name}`}
                submitLabel="Commit"
                isWide
                load={async () => (await fileOf(slug))?.role}
                onSubmit={(fields, before) => save(slug, roleOf(fields, before), "Change")}
              >
                {(before) => <RoleFields role={before} />}
              </ChangeButton>
              <RemoveButton name={role.name} onRemove={() => save(slug, null, "Delete")}>
                Members and tokens that hold this role lose what it gave them.
              </RemoveButton>
            </>
          ))
      }
    />
  );
}
