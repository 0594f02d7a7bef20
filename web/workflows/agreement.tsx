// All that enabling a workflow agrees to. The digest that is sent is of the very preview that is shown.

import { useQuery } from "@tanstack/react-query";
import { Bot, FileText, KeyRound, type LucideIcon, Plug, ShieldCheck } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import type { Permission } from "../../core/access/permissions.ts";
import type { EnablementPreview, EnablementTerms } from "../../core/operations/enablements.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Badge, FormDialog, Loaded, Note, Section, useToast } from "../../sdk/react/kit/index.ts";
import { useCall } from "../../sdk/react/operations.ts";
import { Line, lineOf } from "../triggers/trigger-list.tsx";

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

const named = (name: string, kind: string): string => (name === "*" ? `every ${kind}` : `the ${kind} ${name}`);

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

/** With the same key in two versions, it is the same term. */
type Term = ComponentProps<typeof Line> & { key: string };

function triggersOf({ triggers }: EnablementTerms, workflowName: string): Term[] {
  return triggers.map((binding) => ({
    key: JSON.stringify({ ...binding, config: { ...binding.config, title: undefined, description: undefined } }),
    ...lineOf(binding, workflowName),
  }));
}

function powersOf({
  secrets,
  connections = [],
  agents = [],
  documents = [],
  permissions = [],
}: EnablementTerms): Term[] {
  const lines = (icon: LucideIcon, titles: string[]): Term[] => titles.map((title) => ({ key: title, icon, title }));
  return [
    ...lines(
      KeyRound,
      secrets.map((name) => `Read ${named(name, "secret")}`),
    ),
    ...lines(
      Plug,
      connections.map((name) => `Use ${named(name, "connection")}`),
    ),
    ...lines(
      Bot,
      agents.map((name) => `Give work to ${named(name, "agent")}`),
    ),
    ...lines(FileText, documents.map(describeDocuments)),
    ...lines(ShieldCheck, permissions.flatMap(describePermissions)),
  ];
}

function Terms({
  of,
  termsOf,
  none,
}: {
  of: EnablementPreview;
  termsOf(terms: EnablementTerms, workflowName: string): Term[];
  none: string;
}): ReactNode {
  const byKey = (terms: EnablementTerms): Map<string, Term> =>
    new Map(termsOf(terms, of.workflowName).map((term) => [term.key, term]));
  const [now, before] = [byKey(of), byKey(of.earlier ?? of)];
  const all = [...new Map([...before, ...now]).values()];
  if (all.length === 0) return <p className="fw-muted">{none}</p>;
  return (
    <ul className="trigger-lines">
      {all.map(({ key, ...line }) => (
        <Line key={key} {...line}>
          {!before.has(key) && <Badge tone="warning">New</Badge>}
          {!now.has(key) && <Badge>Removed</Badge>}
        </Line>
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
              <Terms of={agreed} termsOf={triggersOf} none="It has none." />
            </Section>
            <Section title="Its runs may">
              <Terms
                of={agreed}
                termsOf={powersOf}
                none="It asks for no secrets, connections, agents, documents or permissions."
              />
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
