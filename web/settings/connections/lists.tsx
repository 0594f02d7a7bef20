import { Plug, Search } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ConnectionView } from "../../../core/operations/connections.ts";
import { useAccess } from "../../../sdk/react/access.ts";
import { useProjectId } from "../../../sdk/react/context.ts";
import {
  Badge,
  Button,
  counted,
  DialogButton,
  humanize,
  Note,
  TextField,
  Time,
  textOf,
} from "../../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../../sdk/react/operations.ts";
import { findNow } from "../changing.tsx";
import { AddButton, Listing, type ListingProps, RemoveButton, TwoLines } from "../listing.tsx";
import { ConnectionActions } from "./actions.tsx";
import { authorize, type ConnectionGroup } from "./authorize.tsx";
import { ConnectionFields, changeOf, titleOfKind } from "./form.tsx";
import { RegistryDialog } from "./registry.tsx";

interface ConnectionsProps extends Pick<ListingProps<ConnectionView>, "title" | "description" | "add" | "empty"> {
  group: ConnectionGroup;
  canWrite?: boolean;
}

const NONE: ConnectionsProps["empty"] = [
  Plug,
  "No connections yet",
  "Add an API or an MCP server that workflows and agents should reach.",
];

function Connections({ group, canWrite = true, add, ...listing }: ConnectionsProps): ReactNode {
  const call = useCall();
  const list = useList(`${group}.list`, {});
  const isOwn = group === "ownConnections";
  const isManaged = ({ owner }: ConnectionView): boolean => group !== "connections" || owner === "project";

  async function create(fields: FormData): Promise<unknown> {
    const name = textOf(fields, "name").trim();
    if (await findNow(call, `${group}.list`, (one) => one.name === name && isManaged(one)))
      throw new Error(`There is a connection "${name}" already. Change that one.`);
    return call(`${group}.set`, changeOf(fields, name));
  }

  const form = (
    <AddButton title={isOwn ? "Add your own" : "Add a connection"} submitLabel="Save" isWide onSubmit={create}>
      <ConnectionFields isOwn={isOwn} />
    </AddButton>
  );
  return (
    <Listing
      {...listing}
      add={
        canWrite && (
          <>
            {add}
            {form}
          </>
        )
      }
      list={list}
      keyOf={({ owner, name }) => `${owner} ${name}`}
      columns={[
        {
          title: "Name",
          cell: ({ name, description, baseUrl }) => <TwoLines first={name} second={description ?? baseUrl} />,
        },
        {
          title: "Kind",
          isSecondary: true,
          cell: ({ kind, projects }) =>
            projects ? `${titleOfKind(kind)}, in ${counted(projects.length, "project")}` : titleOfKind(kind),
        },
        {
          title: "Status",
          cell: ({ status, problem }) => (
            <>
              <Badge tone={status === "ready" ? "success" : "warning"}>{humanize(status)}</Badge>
              <div className="fw-muted fw-secondary">{problem}</div>
            </>
          ),
        },
      ]}
      actions={
        canWrite &&
        ((one) =>
          isManaged(one) ? <ConnectionActions group={group} connection={one} /> : <Badge>The organization's</Badge>)
      }
    />
  );
}

function Consents(): ReactNode {
  const call = useCall();
  const list = useList("consents.list", {});
  if (!list.data?.length) return null;
  return (
    <Listing
      title="Agents that may use your own connections"
      description="An agent asks again whenever its definition changes."
      list={list}
      keyOf={({ agent }) => agent}
      columns={[
        { title: "Agent", cell: ({ agent }) => <strong>{agent}</strong> },
        { title: "Allowed", cell: ({ agreedAt }) => <Time at={agreedAt} /> },
      ]}
      actions={({ agent }) => (
        <RemoveButton verb="Stop" name={agent} onRemove={() => call("consents.withdraw", { agent })}>
          It must ask you before it uses your own connections again.
        </RemoveButton>
      )}
    />
  );
}

export function ProjectConnections(): ReactNode {
  const call = useCall();
  const projectId = useProjectId();
  const { can } = useAccess();
  const [isSearching, setSearching] = useState(false);
  const [next, setNext] = useState<string>();
  const signIn = (
    <DialogButton
      button={{ children: "Sign in to a service" }}
      title="Sign in to a service"
      submitLabel="Go on"
      onSubmit={(fields) => authorize(call, "ownConnections", projectId, textOf(fields, "name").trim())}
    >
      <TextField
        name="name"
        label="Connection's name"
        hint="One of the project's that uses OAuth. You then agree at the service."
        required
      />
    </DialogButton>
  );
  return (
    <>
      {next && <Note tone="success">{next}</Note>}
      {can("secrets:read") && (
        <Connections
          group="connections"
          title="Connections"
          description="Workflows and agents call a service through one, and never see its credential."
          empty={NONE}
          canWrite={can("secrets:write")}
          add={
            <Button icon={Search} onClick={() => setSearching(true)}>
              Find an MCP server
            </Button>
          }
        />
      )}
      <Connections
        group="ownConnections"
        title="Your own connections"
        description="Your own account at a service, used for you in place of the project's."
        add={signIn}
      />
      <Consents />
      {isSearching && <RegistryDialog onAdded={setNext} onClose={() => setSearching(false)} />}
    </>
  );
}

export function OrganizationConnections(): ReactNode {
  return (
    <Connections
      group="organizationConnections"
      title="Connections"
      description="Set a credential once, and share it with the projects that need it."
      empty={NONE}
    />
  );
}
