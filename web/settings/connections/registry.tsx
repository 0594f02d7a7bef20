import { type ReactNode, useState } from "react";
import type { ConnectorView } from "../../../core/operations/connectors.ts";
import {
  Button,
  Dialog,
  DialogButton,
  Loaded,
  LoadMore,
  Note,
  Table,
  TextField,
  textOf,
} from "../../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../../sdk/react/operations.ts";
import { TwoLines } from "../listing.tsx";

const NEXT = {
  nothing: "It is ready to use.",
  key: "Now change it, to give it its key.",
  authorization: "Now press Sign in beside it.",
  client: "Now change it, to give it an OAuth client, and then press Sign in.",
};

export function RegistryDialog({ onAdded, onClose }: { onAdded(next: string): void; onClose(): void }): ReactNode {
  const call = useCall();
  const [query, setQuery] = useState("");
  const found = useList("connectors.search", query ? { query, limit: 20 } : null);

  async function add({ server, variables }: ConnectorView, fields: FormData): Promise<void> {
    const values = Object.fromEntries(variables.map((name) => [name, textOf(fields, `variable.${name}`).trim()]));
    const { name, needs } = await call("connectors.add", {
      server,
      name: textOf(fields, "name").trim(),
      variables: values,
    });
    onAdded(`${name} was added. ${NEXT[needs]}`);
    onClose();
  }

  const action = (connector: ConnectorView): ReactNode =>
    connector.url ? (
      <DialogButton
        button={{ isSmall: true, children: "Add" }}
        title={`Add ${connector.server}`}
        submitLabel="Add"
        onSubmit={(fields) => add(connector, fields)}
      >
        <p>
          What agents and workflows send to its tools goes to <code>{connector.url}</code>.
        </p>
        <TextField
          name="name"
          label="Name"
          defaultValue={connector.server.replace(/.*\//, "").replace(/[^\w-]/g, "-")}
          required
        />
        {connector.variables.map((name) => (
          <TextField key={name} name={`variable.${name}`} label={name} required />
        ))}
      </DialogButton>
    ) : (
      <span className="fw-muted">Not hosted</span>
    );
  return (
    <Dialog title="Find an MCP server" isWide onClose={onClose}>
      <div className="fw-stack">
        <form
          className="fw-row"
          onSubmit={(event) => {
            event.preventDefault();
            setQuery(textOf(new FormData(event.currentTarget), "query").trim());
          }}
        >
          <div className="fw-grow">
            <TextField name="query" type="search" label="Name" isLabelHidden placeholder="linear, notion, stripe…" />
          </div>
          <Button type="submit">Search</Button>
        </form>
        <p className="fw-muted">Anyone can publish to the MCP registry, and nobody checks what they say.</p>
        {query && (
          <Loaded query={found} empty={<Note>No server has that in its name. Try another word.</Note>}>
            {(rows) => (
              <Table
                label="Servers"
                rows={rows}
                keyOf={({ server }) => server}
                columns={[
                  {
                    title: "Server",
                    cell: ({ server, description }) => <TwoLines first={server} second={description} />,
                  },
                  { title: "Actions", isTitleHidden: true, isRight: true, cell: action },
                ]}
              />
            )}
          </Loaded>
        )}
        <LoadMore list={found} />
      </div>
    </Dialog>
  );
}
