import { Fingerprint } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Checkbox, Copyable, CopyButton, TextField, textOf } from "../../sdk/react/kit/index.ts";
import { useCall, useList, useOperation } from "../../sdk/react/operations.ts";
import { optionalOf } from "./fields.ts";
import { AddButton, Listing, RemoveButton, TwoLines } from "./listing.tsx";

function ProviderFields(): ReactNode {
  const organizationId = useOperation("members.me", {}).data?.organization.id;
  const [name, setName] = useState("company");
  return (
    <>
      <div className="settings-columns">
        <TextField name="name" label="Name" value={name} onChange={({ target }) => setName(target.value)} required />
        <TextField name="label" label="Its button says" />
      </div>
      <p>Register a confidential client there, with this redirect URI:</p>
      <Copyable text={`${location.origin}/sign-in/callback/${organizationId}.${name}`} label="Copy the redirect URI" />
      <TextField name="issuer" type="url" label="Issuer" placeholder="https://acme.okta.com" required />
      <TextField name="clientId" label="Client id" required />
      <TextField name="clientSecret" type="password" label="Client secret" autoComplete="new-password" required />
      <Checkbox
        name="isRequired"
        label="New members must use it"
        hint="Otherwise they can also choose a password."
        defaultChecked
      />
    </>
  );
}

export function SignInProviders(): ReactNode {
  const call = useCall();
  const list = useList("signInProviders.list", {}, { loadsAll: true });
  const set = (fields: FormData): Promise<unknown> =>
    call("signInProviders.set", {
      name: textOf(fields, "name"),
      label: optionalOf(fields, "label"),
      issuer: textOf(fields, "issuer"),
      clientId: textOf(fields, "clientId").trim(),
      clientSecret: textOf(fields, "clientSecret").trim(),
      isRequired: fields.has("isRequired"),
      isForEveryone: list.data?.find(({ name }) => name === fields.get("name"))?.isForEveryone,
    });
  return (
    <Listing
      title="Single sign-on"
      description="OpenID Connect providers. Setting one again under its name renews its secret."
      add={
        <AddButton title="Set a provider" submitLabel="Save" onSubmit={set}>
          <ProviderFields />
        </AddButton>
      }
      list={list}
      empty={[
        Fingerprint,
        "People sign in with passwords",
        "Set a provider, such as Okta, Google or Microsoft Entra, to use your own sign-in.",
      ]}
      keyOf={({ name }) => name}
      columns={[
        { title: "Name", cell: ({ label, issuer }) => <TwoLines first={label} second={issuer} /> },
        {
          title: "For new members",
          isSecondary: true,
          cell: ({ isRequired }) => (isRequired ? "Required" : "Optional"),
        },
      ]}
      actions={({ name, signInUrl }) => (
        <>
          <CopyButton text={signInUrl} label="Copy its sign-in link" />
          <RemoveButton name={name} onRemove={() => call("signInProviders.delete", { name })}>
            This works only once no member signs in through it.
          </RemoveButton>
        </>
      )}
    />
  );
}
