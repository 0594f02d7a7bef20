import { KeyRound } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useAccess } from "../../sdk/react/access.ts";
import { TextField, textOf } from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { ExpiryField, expiryOf, timeOrNever } from "./expiry.tsx";
import { optionalOf } from "./fields.ts";
import { Held, HoldingFields, holdingOf } from "./holding.tsx";
import { AddButton, Listing, RemoveButton, ShownOnce, TwoLines } from "./listing.tsx";

export function Tokens(): ReactNode {
  const call = useCall();
  const canWrite = useAccess().can("memberships:write");
  const [created, setCreated] = useState<string>();

  async function create(fields: FormData): Promise<void> {
    const { token } = await call("tokens.create", {
      name: textOf(fields, "name"),
      externalUserId: optionalOf(fields, "externalUserId"),
      expiresAt: expiryOf(fields),
      ...holdingOf(fields),
    });
    setCreated(token);
  }

  return (
    <>
      <Listing
        title="Tokens"
        description="A token lets a program or a customer use this project, with only the roles that you give it."
        add={
          canWrite && (
            <AddButton title="Create a token" submitLabel="Create" onSubmit={create}>
              <TextField name="name" label="Name" required />
              <ExpiryField />
              <HoldingFields />
              <TextField
                name="externalUserId"
                label="Your own id for its holder"
                hint="Optional. Runs see it as their caller's."
              />
            </AddButton>
          )
        }
        list={useList("tokens.list", {})}
        empty={[
          KeyRound,
          "No tokens yet",
          "Create one for each program or customer, so that each can be revoked alone.",
        ]}
        keyOf={({ id }) => id}
        columns={[
          { title: "Name", cell: ({ name, externalUserId }) => <TwoLines first={name} second={externalUserId} /> },
          { title: "Roles", cell: (held) => <Held {...held} /> },
          { title: "Last used", isSecondary: true, cell: ({ lastUsedAt }) => timeOrNever(lastUsedAt) },
          { title: "Expires", isSecondary: true, cell: ({ expiresAt }) => timeOrNever(expiresAt) },
        ]}
        actions={
          canWrite &&
          (({ id, name }) => (
            <RemoveButton verb="Revoke" name={name} onRemove={() => call("tokens.delete", { tokenId: id })}>
              Whatever uses this token is refused from now on. This cannot be undone.
            </RemoveButton>
          ))
        }
      />
      {created && <ShownOnce what="token" value={created} onClose={() => setCreated(undefined)} />}
    </>
  );
}
