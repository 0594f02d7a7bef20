import { LockKeyhole, Pencil } from "lucide-react";
import type { ReactNode } from "react";
import { useAccess } from "../../sdk/react/access.ts";
import { Checkbox, DialogButton, TextArea, TextField, Time, textOf } from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { findNow } from "./changing.tsx";
import { AddButton, Listing, RemoveButton } from "./listing.tsx";

const VALUE = (
  <>
    <TextArea
      name="value"
      label="Value"
      className="fw-mono"
      hint="It cannot be read back."
      spellCheck={false}
      autoComplete="off"
      required
    />
    <Checkbox
      name="isExact"
      label="Keep the spaces and line breaks around it"
      hint="Otherwise they are dropped. An SSH key needs its last line break."
    />
  </>
);

export function Secrets(): ReactNode {
  const call = useCall();
  const canWrite = useAccess().can("secrets:write");
  const list = useList("secrets.list", {}, { loadsAll: true });

  function set(name: string, fields: FormData): Promise<unknown> {
    const typed = textOf(fields, "value").replaceAll("\r\n", "\n");
    return call("secrets.set", { name, value: fields.has("isExact") ? typed : typed.trim() });
  }

  async function add(fields: FormData): Promise<unknown> {
    const name = textOf(fields, "name").trim();
    if (await findNow(call, "secrets.list", (secret) => secret.name === name))
      throw new Error(`${name} is set already. Replace it from the list.`);
    return set(name, fields);
  }

  return (
    <Listing
      title="Secrets"
      description={
        <>
          Workflows read them, and logs mask them. <code>foldwork secrets import</code> takes a whole .env file.
        </>
      }
      add={
        canWrite && (
          <AddButton title="Add a secret" submitLabel="Save" onSubmit={add}>
            <TextField name="name" label="Name" className="fw-mono" placeholder="STRIPE_API_KEY" required />
            {VALUE}
          </AddButton>
        )
      }
      list={list}
      empty={[
        LockKeyhole,
        "No secrets yet",
        "Add the keys that your workflows need, and those that sign your webhooks.",
      ]}
      keyOf={({ name }) => name}
      columns={[
        { title: "Name", cell: ({ name }) => <code>{name}</code> },
        { title: "Changed", cell: ({ updatedAt }) => <Time at={updatedAt} /> },
      ]}
      actions={
        canWrite &&
        (({ name }) => (
          <>
            <DialogButton
              button={{ tone: "quiet", isSmall: true, icon: Pencil, label: `Replace ${name}` }}
              title={`Replace ${name}`}
              submitLabel="Save"
              onSubmit={(fields) => set(name, fields)}
            >
              {VALUE}
            </DialogButton>
            <RemoveButton name={name} onRemove={() => call("secrets.delete", { name })}>
              Workflows and webhooks that need it fail until it is set again.
            </RemoveButton>
          </>
        ))
      }
    />
  );
}
