import { Link2, Share2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import type { PublicationView } from "../../core/operations/publications.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Copyable, CopyButton, Dialog, DialogButton, Select, TextArea, textOf } from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { ExpiryField, expiryOf, timeOrNever } from "../settings/expiry.tsx";
import { linesOf } from "../settings/fields.ts";
import { Listing, RemoveButton, TwoLines } from "../settings/listing.tsx";
import { Page } from "../shell/page.tsx";

const AUDIENCES = {
  members: "The organization's members",
  guests: "Guests, each with a link of their own",
  anyone: "Anyone who has the link",
};

export function ShareButton({ path }: { path: string }): ReactNode {
  const call = useCall();
  const [audience, setAudience] = useState<PublicationView["audience"]>("members");
  const [links, setLinks] = useState<{ name: string; url: string }[]>();
  const folder = path.replace(/[^/]*$/, "");

  async function share(fields: FormData): Promise<void> {
    const { url, guests } = await call("publications.create", {
      path: textOf(fields, "path"),
      audience,
      guests: linesOf(fields, "guests"),
      expiresAt: expiryOf(fields),
    });
    setLinks(url ? [{ name: AUDIENCES[audience], url }] : guests);
  }

  return (
    <>
      <DialogButton
        button={{ icon: Share2, children: "Share" }}
        title="Share by a link"
        submitLabel="Make the link"
        onSubmit={share}
      >
        <Select name="path" label="What" hint="The link always shows the latest version.">
          <option value={path}>This document</option>
          {folder && <option value={folder}>Everything in {folder}</option>}
        </Select>
        <Select label="With" value={audience} onChange={({ target }) => setAudience(target.value as typeof audience)}>
          {Object.entries(AUDIENCES).map(([value, title]) => (
            <option key={value} value={value}>
              {title}
            </option>
          ))}
        </Select>
        {audience === "guests" && <TextArea name="guests" label="Their names" hint="One on each line." required />}
        <ExpiryField />
      </DialogButton>
      {links && (
        <Dialog title="Copy the link" onClose={() => setLinks(undefined)}>
          <div className="fw-stack">
            {audience !== "members" && <p>It is shown only now.</p>}
            {links.map(({ name, url }) => (
              <div key={url}>
                <p className="fw-muted">{name}</p>
                <Copyable text={url} label="Copy the link" />
              </div>
            ))}
          </div>
        </Dialog>
      )}
    </>
  );
}

export function SharedLinks(): ReactNode {
  const call = useCall();
  const canRevoke = useAccess().can("publications:write");
  const crumb = { title: "Documents", to: paths.project(useProjectId(), "documents") };
  return (
    <Page title="Shared links" crumbs={[crumb]} layout="narrow">
      <Listing
        title="Links"
        description="Each works until it expires or is revoked, and while its maker may read what it shows."
        list={useList("publications.list", {})}
        empty={[Link2, "Nothing is shared", "Open a document, and press Share."]}
        keyOf={({ id }) => id}
        columns={[
          {
            title: "Path",
            cell: ({ path, audience, guests }) => (
              <TwoLines first={path} second={guests.map(({ name }) => name).join(", ") || AUDIENCES[audience]} />
            ),
          },
          { title: "Expires", isSecondary: true, cell: ({ expiresAt }) => timeOrNever(expiresAt) },
        ]}
        actions={({ id, path, url }) => (
          <>
            {url && <CopyButton text={url} label="Copy the link" />}
            {canRevoke && (
              <RemoveButton
                verb="Revoke"
                name={`the link to ${path}`}
                onRemove={() => call("publications.delete", { publicationId: id })}
              >
                It stops working for everyone who has it.
              </RemoveButton>
            )}
          </>
        )}
      />
    </Page>
  );
}
