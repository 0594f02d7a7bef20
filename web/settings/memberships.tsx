import { Users } from "lucide-react";
import { type ReactNode, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import type { MembershipView } from "../../core/operations/access.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Link, Select, TextField, textOf, useToast } from "../../sdk/react/kit/index.ts";
import { useCall, useList, useOperation } from "../../sdk/react/operations.ts";
import { Who } from "../../sdk/react/who.tsx";
import { useIsInChosenOrganization } from "../shell/session.ts";
import { ChangeButton, findNow } from "./changing.tsx";
import { optionalOf } from "./fields.ts";
import { Held, HoldingFields, holdingOf } from "./holding.tsx";
import { AddButton, Listing, RemoveButton } from "./listing.tsx";

/** Only an owner can list the organization's people, or invite one. */
function PersonFields({ isOwner, takenIds }: { isOwner: boolean; takenIds: string[] }): ReactNode {
  const members = useList("members.list", isOwner ? {} : null, { loadsAll: true }).data ?? [];
  const [memberId, setMemberId] = useState("");
  if (!isOwner)
    return (
      <TextField
        name="memberId"
        label="Member's id"
        placeholder="mem_…"
        hint="They see it under Settings, Your access."
        required
      />
    );
  const free = members.filter(({ id, role }) => role !== "owner" && !takenIds.includes(id));
  return (
    <>
      {free.length > 0 && (
        <Select name="memberId" label="Person" value={memberId} onChange={({ target }) => setMemberId(target.value)}>
          <option value="">Invite someone new</option>
          {free.map(({ id, name, email }) => (
            <option key={id} value={id}>
              {name} ({email})
            </option>
          ))}
        </Select>
      )}
      {memberId === "" && <TextField name="email" type="email" label="Email address" required />}
    </>
  );
}

export function Memberships(): ReactNode {
  const call = useCall();
  const toast = useToast();
  const projectId = useProjectId();
  const { can, caller } = useAccess();
  const isOwner = Boolean(useIsInChosenOrganization() && caller?.roles.includes("owner"));
  const list = useList("memberships.list", {}, { loadsAll: isOwner });
  const invited = useOperation("invitations.list", isOwner ? { limit: 200 } : null).data?.items ?? [];
  const waiting = invited.filter(({ projects }) => projects.some((one) => one.projectId === projectId));
  const membershipOf = (memberId: string): Promise<MembershipView | undefined> =>
    findNow(call, "memberships.list", (one) => one.memberId === memberId);

  async function add(fields: FormData): Promise<unknown> {
    const memberId = optionalOf(fields, "memberId");
    if (memberId && (await membershipOf(memberId)))
      throw new Error("They are a member already. Change their roles in the list.");
    if (memberId) return call("memberships.set", { memberId, ...holdingOf(fields) });
    const email = textOf(fields, "email");
    // An invitation takes the place of an earlier one, which must not lose its other projects.
    const earlier = await findNow(call, "invitations.list", (one) => one.email === email.toLowerCase());
    const others = earlier?.projects.filter((one) => one.projectId !== projectId) ?? [];
    await call("invitations.create", {
      email,
      role: earlier?.role,
      projects: [...others, { projectId, ...holdingOf(fields) }],
    });
    return toast(`An invitation was sent to ${email}.`);
  }

  return (
    <>
      <Listing
        title="Members"
        description="People see only what their roles give them. The organization's owners hold everything, and are not listed."
        add={
          can("memberships:write") && (
            <AddButton title="Add a member" submitLabel="Add" onSubmit={add}>
              <PersonFields isOwner={isOwner} takenIds={list.data?.map(({ memberId }) => memberId) ?? []} />
              <HoldingFields />
            </AddButton>
          )
        }
        list={list}
        empty={[Users, "No members yet", "Add a colleague or a customer, with a role that says what they may use."]}
        keyOf={({ memberId }) => memberId}
        columns={[
          {
            title: "Name",
            cell: ({ memberId }) => (
              <strong>
                <Who id={memberId} />
              </strong>
            ),
          },
          { title: "Roles", cell: (held) => <Held {...held} /> },
        ]}
        actions={
          can("memberships:write") &&
          ((held) => (
            <>
              <ChangeButton
                title="Change the roles"
                load={() => membershipOf(held.memberId)}
                onSubmit={(fields, before) =>
                  call("memberships.set", { memberId: held.memberId, ...holdingOf(fields, before) })
                }
              >
                {(before) => <HoldingFields held={before} />}
              </ChangeButton>
              <RemoveButton
                verb="Remove"
                name="this member"
                onRemove={() => call("memberships.delete", { memberId: held.memberId })}
              >
                <Who id={held.memberId} /> loses access to this project, and their own connections in it are deleted.
              </RemoveButton>
            </>
          ))
        }
      />
      {waiting.length > 0 && (
        <p className="fw-muted">
          Invited, and not joined yet: {waiting.map(({ email }) => email).join(", ")}.{" "}
          <Link to={paths.organizationSettings("members")}>See the invitations</Link>
        </p>
      )}
    </>
  );
}
