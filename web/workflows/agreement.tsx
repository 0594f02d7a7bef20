// All that enabling a workflow agrees to. The digest that is sent is of the very preview that is shown.

import { useQuery } from "@tanstack/react-query";
import { Bot, FileText, KeyRound, Plug, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import type { Permission } from "../../core/access/permissions.ts";
import type { EnablementPreview } from "../../core/operations/enablements.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { FormDialog, Loaded, Note, Section, useToast } from "../../sdk/react/kit/index.ts";
import { useCall } from "../../sdk/react/operations.ts";
import { Line, TriggerList } from "../triggers/trigger-list.tsx";

const PERMISSIONS: Record<Permission, string> = {
  "program:read": "Read the project's files",
  "program:write": "Read and change the project's files",
  "program:publish": "Deploy code",
  "runs:read": "Read every run",
  "runs:write": "Read, signal, retry and cancel every run",
  "secrets:read": "List the names of secrets and connections",
  "secrets:write": "Set and delete secrets and connections",
  "automations:read": "See which workflows are enabled",
  "automations:write": "Enable and disable workflows",
  "webhooks:read": "See the webhooks' URLs and deliveries",
  "webhooks:write": "See and replace the webhooks' URLs, and replay deliveries",
  "memberships:read": "See members, tokens and their usage",
  "memberships:write": "Give and take people's access, and make tokens",
  "roles:read": "Read the roles",
  "roles:write": "Change what the roles allow",
  "publications:read": "See the links to documents",
  "publications:write": "Make and revoke links to documents",
  "sessions:read": "Read everyone's chats with agents",
  "sessions:write": "Read and act in everyone's chats with agents",
};

function describePermissions(pattern: string): string[] {
  if (pattern === "*") return ["Do everything that a permission can allow in this project"];
  const start = pattern.replace(/\*$/, "");
  return Object.entries(PERMISSIONS).flatMap(([permission, words]) => (permission.startsWith(start) ? words : []));
}

const named = (names: string[], one: string): string =>
  names.includes("*") ? `every ${one}` : `the ${one}${names.length > 1 ? "s" : ""} ${names.join(", ")}`;

function describeDocuments(entry: NonNullable<EnablementPreview["documents"]>[number]): string {
  const { path, access } = typeof entry === "string" ? { path: entry, access: "read" } : entry;
  const what =
    path === "**"
      ? "every document"
      : path.endsWith("/**")
        ? `the documents in ${path.slice(0, -3)}`
        : `the document ${path}`;
  return `${access === "write" ? "Read and change" : "Read"} ${what}`;
}

function Powers({
  secrets,
  connections = [],
  agents = [],
  documents = [],
  permissions = [],
}: EnablementPreview): ReactNode {
  const lines = [
    ...(secrets.length > 0 ? [{ icon: KeyRound, title: `Read ${named(secrets, "secret")}` }] : []),
    ...(connections.length > 0 ? [{ icon: Plug, title: `Use ${named(connections, "connection")}` }] : []),
    ...(agents.length > 0 ? [{ icon: Bot, title: `Give work to ${named(agents, "agent")}` }] : []),
    ...Array.from(new Set(documents.map(describeDocuments)), (title) => ({ icon: FileText, title })),
    ...Array.from(new Set(permissions.flatMap(describePermissions)), (title) => ({ icon: ShieldCheck, title })),
  ];
  if (lines.length === 0)
    return <p className="fw-muted">It asks for no secrets, connections, agents, documents or permissions.</p>;
  return (
    <ul className="trigger-lines">
      {lines.map((line) => (
        <Line key={line.title} {...line} />
      ))}
    </ul>
  );
}

export interface AgreementProps {
  workflowName: string;
  title: string;
  isOwn: boolean;
  /** An earlier version is enabled. */
  hasChanged: boolean;
  onClose(): void;
}

export function Agreement({ workflowName, title, isOwn, hasChanged, onClose }: AgreementProps): ReactNode {
  const call = useCall();
  const toast = useToast();
  const group = isOwn ? "ownEnablements" : "enablements";
  // It must not change under its reader, but for after a refusal, which says so.
  const preview = useQuery({
    queryKey: [`${group}.preview`, useProjectId(), { workflowName }],
    queryFn: ({ signal }) => call(`${group}.preview`, { workflowName }, { signal }),
    staleTime: "static",
    gcTime: 0,
  });
  async function enable(): Promise<void> {
    if (!preview.data) throw new Error("What it asks for has not loaded yet.");
    const { digest } = preview.data;
    try {
      await call(`${group}.enable`, { workflowName, digest });
    } catch (error) {
      const now = (await preview.refetch()).data;
      throw now && now.digest !== digest
        ? new Error("It was deployed again while you were reading. Check what it asks for now.")
        : error;
    }
    toast(`${title} is enabled${isOwn ? " for you" : ""}.`);
  }
  return (
    <FormDialog
      title={`Enable ${title}${isOwn ? " for you" : ""}?`}
      submitLabel="Agree and enable"
      onSubmit={enable}
      onClose={onClose}
    >
      {hasChanged && (
        <Note tone="warning">
          It has changed since it was enabled. Its triggers keep to the earlier version until you agree to this one.
        </Note>
      )}
      <Loaded query={preview}>
        {(agreed) => (
          <>
            <Section title="Its triggers">
              <TriggerList triggers={agreed.triggers} workflowName={workflowName} />
            </Section>
            <Section title="Its runs may">
              <Powers {...agreed} />
            </Section>
            <p className="fw-muted">
              {isOwn
                ? "Its runs act as you, with your connections. They keep to this version of its code until you update it."
                : "This also holds for later versions of its code that ask for the same. A tool always acts as whoever calls it."}
            </p>
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}
