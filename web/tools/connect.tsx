import { Unplug } from "lucide-react";
import type { ReactNode } from "react";
import { useProjectId } from "../../sdk/react/context.ts";
import { Copyable, DialogButton, Loaded, Note, Section, Segmented, Table, Time } from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { setSearch, useSearchFields } from "../shell/location.ts";
import { clientsFor } from "./clients.ts";

export function Connect({ name, mcpUrl }: { name: string; mcpUrl: string }): ReactNode {
  const clients = clientsFor(name, mcpUrl);
  const chosen = useSearchFields().client;
  const { id, title, isHosted, steps } = clients.find((client) => client.id === chosen) ?? clients[0];
  return (
    <Section title="Connect your assistant" description="It can then use your tools here, as you, over MCP.">
      <Segmented
        label="Your assistant"
        options={clients.map((client) => [client.id, client.title] as const)}
        value={id}
        onChange={(client) => setSearch({ client })}
      />
      {isHosted && !mcpUrl.startsWith("https:") && (
        <Note tone="warning">
          {title} connects from the internet, so it needs a public HTTPS address, which this server lacks. Claude Code,
          Cursor and VS Code connect from your computer.
        </Note>
      )}
      <ol className="fw-card tool-steps">
        {steps.map(({ text, link, copy }) => (
          <li key={text}>
            <div className="fw-stack fw-grow">
              <p>{text}</p>
              {link && (
                <div>
                  <a className="fw-button" data-tone="primary" href={link.href}>
                    {link.label}
                  </a>
                </div>
              )}
              {copy && <Copyable {...copy} />}
            </div>
          </li>
        ))}
      </ol>
    </Section>
  );
}

export function ConnectedClients(): ReactNode {
  const call = useCall();
  const projectId = useProjectId();
  return (
    <Section title="Connected assistants">
      <Loaded query={useList("connectedClients.list", {}, { loadsAll: true })}>
        {(all) => {
          const clients = all.filter((client) => client.projectId === projectId);
          if (clients.length === 0)
            return <p className="fw-muted">None yet. One appears here once you have followed the steps above.</p>;
          return (
            <Table
              label="Connected assistants"
              rows={clients}
              keyOf={({ id }) => id}
              columns={[
                {
                  title: "Name",
                  // A client chooses its own name, so where it is tells more.
                  cell: ({ name, redirectUri }) => (
                    <>
                      {name}
                      <div className="fw-muted">{URL.parse(redirectUri)?.host || redirectUri}</div>
                    </>
                  ),
                },
                { title: "Connected", isSecondary: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
                { title: "Last used", isSecondary: true, cell: ({ lastUsedAt }) => <Time at={lastUsedAt} /> },
                {
                  title: "Disconnect",
                  isRight: true,
                  isTitleHidden: true,
                  cell: ({ id, name }) => (
                    <DialogButton
                      button={{ isSmall: true, icon: Unplug, children: "Disconnect", label: `Disconnect ${name}` }}
                      title={`Disconnect ${name}?`}
                      submitLabel="Disconnect"
                      isDangerous
                      onSubmit={() => call("connectedClients.revoke", { id })}
                    >
                      <p>
                        It loses its access within 30 seconds. Runs that it started go on, and you can connect it again.
                      </p>
                    </DialogButton>
                  ),
                },
              ]}
            />
          );
        }}
      </Loaded>
    </Section>
  );
}
