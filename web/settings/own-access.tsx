import { Terminal } from "lucide-react";
import type { ReactNode } from "react";
import { ACCOUNT_PATH } from "../../core/console-paths.ts";
import { Copyable, Facts, humanize, Loaded, Section } from "../../sdk/react/kit/index.ts";
import { useCall, useList, useOperation } from "../../sdk/react/operations.ts";
import { timeOrNever } from "./expiry.tsx";
import { Listing, RemoveButton } from "./listing.tsx";

export function OwnAccess(): ReactNode {
  const call = useCall();
  return (
    <>
      <Section
        title="You"
        description={
          <>
            Your other organizations and your MCP clients are on <a href={ACCOUNT_PATH}>your account page</a>.
          </>
        }
      >
        <Loaded query={useOperation("members.me", {})}>
          {({ id, name, email, role, organization }) => (
            <div className="fw-card">
              <Facts
                facts={{
                  Name: name,
                  "Email address": email,
                  Organization: organization.name,
                  Role: humanize(role),
                  Id: <code>{id}</code>,
                }}
              />
            </div>
          )}
        </Loaded>
      </Section>
      <Section title="Command line" description="Run this on your computer, and approve it in the browser.">
        <Copyable text={`foldwork login ${location.origin}`} label="Copy the command" />
      </Section>
      <Listing
        title="Your tokens"
        description="Each holds all that you hold in this organization."
        list={useList("ownTokens.list", {})}
        empty={[Terminal, "No tokens", "Signing in from the command line makes one."]}
        keyOf={({ id }) => id}
        columns={[
          { title: "Name", cell: ({ name }) => <strong>{name}</strong> },
          { title: "Last used", cell: ({ lastUsedAt }) => timeOrNever(lastUsedAt) },
          { title: "Expires", isSecondary: true, cell: ({ expiresAt }) => timeOrNever(expiresAt) },
        ]}
        actions={({ id, name }) => (
          <RemoveButton verb="Revoke" name={name} onRemove={() => call("ownTokens.revoke", { tokenId: id })}>
            Whatever uses it must sign in again.
          </RemoveButton>
        )}
      />
    </>
  );
}
