import type { ReactNode } from "react";
import type { MemberView } from "../../core/operations/members.ts";
import {
  Badge,
  counted,
  DialogButton,
  humanize,
  Select,
  TextField,
  Time,
  textOf,
  useToast,
} from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { findNow } from "./changing.tsx";
import { AddButton, Listing, RemoveButton, TwoLines } from "./listing.tsx";

const roleOf = (fields: FormData): MemberView["role"] => textOf(fields, "role") as MemberView["role"];

function RoleField({ held }: { held: MemberView["role"] }): ReactNode {
  return (
    <Select
      name="role"
      label="Role"
      defaultValue={held}
      hint="An owner holds everything. A member holds what each project's settings give them."
    >
      <option value="member">Member</option>
      <option value="owner">Owner</option>
    </Select>
  );
}

export function Members(): ReactNode {
  const call = useCall();
  const toast = useToast();
  const invitations = useList("invitations.list", {}, { loadsAll: true });

  async function invite(fields: FormData): Promise<void> {
    const email = textOf(fields, "email");
    const projects = (await findNow(call, "invitations.list", (one) => one.email === email.toLowerCase()))?.projects;
    await call("invitations.create", { email, role: roleOf(fields), projects });
    toast(`An invitation was sent to ${email}.`);
  }

  return (
    <>
      <Listing
        title="Members"
        description="Everyone in the organization."
        add={
          <AddButton title="Invite someone" submitLabel="Send the invitation" onSubmit={invite}>
            <TextField
              name="email"
              type="email"
              label="Email address"
              hint="A local server with no mail service prints the link in its terminal."
              required
            />
            <RoleField held="member" />
          </AddButton>
        }
        list={useList("members.list", {})}
        keyOf={({ id }) => id}
        columns={[
          {
            title: "Name",
            cell: ({ name, email }) => (
              <TwoLines first={name ?? "Owner"} second={email ?? "Signs in by a one-time link"} />
            ),
          },
          {
            title: "Role",
            cell: ({ role, isSuspended }) => (
              <>
                {humanize(role)} {isSuspended && <Badge tone="warning">Suspended</Badge>}
              </>
            ),
          },
          { title: "Joined", isSecondary: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
        ]}
        actions={({ id: memberId, name, role }) => (
          <>
            <DialogButton
              button={{ isSmall: true, children: "Change" }}
              title={`Change the role of ${name ?? "the owner"}`}
              submitLabel="Save"
              onSubmit={(fields) => call("members.setRole", { memberId, role: roleOf(fields) })}
            >
              <RoleField held={role} />
            </DialogButton>
            <RemoveButton
              verb="Remove"
              name={name ?? "the owner"}
              onRemove={() => call("members.remove", { memberId })}
            >
              They lose every project at once, with their tokens and connected clients.
            </RemoveButton>
          </>
        )}
      />
      {invitations.data?.length !== 0 && (
        <Listing
          title="Invitations"
          description="Each link works once, for 7 days."
          list={invitations}
          keyOf={({ id }) => id}
          columns={[
            { title: "Email address", cell: ({ email }) => email },
            {
              title: "As",
              isSecondary: true,
              cell: ({ role, projects }) =>
                role === "owner" ? "Owner" : `Member of ${counted(projects.length, "project")}`,
            },
            { title: "Expires", cell: ({ expiresAt }) => <Time at={expiresAt} /> },
          ]}
          actions={({ id, email }) => (
            <RemoveButton
              verb="Revoke"
              name={`the invitation to ${email}`}
              onRemove={() => call("invitations.revoke", { invitationId: id })}
            >
              Its link stops working.
            </RemoveButton>
          )}
        />
      )}
    </>
  );
}
